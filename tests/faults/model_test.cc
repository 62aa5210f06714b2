#include "tests/faults/model/model.h"

#include <gmock/gmock.h>

#include <iostream>

#include "tests/faults/model/trial.h"

namespace couchdb_agent::test {
namespace {

// Small requests, so that many of them are in flight for one database.
constexpr char kSmallRequests[] = "write_batch_size: 12 shards: 2";

TrialReport ExpectNoDifference(const TrialPlan& plan) {
  TrialReport report = RunTrial(plan);
  std::cout << report;
  EXPECT_TRUE(report.passed());
  EXPECT_GT(report.documents_compared, 0);
  return report;
}

TEST(ModelComparison, FindsMissingExtraChangedAndConflictedDocuments) {
  Model model(OnConflict::kFail);
  for (const char* id : {"changed", "conflicted", "missing", "same"}) {
    model.Apply({Edit::Kind::kInsert, id, {{"a", 1}}});
  }
  const Database db = CouchDb::Shared().Create();
  db.PutAll({{"changed", {{"a", 2}}}, {"extra", {{"a", 1}}}, {"same", {{"a", 1}}}});
  db.PutConflict("conflicted", {{"a", 1}}, '1');
  db.PutConflict("conflicted", {{"a", 1}}, '2');
  EXPECT_THAT(model.Differences(db.All()),
              testing::UnorderedElementsAre("changed", "conflicted", "extra", "missing"));
}

TEST(ModelTrial, HoldsAtDefaultSettings) { EXPECT_EQ(ExpectNoDifference({}).replays, 0); }

TEST(ModelTrial, HoldsWithSmallRequestsAndRecreatedDatabases) {
  ExpectNoDifference(
      {.settings = std::string(kSmallRequests) + " truncate_strategy: RECREATE_DATABASE"});
}

// Only groups this large are worth an audit, or a wait for the rest of their burst.
TEST(ModelTrial, HoldsWithLargeGroupsThroughAFaultyProxy) {
  ExpectNoDifference({.hazards = {.fault_percent = 8},
                      .changes = 30'000,
                      .keys = 1'000,
                      .spread = 1,
                      .batch_rows = 600,
                      .settings = "shards: 2"});
}

TEST(ModelTrial, HoldsThroughAFaultyProxy) {
  ExpectNoDifference({.hazards = {.fault_percent = 12}, .faults = 150, .settings = kSmallRequests});
}

TEST(ModelTrial, HoldsWhenTheAgentIsKilled) {
  const TrialReport report = ExpectNoDifference(
      {.hazards = {.kill_agent = true}, .changes = 3'000, .settings = kSmallRequests});
  EXPECT_GT(report.replays, 0);
}

TEST(ModelTrial, HoldsWhenCouchDbIsKilled) {
  ExpectNoDifference(
      {.hazards = {.kill_couchdb = true}, .changes = 3'000, .settings = kSmallRequests});
}

TEST(ModelTrial, HoldsWhileEachNodeOfAClusterIsKilledAndComesBack) {
  ExpectNoDifference({.hazards = {.cluster = true, .kill_couchdb = true},
                      .changes = 2'000,
                      .faults = Cluster::kSize,
                      .settings = kSmallRequests});
}

TEST(ModelTrial, HoldsOnAClusterWithEveryHazardAtOnce) {
  ExpectNoDifference(
      {.hazards = {.cluster = true, .fault_percent = 10, .kill_agent = true, .kill_couchdb = true},
       .changes = 2'000,
       .settings = kSmallRequests});
}

}  // namespace
}  // namespace couchdb_agent::test
