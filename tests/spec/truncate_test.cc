#include "tests/spec/fixture.h"

namespace couchdb_agent::test {
namespace {

constexpr char kRecreate[] = "configuration { truncate_strategy: RECREATE_DATABASE }";

class Truncation : public Spec {
 protected:
  absl::StatusOr<v1::TruncateResponse> Truncate() const { return agent_.Truncate(db_.name()); }
};

TEST_F(Truncation, DeletesEveryDocumentButTheDesignDocuments) {
  Prepare("configuration { write_batch_size: 100 }");
  EXPECT_EQ(Apply(Numbered(Insert, 0, 2500)), "written 2500");
  // Design documents sort between these two.
  db_.PutAll({{"Z", Json::object()}, {"a", Json::object()}, {"_design/app", Json::object()}});
  for (const char digit : {'1', '2'}) db_.PutConflict("conflicted", {{"v", digit}}, digit);
  EXPECT_THAT(Truncate(), IsOkAndHolds(EqualsProto("deleted: 2503")));
  EXPECT_THAT(db_.Ids(), ElementsAre("_design/app"));
  EXPECT_THAT(RequestSizes(), Each(::testing::Le(100)));
  EXPECT_EQ(Apply(Numbered(Insert, 0, 2, R"("v":2)")), "written 2");
}

TEST_F(Truncation, ByDeletingNeedsOnlyAMember) {
  db_.Create();
  db_.SetMembers({BecomeUser()});
  Prepare();
  EXPECT_EQ(Apply(Numbered(Upsert, 0, 3)), "written 3");
  EXPECT_THAT(Truncate(), IsOkAndHolds(EqualsProto("deleted: 3")));
}

TEST_F(Truncation, FailsWhenADocumentCannotBeDeleted) {
  Prepare();
  EXPECT_EQ(Apply(Numbered(Insert, 0, 3)), "written 3");
  db_.SetValidator("function(doc) { if (doc._id == '1') throw {forbidden: 'on hold'}; }");
  EXPECT_THAT(Truncate(), FailsWith(v1::ERROR_CODE_DOCUMENTS_REJECTED, "on hold"));
}

TEST_F(Truncation, OfAMissingDatabaseCreatesItAsAWriteWould) {
  ASSERT_OK(TryConfigure("configuration { create_database_if_missing: false }"));
  EXPECT_THAT(Truncate(), FailsWith(v1::ERROR_CODE_DATABASE_NOT_FOUND));
  ASSERT_OK(TryConfigure("configuration { shards: 1 }"));
  EXPECT_THAT(Truncate(), IsOkAndHolds(EqualsProto("deleted: 0")));
  EXPECT_TRUE(db_.Exists());
}

TEST_F(Truncation, ByRecreatingKeepsTheShapeAndSecurityButNoDesignDocument) {
  db_.Create("q=3&n=1&partitioned=true");
  const Json security =
      R"({"members":{"names":["ann"],"roles":["r"]},"admins":{"names":["bo"]}})"_json;
  db_.Call("PUT", "/_security", security);
  db_.Put("_design/app", Json::object());
  Prepare(kRecreate);
  EXPECT_EQ(Apply({Upsert(R"({"id":"p:1"})")}), "written 1");
  ASSERT_OK(Truncate());

  const Json info = db_.Info();
  EXPECT_EQ(info["cluster"]["q"], 3);
  EXPECT_EQ(info["props"]["partitioned"], true);
  EXPECT_EQ(info["doc_count"], 0);
  EXPECT_EQ(info["doc_del_count"], 0);
  EXPECT_THAT(proxy_.Requests("PUT /").at(0).target, HasSubstr("n=1"));
  EXPECT_EQ(db_.Call("GET", "/_security"), security);
  EXPECT_EQ(Apply({Upsert(R"({"id":"p:1"})")}, "snapshot: true"), "written 1");
  EXPECT_THAT(Revision("p:1"), ::testing::StartsWith("1-"));
}

TEST_F(Truncation, ByRecreatingDoesNotTakeA412ForSuccess) {
  Prepare(kRecreate);
  proxy_.Inject("PUT /", Fault::Answer(412, R"({"error":"file_exists","reason":"It exists."})"), 2);
  ASSERT_OK(Truncate());
  EXPECT_TRUE(db_.Exists());
}

TEST_F(Truncation, ByRecreatingHandsOverTheSecurityObjectIfItCannotFinish) {
  db_.Create();
  db_.SetMembers({"the-only-member"});
  Prepare(kRecreate);
  proxy_.Inject("PUT /", Fault::Answer(403), FaultProxy::kAlways);
  EXPECT_THAT(Truncate(), FailsWith(v1::ERROR_CODE_PERMISSION_DENIED, "the-only-member"));
}

TEST_F(Truncation, ByRecreatingTellsAMemberThatItNeedsAnAdministrator) {
  db_.Create();
  db_.SetMembers({BecomeUser()});
  Prepare(kRecreate);
  db_.Put("1", Json::object());
  EXPECT_THAT(Truncate(), FailsWith(v1::ERROR_CODE_PERMISSION_DENIED, "server administrator"));
  EXPECT_THAT(db_.Ids(), ElementsAre("1"));
}

TEST_F(Truncation, ThatIsSkippedIsLoggedAndLeavesTheData) {
  Prepare("configuration { truncate_strategy: SKIP }");
  db_.Put("1", Json::object());
  EXPECT_THAT(Truncate(), IsOkAndHolds(EqualsProto("skipped: true")));
  EXPECT_THAT(db_.Ids(), ElementsAre("1"));
  EXPECT_TRUE(
      WaitUntil([&] { return agent_.Log().find("skipped the truncate") != std::string::npos; }));
}

}  // namespace
}  // namespace couchdb_agent::test
