// The moments at which the copies of a real cluster disagree.

#include "tests/faults/scene.h"

namespace couchdb_agent::test {
namespace {

constexpr int kClusterDocuments = 200;

class ClusterOutage : public testing::Test {
 protected:
  void SetUp() override { ASSERT_OK(agent_.Configure(cluster_.credentials(), db_.name())); }

  // Applies one kind of change to every document.
  void WriteAll(v1::Change (*make)(std::string), int n) const {
    v1::WriteBatchRequest batch = BatchOf(db_.name(), {});
    for (const auto& [id, body] : AllWith(n)) *batch.add_changes() = make(body.dump());
    ASSERT_THAT(agent_.Write(batch), IsAcknowledged());
  }

  static Documents AllWith(int n) {
    Documents documents;
    for (int i = 0; i < kClusterDocuments; ++i) {
      const std::string id = fmt::format("row{}", i);
      documents[id] = {{"id", id}, {"n", n}};
    }
    return documents;
  }

  // So that it remembers nothing.
  void RestartAgent() {
    agent_.Start();
    SetUp();
  }

  void ExpectSettlesTo(const Documents& expected) const {
    cluster_.AwaitSettled(db_.name());
    const Json changes = Json::diff(expected, db_.All());
    EXPECT_EQ(changes.size(), 0U) << changes.front();
  }

  Cluster cluster_;
  Database db_ = cluster_.node(0).Create("q=2");
  Agent agent_;
};

TEST_F(ClusterOutage, DeleteThroughANodeThatMissedTheInsertIsNotLost) {
  cluster_.node(0).Kill();
  WriteAll(Insert, 1);
  RestartAgent();
  cluster_.node(0).Start();
  WriteAll(Delete, 0);
  ExpectSettlesTo({});
}

TEST_F(ClusterOutage, UpsertThroughANodeThatMissedTheInsertLeavesNoConflict) {
  cluster_.node(0).Kill();
  WriteAll(Insert, 1);
  cluster_.node(0).Start();
  RestartAgent();
  WriteAll(Upsert, 2);
  ExpectSettlesTo(AllWith(2));
}

TEST_F(ClusterOutage, InsertOverATombstoneThatOneCopyLacksLeavesNoConflict) {
  cluster_.node(2).Kill();
  WriteAll(Insert, 1);
  WriteAll(Delete, 0);
  cluster_.node(2).Start();
  WriteAll(Insert, 2);
  ExpectSettlesTo(AllWith(2));
}

TEST_F(ClusterOutage, TruncateThroughANodeThatMissedTheInsertRemovesEverything) {
  cluster_.node(0).Kill();
  WriteAll(Insert, 1);
  cluster_.node(0).Start();
  RestartAgent();
  ASSERT_OK(agent_.Truncate(db_.name()));
  ExpectSettlesTo({});
}

TEST_F(ClusterOutage, WriteToTheLastNodeIsCountedAsBelowQuorum) {
  cluster_.node(1).Kill();
  cluster_.node(2).Kill();
  WriteAll(Insert, 1);
  EXPECT_EQ(agent_.Metric("couchdb_agent_below_quorum_total"), kClusterDocuments);
  cluster_.node(1).Start();
  cluster_.node(2).Start();
  ExpectSettlesTo(AllWith(1));
}

}  // namespace
}  // namespace couchdb_agent::test
