#include "tests/spec/fixture.h"

namespace couchdb_agent::test {
namespace {

constexpr char kSnapshot[] = "snapshot: true";

class Inserts : public Spec {
 protected:
  // Inserts documents 1 and 2 where a different document 1 exists.
  v1::WriteBatchResponse InsertOverOne(std::string_view more_entity) {
    Prepare("", more_entity);
    db_.Put("1", {{"old", true}});
    v1::WriteBatchResponse result = Write(Numbered(Insert, 1, 2));
    EXPECT_EQ(db_.Body("2"), R"({"id":2,"v":1})"_json);
    return result;
  }
};

TEST_F(Inserts, OfNewDocumentsNeedNoLookup) {
  Prepare();
  EXPECT_EQ(Apply(Numbered(Insert, 1, 3)), "written 3");
  EXPECT_EQ(Lookups(), 0);
}

TEST_F(Inserts, FailOnAnExistingDocumentByDefault) {
  const v1::WriteBatchResponse result = InsertOverOne("");
  EXPECT_EQ(result.error().title(), "Document Already Exists");
  EXPECT_THAT(result.error().ids(), ElementsAre("1"));
  ASSERT_EQ(result.refused_size(), 1);
  EXPECT_EQ(result.refused(0).code(), v1::REFUSAL_CODE_ALREADY_EXISTS);
  EXPECT_EQ(db_.Body("1"), R"({"old":true})"_json);
}

TEST_F(Inserts, ReplaceItUnderTheUpsertStrategy) {
  EXPECT_THAT(InsertOverOne("configuration { insert_conflict_strategy: UPSERT }"),
              EqualsProto("written: 2"));
  EXPECT_EQ(db_.Body("1"), R"({"id":1,"v":1})"_json);
}

TEST_F(Inserts, KeepItUnderTheSkipStrategy) {
  EXPECT_THAT(InsertOverOne("configuration { insert_conflict_strategy: SKIP }"),
              EqualsProto("written: 1 skipped: 1"));
  EXPECT_EQ(db_.Body("1"), R"({"old":true})"_json);
}

TEST_F(Inserts, ThatFindTheirOwnContentAreNoDuplicates) {
  Prepare();
  db_.Put("1", {{"v", 1}, {"id", 1}});
  EXPECT_EQ(Apply(Numbered(Insert, 1, 1)), "unchanged 1");
  proxy_.Inject("_bulk_docs", Fault::DropReply());
  EXPECT_FALSE(Write(Numbered(Insert, 2, 1)).has_error());
  EXPECT_THAT(Revision("2"), ::testing::StartsWith("1-"));
}

using Writes = Spec;

TEST_F(Writes, SucceedOverATombstone) {
  Prepare();
  for (const char* id : {"1", "2", "3"}) {
    db_.Put(id, {{"old", true}});
    db_.Delete(id);
  }
  EXPECT_EQ(Apply({Insert(R"({"id":1})"), Upsert(R"({"id":2})"), Merge(R"({"id":3})")}),
            "written 3");
  EXPECT_EQ(db_.All(), (Documents{{"1", {{"id", 1}}}, {"2", {{"id", 2}}}, {"3", {{"id", 3}}}}));
}

TEST_F(Writes, ThatUpdateReplaceTheDocumentOrCreateIt) {
  Prepare();
  db_.Put("1", {{"old", true}});
  std::vector<v1::Change> changes = Numbered(Upsert, 1, 2);
  for (v1::Change& change : changes) change.set_operation(v1::OPERATION_UPDATE);
  EXPECT_EQ(Apply(changes), "written 2");
  EXPECT_EQ(db_.All(),
            (Documents{{"1", R"({"id":1,"v":1})"_json}, {"2", R"({"id":2,"v":1})"_json}}));
}

TEST_F(Writes, ThatDeleteTolerateAMissingDocumentAndLeaveNoTombstoneForIt) {
  Prepare();
  db_.PutAll({{"1", Json::object()}, {"2", Json::object()}});
  db_.Delete("2");
  EXPECT_EQ(Apply(Numbered(Delete, 1, 3)), "deleted 1, skipped 2");
  EXPECT_THAT(db_.Ids(), IsEmpty());
  EXPECT_EQ(db_.Info()["doc_del_count"], 2);
}

TEST_F(Writes, ThatDeleteRemoveEveryConflictingRevision) {
  Prepare();
  for (const char digit : {'1', '2', '3'}) db_.PutConflict("1", {{"v", digit}}, digit);
  EXPECT_EQ(Apply(Numbered(Delete, 1, 1)), "deleted 1");
  EXPECT_THAT(db_.Ids(), IsEmpty());
}

v1::Change KeyChange(int from, int to) {
  return FromText<v1::Change>(fmt::format(
      R"(operation: OPERATION_UPDATE old_document: '{{"id":{0}}}' document: '{{"id":{1},"was":{0}}}')",
      from, to));
}

TEST_F(Writes, ThatChangeTheKeyMoveTheDocument) {
  Prepare();
  EXPECT_EQ(Apply(Numbered(Insert, 1, 2)), "written 2");
  // The two swap their keys by way of a third.
  EXPECT_EQ(Apply({KeyChange(1, 3), KeyChange(2, 1), KeyChange(3, 2)}), "written 3");
  EXPECT_EQ(db_.All(),
            (Documents{{"1", R"({"id":1,"was":2})"_json}, {"2", R"({"id":2,"was":3})"_json}}));
}

TEST_F(Writes, ThatChangeTheKeyKeepTheOldDocumentIfTheNewIsRefused) {
  Prepare();
  EXPECT_EQ(Apply(Numbered(Insert, 1, 1)), "written 1");
  db_.SetValidator("function(doc) { if (doc.was) throw {forbidden: 'no moves'}; }");
  EXPECT_EQ(Apply({KeyChange(1, 2)}), "refused 1, Documents Rejected");
  EXPECT_EQ(db_.All(), (Documents{{"1", R"({"id":1,"v":1})"_json}}));
}

TEST_F(Writes, AreRetriedWhileTheServerIsBusyOrRestarting) {
  Prepare();
  for (const int status : {408, 429, 500, 502, 503, 504}) {
    proxy_.ClearRequests();
    proxy_.Inject("_bulk_docs", Fault::Answer(status), 2);
    EXPECT_EQ(Apply(Numbered(Insert, status, 1)), "written 1") << status;
    EXPECT_EQ(proxy_.Count("_bulk_docs"), 3) << status;
  }
  proxy_.Inject("_bulk_docs", Fault::Close(), 3);
  EXPECT_EQ(Apply(Numbered(Insert, 1, 1)), "written 1");
  EXPECT_EQ(db_.Ids().size(), 7U);
}

TEST_F(Writes, BackOffBetweenRetries) {
  Prepare("custom_host_credentials { retry_timeout_milliseconds: 1000 }");
  proxy_.Inject("_bulk_docs", Fault::Answer(503), FaultProxy::kAlways);
  EXPECT_EQ(Apply(Numbered(Insert, 1, 1)), "Server Error");
  EXPECT_THAT(proxy_.Count("_bulk_docs"), AllOf(::testing::Ge(2), ::testing::Le(10)));
}

using Snapshots = Spec;

TEST_F(Snapshots, IntoADatabaseThatTheAgentCreatedLookNothingUp) {
  ASSERT_OK(TryConfigure("configuration { shards: 1 }"));
  EXPECT_EQ(Apply(Numbered(Upsert, 0, 20), kSnapshot), "written 20");
  EXPECT_EQ(Apply(Numbered(Upsert, 20, 20), kSnapshot), "written 20");
  EXPECT_EQ(Lookups(), 0);
}

TEST_F(Snapshots, IntoAnEmptyDatabaseStayOptimisticUntilOverATenthConflicts) {
  Prepare();
  // Writes 20 rows, of which `existing` meet a document, and gives the size of each write request.
  int next = 0;
  const auto write = [&](int existing) {
    for (int i = 0; i < existing; ++i) db_.Put(std::to_string(next + i), {{"old", true}});
    proxy_.ClearRequests();
    EXPECT_EQ(Apply(Numbered(Upsert, next, 20), kSnapshot), "written 20");
    EXPECT_EQ(db_.Body(std::to_string(next)), (Json{{"id", next}, {"v", 1}}));
    next += 20;
    return RequestSizes();
  };
  EXPECT_THAT(write(0), ElementsAre(20));
  EXPECT_EQ(Lookups(), 0);
  EXPECT_THAT(write(2), ElementsAre(20, 2));
  EXPECT_THAT(write(3), ElementsAre(20, 3));
  EXPECT_THAT(write(3), ElementsAre(20));
  EXPECT_THAT(write(0), ElementsAre(20));
  EXPECT_GT(Lookups(), 0);
}

TEST_F(Snapshots, OverExistingDataWriteOnlyTheRowsThatDiffer) {
  Prepare();
  db_.PutAll({{"1", R"({"v":1.5,"id":1})"_json}, {"2", R"({"id":2,"v":0})"_json}});
  const std::string before = Revision("1");
  EXPECT_EQ(Apply(Numbered(Upsert, 1, 3, R"("v":1.50)"), kSnapshot), "written 2, unchanged 1");
  EXPECT_THAT(RequestSizes(), ElementsAre(2));
  EXPECT_EQ(Revision("1"), before);
  EXPECT_EQ(db_.Body("2")["v"], 1.5);
}

TEST_F(Snapshots, RepairADocumentThatAnotherWriterChangedSinceTheLastOne) {
  Prepare();
  EXPECT_EQ(Apply(Numbered(Upsert, 1, 3), kSnapshot), "written 3");
  db_.Put("1", {{"other", true}});
  db_.Delete("2");
  EXPECT_EQ(Apply(Numbered(Upsert, 1, 3), kSnapshot), "written 2, unchanged 1");
  EXPECT_EQ(db_.Body("1"), R"({"id":1,"v":1})"_json);
  EXPECT_EQ(db_.Ids().size(), 3U);
}

}  // namespace
}  // namespace couchdb_agent::test
