#include "tests/spec/fixture.h"

namespace couchdb_agent::test {
namespace {

using Ids = Spec;

constexpr char kTwoColumns[] = "columns { name: 'region' } columns { name: 'n' } ";

TEST_F(Ids, JoinTheKeyColumnsWhichStayFields) {
  Prepare("", kTwoColumns + std::string("keys: ['n', 'region']"));
  EXPECT_EQ(Apply({TypedChange(v1::OPERATION_INSERT, {"text: 'eu'", "integer: 4"})}), "written 1");
  EXPECT_EQ(db_.All(), (Documents{{"4::eu", R"({"region":"eu","n":4})"_json}}));
  EXPECT_EQ(Apply({Delete(R"({"region":"eu","n":"4"})")}), "deleted 1");
}

TEST_F(Ids, ComeFromTheKeyMappingWhenThereIsOne) {
  Prepare("", kTwoColumns + std::string("keys: 'n' key_mapping { prefix: 'order' keys: ['region', "
                                        "'n'] suffix: 'v1' separator: '/' }"));
  EXPECT_EQ(Apply({TypedChange(v1::OPERATION_INSERT, {"text: 'eu'", "integer: 4"})}), "written 1");
  EXPECT_THAT(db_.Ids(), ElementsAre("order/eu/4/v1"));
}

TEST_F(Ids, AreALoneIdColumnAsItIs) {
  Prepare("", "columns { name: '_id' } columns { name: 'v' } keys: '_id'");
  const std::string id = "a::b /?#%+\"\u00e9";
  for (const std::string value : {"integer: 1", "integer: 2"}) {
    EXPECT_EQ(Apply({TypedChange(v1::OPERATION_UPSERT, {"text: '" + id + "'", value})}),
              "written 1");
  }
  EXPECT_EQ(db_.All(), (Documents{{id, R"({"v":2})"_json}}));
}

TEST_F(Ids, OfDocumentsFromAnotherCouchDbStayTheSame) {
  Prepare("", "keys: '_id'");
  db_.Put("gone", Json::object());
  EXPECT_EQ(Apply({Upsert(R"({"_id":"a","_rev":"7-abc","v":1,"_attachments":{"f":{"stub":true}}})"),
                   Upsert(R"({"_id":"gone","_rev":"2-abc","_deleted":true})")}),
            "written 1, deleted 1");
  EXPECT_EQ(db_.All(), (Documents{{"a", R"({"v":1})"_json}}));
}

TEST_F(Ids, OfKeysThatJoinToTheSameTextDiffer) {
  Prepare("", "keys: ['a', 'b']");
  EXPECT_EQ(Apply({Insert(R"({"a":"x::y","b":"z"})"), Insert(R"({"a":"x","b":"y::z"})"),
                   Insert(R"({"a":"x:","b":"y"})"), Insert(R"({"a":"x","b":":y"})")}),
            "written 4");
  EXPECT_EQ(Apply({Delete(R"({"a":"x","b":"y::z"})")}), "deleted 1");
  EXPECT_THAT(db_.Ids(), UnorderedElementsAre("x::y::z~4", "x:::y~2", "x:::y~1"));
}

TEST_F(Ids, NeverNameADesignOrLocalDocument) {
  Prepare();
  db_.Put("_design/keep", Json::object());
  const v1::WriteBatchResponse result = Write(
      {Upsert(R"({"id":"a"})"), Upsert(R"({"id":"_design/x"})"), Upsert(R"({"id":"_local/x"})"),
       Delete(R"({"id":"_design/keep"})"), Upsert(R"({"id":null})"), Upsert(R"({"id":""})"),
       Upsert("{}"), Upsert(R"({"id":"b"})")},
      "continue_on_refusal: true");
  ASSERT_EQ(result.refused_size(), 6);
  for (int i = 0; i < result.refused_size(); ++i) {
    EXPECT_EQ(result.refused(i).index(), i + 1);
    EXPECT_EQ(result.refused(i).code(), v1::REFUSAL_CODE_INVALID_KEY);
  }
  EXPECT_THAT(db_.Ids(), UnorderedElementsAre("_design/keep", "a", "b"));
  EXPECT_EQ(db_.Request("GET", "/_local/x").status, 404);
}

TEST_F(Ids, OfTheGreatestLengthCanBeWrittenAndTruncated) {
  Prepare();
  std::string id;
  while (id.size() < 4096) id += "\u00e9";
  EXPECT_EQ(Apply({Upsert(Json{{"id", id}}.dump())}), "written 1");
  EXPECT_THAT(agent_.Truncate(db_.name()), IsOkAndHolds(EqualsProto("deleted: 1")));
}

using FieldNames = Spec;

TEST_F(FieldNames, ThatCouchDbReservesAreRefusedAtConfigureWithASuggestion) {
  EXPECT_THAT(TryConfigure("", "columns { name: 'id' } columns { name: '_SOURCE_LSN' }"),
              AllOf(FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, R"(column "_SOURCE_LSN")"),
                    FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, R"(to "SOURCE_LSN")")));
}

TEST_F(FieldNames, ThatCouchDbReservesRefuseOnlyTheirDocument) {
  Prepare();
  const auto result = Write({Upsert(R"({"id":1,"_op":"c"})"), Upsert(R"({"id":2,"a":{"_op":1}})")});
  EXPECT_THAT(result.error().detail(), HasSubstr("_op"));
  EXPECT_THAT(db_.Ids(), ElementsAre("2"));
}

}  // namespace
}  // namespace couchdb_agent::test
