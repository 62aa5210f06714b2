// Which requests the engine makes, and that its short cuts never give a wrong result.

#include <set>

#include "tests/write/engine.h"

namespace couchdb_agent::write {
namespace {

using Lookups = EngineTest;

TEST_F(Lookups, AnInsertNeedsNoneAndAnUpdateOrDeleteReadsNoBody) {
  Caller caller = Open();
  EXPECT_EQ(caller.Write(Numbered(Action::kInsert, 20, {{"v", 1}})).written(), 20);
  EXPECT_EQ(proxy_.Count("_revs_diff"), 0);
  EXPECT_EQ(caller.Write(Numbered(Action::kPut, 20, {{"v", 2}})).written(), 20);
  EXPECT_EQ(caller.Write(Numbered(Action::kDelete, 10, nullptr)).deleted(), 10);
  EXPECT_EQ(proxy_.Count("_bulk_get"), 0);
  EXPECT_EQ(db_.All().size(), 10);
}

TEST_F(Lookups, UpsertsThatKeepCreatingSkipTheLookupUntilOneMeetsADocument) {
  db_.Put("old", {{"v", 0}});
  Caller caller = Open();
  caller.Write(Numbered(Action::kPut, 100, {{"v", 1}}));
  proxy_.ClearRequests();
  EXPECT_EQ(caller.Write(Numbered(Action::kPut, 5, {{"v", 1}}, 100)).written(), 5);
  EXPECT_EQ(caller.Write({ChangeOf(Action::kPut, "old", {{"v", 1}})}).written(), 1);
  EXPECT_EQ(db_.Body("old")["v"], 1);
  EXPECT_EQ(proxy_.Count("_revs_diff"), 0);
  caller.Write({ChangeOf(Action::kPut, "new", {{"v", 1}})});
  EXPECT_EQ(proxy_.Count("_revs_diff"), 1);
}

TEST_F(Lookups, APatchedDocumentIsPatchedAgainFromMemoryUntilSomeoneElseWritesIt) {
  db_.Put("a", {{"kept", 1}});
  Caller caller = Open();
  caller.Write({ChangeOf(Action::kPatch, "a", {{"x", 1}})});
  caller.Write({ChangeOf(Action::kPatch, "a", {{"y", 1}})});
  EXPECT_EQ(proxy_.Count("_bulk_get"), 1);
  EXPECT_EQ(db_.Body("a"), Json({{"kept", 1}, {"x", 1}, {"y", 1}}));

  db_.Put("a", {{"theirs", 1}});
  caller.Write({ChangeOf(Action::kPatch, "a", {{"z", 1}})});
  EXPECT_EQ(db_.Body("a"), Json({{"theirs", 1}, {"z", 1}}));
}

TEST_F(Lookups, AWriteGoesToTheWinnerWhenReplicationHasBeatenTheRememberedRevision) {
  db_.Put("a", {{"v", 0}});
  Caller caller = Open();
  caller.Write({ChangeOf(Action::kPatch, "a", {{"v", 1}})});
  db_.Call("POST", "/_bulk_docs",
           {{"new_edits", false}, {"docs", {{{"_id", "a"}, {"_rev", "9-ff"}, {"theirs", 1}}}}});
  caller.Write({ChangeOf(Action::kPatch, "a", {{"v", 2}})});
  const Json stored = db_.Get("a");
  EXPECT_EQ(stored["v"], 2);
  EXPECT_EQ(stored["theirs"], 1);
  EXPECT_EQ(stored["_conflicts"].size(), 1);
}

TEST_F(Lookups, AHintThatADocumentIsMissingNeverEndsADelete) {
  db_.Put("a", {{"v", 0}});
  proxy_.Inject("_revs_diff", test::Fault::Answer(200, R"({"a":{"missing":["999999999-00"]}})"));
  EXPECT_EQ(Open().Write({ChangeOf(Action::kDelete, "a")}).deleted(), 1);
  EXPECT_TRUE(db_.All().empty());
}

TEST_F(Lookups, ADuplicateIsRefusedThoughALostWriteWouldHaveLeftTheSameDocument) {
  db_.Put("a", {{"v", 0}});
  proxy_.Inject("_bulk_docs", test::Fault::DropReply());
  const auto result = Open().Write(
      {ChangeOf(Action::kInsert, "a", {{"v", 1}}), ChangeOf(Action::kPut, "a", {{"v", 0}})},
      {.continue_on_refusal = true});
  ASSERT_EQ(result.refused_size(), 1);
  EXPECT_EQ(result.refused(0).index(), 0);
}

TEST_F(Lookups, AWrongGuessCostsNoConflictRetry) {
  Start("conflict_retries: 0");
  db_.Put("a", {{"v", 0}});
  db_.Delete("a");
  EXPECT_THAT(Open().Write({ChangeOf(Action::kPut, "a", {{"v", 1}})}),
              test::EqualsProto("checkpoint: '0' written: 1"));
}

TEST_F(Lookups, AValidationFunctionThatWasShownATombstoneRefusesNoRow) {
  for (const char* id : {"a", "b"}) {
    db_.Put(id, {{"owner", "x"}});
    db_.Delete(id);
  }
  db_.SetValidator(
      "function(doc, old) { if (old && !old.owner) throw({forbidden: 'not yours'}); }");
  EXPECT_THAT(
      Open().Write({ChangeOf(Action::kPut, "a", {{"owner", "x"}}), ChangeOf(Action::kDelete, "b")}),
      test::EqualsProto("checkpoint: '0' written: 1 skipped: 1"));
}

TEST_F(Lookups, AnIdThatIsTooLongForTheServerIsRefusedAlone) {
  test::CouchDb::Shared().SetConfig("couchdb", "max_document_id_length", "100");
  const auto result = Open().Write({ChangeOf(Action::kPatch, std::string(101, 'a'), {{"v", 1}}),
                                    ChangeOf(Action::kPatch, "b", {{"v", 1}})});
  test::CouchDb::Shared().SetConfig("couchdb", "max_document_id_length", "infinity");
  EXPECT_EQ(result.written(), 1);
  EXPECT_EQ(result.refused_size(), 1);
}

TEST_F(Lookups, WritesGoOnWhenAProxyHidesTheShards) {
  proxy_.Inject("_shards", test::Fault::Answer(403), test::FaultProxy::kAlways);
  EXPECT_EQ(Open().Write(Numbered(Action::kPut, 3, {{"v", 1}})).written(), 3);
}

TEST_F(Lookups, LargeStoredBodiesAreReadAFewAtATime) {
  Caller caller = Open();
  caller.Write(Numbered(Action::kInsert, 12, {{"text", std::string(600'000, 'x')}}));
  EXPECT_EQ(caller.Write(Numbered(Action::kPatch, 12, {{"v", 1}})).written(), 12);
  EXPECT_GT(proxy_.Count("_bulk_get"), 2);
  EXPECT_EQ(db_.Body("11")["text"].get<std::string>().size(), 600'000);
}

TEST_F(Lookups, QueuedRowsLeaveSortedAndGroupedByTheServersShards) {
  Start("write_batch_size: 50");
  Open().Write(Numbered(Action::kInsert, 400, Json::object()));
  for (const test::ProxiedRequest& request : proxy_.Requests("_bulk_docs")) {
    const Json body = request.json();
    std::set<std::string> shards;
    std::vector<std::string> ids;
    for (const Json& doc : body["docs"]) {
      ids.push_back(doc["_id"]);
      shards.insert(db_.Call("GET", "/_shards/" + ids.back())["range"].get<std::string>());
    }
    EXPECT_THAT(ids.size(), testing::AllOf(testing::Ge(40), testing::Le(50)));
    EXPECT_EQ(shards.size(), 1);
    EXPECT_TRUE(std::ranges::is_sorted(ids));
  }
  EXPECT_GE(proxy_.Count("_bulk_docs"), 8);
}

TEST_F(Lookups, ABurstGoesOnWhileItsFirstRequestIsHeld) {
  const test::Gate gate;
  proxy_.Inject("_bulk_docs", test::Fault::Hold(gate));
  Caller caller = Open();
  caller.Send({ChangeOf(Action::kInsert, "held", Json::object())});
  ASSERT_TRUE(gate.WaitForArrivals());
  for (const int first : {0, 600})
    caller.Send(Numbered(Action::kInsert, 600, Json::object(), first));
  EXPECT_TRUE(test::WaitUntil([&] { return db_.Ids().size() == 1200; }));
  gate.Open();
  EXPECT_FALSE(caller.Finish().has_error());
}

}  // namespace
}  // namespace couchdb_agent::write
