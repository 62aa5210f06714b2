// Writes to a real cluster whose copies disagree.

#include <future>

#include "service/couch/databases.h"
#include "service/couch/membership.h"
#include "service/couch/shards.h"
#include "tests/couch/fixture.h"
#include "tests/faults/scene.h"

namespace couchdb_agent::test {
namespace {

constexpr int kClusterDocuments = 20;

enum class Step { kInsert, kUpsert, kPatch, kSnapshot, kDelete, kTruncate };

// What happens to the documents of one database around an outage.
struct Story {
  std::string database;
  std::vector<Step> before;
  std::vector<Step> missed;
  Step after;
};

std::vector<Story> Stories() {
  using enum Step;
  return {
      {"delete_after_missed_insert", {}, {kInsert}, kDelete},
      {"delete_after_missed_update", {kInsert}, {kUpsert}, kDelete},
      {"delete_after_missed_return", {kInsert, kDelete}, {kInsert}, kDelete},
      {"upsert_after_missed_insert", {}, {kInsert}, kUpsert},
      {"upsert_after_missed_update", {kInsert}, {kUpsert}, kUpsert},
      {"upsert_after_missed_delete", {kInsert}, {kDelete}, kUpsert},
      {"patch_after_missed_update", {kInsert}, {kUpsert}, kPatch},
      {"snapshot_after_missed_insert", {}, {kInsert}, kSnapshot},
      {"insert_after_missed_delete", {kInsert}, {kDelete}, kInsert},
      {"insert_after_missed_life", {}, {kInsert, kDelete}, kInsert},
      {"insert_after_missed_second_life", {kInsert, kDelete}, {kInsert, kDelete}, kInsert},
      {"truncate_after_missed_insert", {}, {kInsert}, kTruncate},
  };
}

class ClusterOutage : public couch::ClientTest {
 protected:
  // Applies a step to every document of the database, and to what is expected of it.
  void Apply(const std::string& database, Step step) {
    ASSERT_OK(
        agent_.Configure(cluster_.credentials(), database, "pipeline_id: '" + database + "'"));
    Documents& expected = expected_[database];
    const Documents before = std::exchange(expected, {});
    if (step == Step::kTruncate) {
      ASSERT_OK(agent_.Truncate(database, database));
      return;
    }
    v1::WriteBatchRequest batch = BatchOf(database, {}, "pipeline_id: '" + database + "'");
    batch.set_snapshot(step == Step::kSnapshot);
    for (int i = 0; i < kClusterDocuments; ++i) {
      const std::string id = fmt::format("row{}", i);
      const Json row = {{"id", id}, {step == Step::kPatch ? "patch" : "n", ++serial_}};
      const auto make = step == Step::kInsert   ? Insert
                        : step == Step::kPatch  ? Merge
                        : step == Step::kDelete ? Delete
                                                : Upsert;
      *batch.add_changes() = make(row.dump());
      if (step == Step::kPatch) expected[id] = before.at(id);
      if (step != Step::kDelete) expected[id].update(row);
    }
    ASSERT_THAT(agent_.Write(batch), IsAcknowledged()) << database;
  }

  void ExpectEveryDatabaseSettlesAsExpected() {
    for (const auto& [database, expected] : expected_) {
      cluster_.AwaitSettled(database);
      const Json changes = Json::diff(expected, cluster_.node(0).Open(database).All());
      EXPECT_EQ(changes.size(), 0U) << database << ", for one: " << changes.front();
    }
  }

  // Proves both that one copy is behind and that a truncate can read each copy on its own.
  void ExpectOneCopyLacksEverything(const std::string& database) {
    const auto client = ClientFor(cluster_.credentials());
    ASSERT_OK_AND_ASSIGN(auto listings, couch::CopyListing::OfEveryCopy(*client, database));
    std::vector<int> sizes;
    for (couch::CopyListing& listing : listings) {
      ASSERT_OK_AND_ASSIGN(const auto ids, listing.Next(*client, 1000));
      sizes.push_back(ids.size());
    }
    EXPECT_THAT(sizes, testing::UnorderedElementsAre(0, kClusterDocuments, kClusterDocuments));
  }

  // The last step of each story meets a copy that has not caught up.
  void TellStories(int victim, bool agent_restarts) {
    for (const Story& story : Stories()) {
      cluster_.node(0).Open(story.database).Create("q=1");
      for (const Step step : story.before) Apply(story.database, step);
    }
    cluster_.SetCatchingUp(false);
    cluster_.node(victim).Kill();
    for (const Story& story : Stories()) {
      for (const Step step : story.missed) Apply(story.database, step);
    }
    cluster_.node(victim).Start();
    cluster_.AwaitConnected();
    ExpectOneCopyLacksEverything("truncate_after_missed_insert");
    if (agent_restarts) agent_.Start();
    for (const Story& story : Stories()) Apply(story.database, story.after);
    cluster_.SetCatchingUp(true);
    ExpectEveryDatabaseSettlesAsExpected();
  }

  Json ShardMap(int node, const std::string& database) {
    return cluster_.node(node).Open("_node").Call("GET",
                                                  "/_local/_dbs/" + database + "?conflicts=true");
  }

