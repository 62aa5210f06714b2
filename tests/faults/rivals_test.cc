// Other writers of the same documents, and the conflicting revisions that replication brings.

#include <future>

#include "tests/faults/scene.h"

namespace couchdb_agent::test {
namespace {

class Rivals : public Scene {
 protected:
  // Changes the document between each of the agent's next lookups and its write.
  void Interfere(const std::string& id, int times) {
    db_.Put(id, {{"rival", 0}});
    const auto overtake = [db = db_, id](ProxiedRequest&) {
      Json body = db.Body(id);
      body["rival"] = body.value("rival", 0) + 1;
      db.Put(id, body);
    };
    proxy_.Inject("_bulk_docs", {.rewrite_request = overtake}, times);
  }

  void PutConflicted(const std::string& id) const {
    for (const char digit : {'1', '2', '3'}) db_.PutConflict(id, {{"from", digit}}, digit);
    ASSERT_EQ(db_.Get(id).at("_conflicts").size(), 2U);
  }
};

TEST_F(Rivals, RetriesSettleOnceTheOtherWriterPauses) {
  Interfere("a", 3);
  EXPECT_THAT(Write({Upsert(Row("a", 1))}), IsAcknowledged());
  EXPECT_EQ(db_.Body("a"), RowJson("a", 1));
  EXPECT_EQ(agent_.Metric("couchdb_agent_conflicts_total"), 3);
}

TEST_F(Rivals, PartialChangeKeepsWhatTheOtherWriterStored) {
  Interfere("a", 2);
  EXPECT_THAT(Write({Merge(Row("a", 1))}), IsAcknowledged());
  EXPECT_EQ(db_.Body("a"), Json({{"id", "a"}, {"n", 1}, {"rival", 2}}));
}

TEST_F(Rivals, WriterThatNeverPausesIsNamedInTheError) {
  Interfere("contested", FaultProxy::kAlways);
  const v1::WriteBatchResponse result =
      Write({Upsert(Row("contested", 1))}, "continue_on_refusal: true");
  EXPECT_THAT(result, FailedWith(v1::ERROR_CODE_DOCUMENT_CONFLICT));
  EXPECT_THAT(result.error().ids(), testing::ElementsAre("contested"));
  EXPECT_TRUE(result.error().retryable());
}

// What the agent remembers of its own writes may save a lookup, but must never decide the outcome.
TEST_F(Rivals, ChangesBehindTheAgentsBackAreNoticed) {
  const std::vector<std::string> ids = {"deleted", "inserted", "patched", "same", "snapshot"};
  for (const std::string& id : ids) ASSERT_THAT(Write({Merge(Row(id, 1))}), IsAcknowledged());
  ASSERT_THAT(Write({Delete(Row("deleted", 1))}), IsAcknowledged());
  for (const std::string& id : ids) db_.Put(id, {{"rival", 1}});
  db_.Delete("inserted");

  EXPECT_THAT(Write({Delete(Row("deleted", 1)), Insert(Row("inserted", 2)),
                     Merge(Row("patched", 1)), Upsert(Row("same", 1))}),
              IsAcknowledged());
  EXPECT_THAT(Write({Upsert(Row("snapshot", 1))}, "snapshot: true"), IsAcknowledged());
  EXPECT_EQ(db_.All(), Documents({{"inserted", RowJson("inserted", 2)},
                                  {"patched", {{"id", "patched"}, {"n", 1}, {"rival", 1}}},
                                  {"same", RowJson("same", 1)},
                                  {"snapshot", RowJson("snapshot", 1)}}));
}

TEST_F(Rivals, TwoAgentsPatchingOneDocumentLoseNoField) {
  constexpr int kPatches = 30;
  constexpr char kPatient[] = "configuration { conflict_retries: 1000 }";
  Configure(kPatient);
  const Agent other;
  ASSERT_OK(other.Configure(proxy_.credentials(), db_.name(), kPatient));
  const auto patch = [&](const Agent& agent, char side) {
    for (int i = 0; i < kPatches; ++i) {
      const v1::Change change = Merge(fmt::format(R"({{"id":"a","{}{}":1}})", side, i));
      EXPECT_THAT(agent.Write(Batch({change})), IsAcknowledged());
    }
  };
  auto right = std::async(std::launch::async, [&] { patch(other, 'r'); });
  patch(agent_, 'l');
  right.get();
  EXPECT_EQ(db_.Body("a").size(), 1U + 2 * kPatches);
}

TEST_F(Rivals, ConflictedDocumentStaysGoneAfterADelete) {
  PutConflicted("a");
  EXPECT_THAT(Write({Delete(Row("a", 0))}), IsAcknowledged());
  EXPECT_THAT(db_.Ids(), testing::IsEmpty());
}

TEST_F(Rivals, ConflictThatArrivedAfterTheAgentsOwnWriteIsDeletedToo) {
  ASSERT_THAT(Write({Upsert(Row("a", 1))}), IsAcknowledged());
  db_.PutConflict("a", {{"from", "replica"}}, '0');
  EXPECT_THAT(Write({Delete(Row("a", 0))}), IsAcknowledged());
  EXPECT_THAT(db_.Ids(), testing::IsEmpty());
}

TEST_F(Rivals, ConflictedDocumentStaysGoneAfterAKeyChange) {
  PutConflicted("old");
  v1::Change move = Upsert(Row("new", 1));
  move.set_operation(v1::OPERATION_UPDATE);
  move.set_old_document(Row("old", 1));
  EXPECT_THAT(Write({move}), IsAcknowledged());
  EXPECT_THAT(db_.Ids(), testing::ElementsAre("new"));
}

TEST_F(Rivals, DeleteThenInsertInOneBatchLeavesNoOldRevision) {
  PutConflicted("a");
  EXPECT_THAT(Write({Delete(Row("a", 0)), Insert(Row("a", 1))}), IsAcknowledged());
  EXPECT_EQ(db_.Body("a"), RowJson("a", 1));
}

TEST_F(Rivals, ConflictedDocumentsStayGoneAfterATruncate) {
  PutConflicted("a");
  PutConflicted("b");
  db_.Put("_design/kept", Json::object());
  proxy_.Inject("_bulk_docs", Fault::DropReply());
  EXPECT_OK(agent_.Truncate(db_.name()));
  EXPECT_THAT(db_.Ids(), testing::ElementsAre("_design/kept"));
}

}  // namespace
}  // namespace couchdb_agent::test