  Cluster cluster_;
  Agent agent_;
  std::map<std::string, Documents> expected_;
  int serial_ = 0;
};

TEST_F(ClusterOutage, NewAgentWritesCorrectlyThroughANodeThatIsBehind) {
  TellStories(/*victim=*/0, /*agent_restarts=*/true);
}

TEST_F(ClusterOutage, RunningAgentWritesCorrectlyBesideANodeThatIsBehind) {
  TellStories(/*victim=*/2, /*agent_restarts=*/false);
}

TEST_F(ClusterOutage, CopyThatIsBehindHidesNothingFromVerifyOrPrune) {
  cluster_.node(0).Open("mirror").Create("q=1");
  cluster_.SetCatchingUp(false);
  cluster_.node(0).Kill();
  Apply("mirror", Step::kInsert);
  cluster_.node(0).Start();
  cluster_.AwaitConnected();
  ExpectOneCopyLacksEverything("mirror");

  const Json kept = {{"id", "kept"}};
  FaultProxy stale(cluster_.node(0).port());
  const ProcessOptions options{.input = kept.dump(), .environment = stale.environment()};
  EXPECT_THAT(RunCouchsync({"verify", "-", "--db", "mirror", "--key", "id"}, options).out,
              testing::HasSubstr(fmt::format(" {} extra", kClusterDocuments)));
  // Which copy would answer `_all_docs` is chance, so the result alone proves little.
  EXPECT_EQ(stale.Count("_changes"), Cluster::kSize);
  const ProcessResult load =
      RunCouchsync({"load", "-", "--db", "mirror", "--key", "id", "--prune"}, options);
  EXPECT_EQ(load.exit_code, 0) << load;
  expected_["mirror"] = {{"kept", kept}};
  cluster_.SetCatchingUp(true);
  ExpectEveryDatabaseSettlesAsExpected();
}

TEST_F(ClusterOutage, NodeThatMissedACreationDoesNotGetToCreateTheDatabaseAgain) {
  cluster_.SetCatchingUp(false);
  cluster_.node(0).Kill();
  Apply("missed", Step::kInsert);
  const Json map = ShardMap(1, "missed");
  cluster_.node(0).Start();
  cluster_.AwaitConnected();
  ASSERT_FALSE(cluster_.node(0).Open("missed").Exists());

  // With the other nodes' addresses, their word counts.
  EXPECT_OK(couch::DescribeDatabase(*ClientFor(cluster_.credentials()), "missed").status());

  // With that node's alone, creating waits for it to catch up.
  FaultProxy stale(cluster_.node(0).port());
  const auto client = ClientFor(stale.credentials());
  auto created =
      std::async(std::launch::async, [&] { return couch::CreateDatabase(*client, "missed", {}); });
  EXPECT_TRUE(WaitUntil([&] { return stale.Count("_all_dbs") >= 2; }));
  cluster_.SetCatchingUp(true);
  EXPECT_THAT(created.get(), IsOkAndHolds(false));
  EXPECT_EQ(stale.Count("PUT"), 0);
  EXPECT_EQ(ShardMap(0, "missed"), map);
  ExpectEveryDatabaseSettlesAsExpected();
}

TEST_F(ClusterOutage, LastNodeCreatesNoDatabaseUntilAnotherIsBack) {
  cluster_.node(1).Kill();
  cluster_.node(2).Kill();
  FaultProxy last(cluster_.node(0).port());
  const auto client = ClientFor(last.credentials());
  auto created =
      std::async(std::launch::async, [&] { return couch::CreateDatabase(*client, "new", {}); });
  EXPECT_TRUE(WaitUntil([&] { return last.Count("_membership") >= 2; }));
  EXPECT_EQ(last.Count("PUT"), 0);
  cluster_.node(1).Start();
  EXPECT_THAT(created.get(), IsOkAndHolds(true));
}

TEST_F(ClusterOutage, RecreatingDeletesNothingThatItCouldNotGiveItsSecurityBack) {
  const Database db = cluster_.node(0).Create();
  Apply(db.name(), Step::kInsert);
  cluster_.AwaitSettled(db.name());
  cluster_.node(1).Kill();
  cluster_.node(2).Kill();
  const auto client = ClientFor(cluster_.credentials());
  EXPECT_THAT(couch::RecreateDatabase(*client, db.name()),
              FailsWith(v1::ERROR_CODE_SERVER_ERROR, "was not deleted"));
  EXPECT_EQ(db.Info().at("doc_count"), kClusterDocuments);

  cluster_.node(1).Start();
  ASSERT_TRUE(WaitUntil([&] { return couch::MostNodesAreUp(*client).value_or(false); }));
  EXPECT_THAT(couch::RecreateDatabase(*client, db.name()), IsOkAndHolds(kClusterDocuments));
  EXPECT_EQ(db.Info().at("doc_count"), 0);
}

TEST_F(ClusterOutage, WriteToTheLastNodeIsCountedAsBelowQuorum) {
  const Database db = cluster_.node(0).Create();
  cluster_.node(1).Kill();
  cluster_.node(2).Kill();
  Apply(db.name(), Step::kInsert);
  EXPECT_EQ(agent_.Metric("couchdb_agent_below_quorum_total"), kClusterDocuments);
  cluster_.node(1).Start();
  cluster_.node(2).Start();
  ExpectEveryDatabaseSettlesAsExpected();
}

}  // namespace
}  // namespace couchdb_agent::test
