#include "proto/support/limits.h"
#include "service/mapping/names.h"
#include "tests/mapping/helpers.h"

namespace couchdb_agent::mapping {
namespace {

constexpr char kPeople[] =
    "keys: 'id' columns { name: 'id' } columns { name: 'name' } columns { name: 'bio' }";

// A change to person 1, named Ann.
std::string PersonChange(const std::string& operation, const std::string& bio,
                         const std::string& rest = "") {
  return Outcome(kPeople, "operation: OPERATION_" + operation +
                              " row { values { integer: 1 } values { text: 'Ann' } values {" + bio +
                              "} } " + rest);
}

std::string EntityError(const std::string& entity) { return Message(MapperOf(entity).status()); }

std::string PipelineError(const std::string& request) {
  return Message(MapEntities(FromText<v1::ConfigureRequest>(request)).status());
}

TEST(DatabaseNames, AreMadeValidCharacterByCharacter) {
  EXPECT_EQ(DatabaseName("", "Sales.Order Lines"), "sales_order_lines");
  EXPECT_EQ(DatabaseName("", "a_$()+/-9"), "a_$()+/-9");
  EXPECT_EQ(DatabaseName("", "caf\u00e9\U0001F600"), "caf__");
  EXPECT_EQ(DatabaseName("", "_users"), "gs__users");
  EXPECT_EQ(DatabaseName("", "2024"), "gs_2024");
  EXPECT_EQ(DatabaseName("EU-", "2024"), "eu-2024");
}

TEST(Entities, ThatCannotBeWrittenAreRefusedByName) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"columns { name: '_TX_ID' }", R"(for example to "TX_ID")"},
      {"columns { name: 'a' } columns { name: 'a' }", R"(two columns are named "a")"},
      {"columns { name: 'a' } columns {}", "column 2 has no name"},
      {"keys: 'A' columns { name: 'a' }", R"(key "A" is not among the columns)"},
      {"keys: 'a' columns { name: 'a' type: DATA_TYPE_MAP }", "the type MAP"},
      {"keys: '_rev'", R"(key "_rev")"},
      {"keys: 'a' key_mapping { prefix: '_design/' }", "prefix starts with _"},
      {"columns { name: 'a' type: 99 }", "unknown type"},
      {"columns { name: 'a' type: DATA_TYPE_INT target_type: TARGET_TYPE_JSON }",
       "INT cannot be written as json. Choose integer or string."},
      {"configuration { database_name: '" + std::string(239, 'x') + "' }", "239 characters"}};
  for (const auto& [entity, message] : cases) {
    EXPECT_THAT(EntityError(entity),
                AllOf(HasSubstr(R"(Invalid Configuration: Entity "t")"), HasSubstr(message)));
  }
}

TEST(Entities, ShareADatabaseOnlyWhenAnOverrideAsks) {
  const auto pair = [](const std::string& first, const std::string& second) {
    return PipelineError("entities { name: 'A.b' configuration { database_name: '" + first +
                         "' } } entities { name: 'a_b' configuration { database_name: '" + second +
                         "' } }");
  };
  EXPECT_THAT(pair("", ""), HasSubstr(R"("A.b" and "a_b" would both write to the database "a_b")"));
  EXPECT_THAT(pair("x.y", "x y"), HasSubstr("would both write"));
  EXPECT_EQ(pair("other", ""), "");
  EXPECT_EQ(pair("a_b", ""), "");
  EXPECT_EQ(pair("x.y", "x.y"), "");
  EXPECT_THAT(PipelineError("entities { name: 'a' } entities { name: 'a' }"),
              HasSubstr("two entities have this name"));
  EXPECT_THAT(PipelineError("entities {}"), HasSubstr("no name"));
}

TEST(Entities, WithNoKeyCanBeConfiguredButNotWritten) {
  EXPECT_TRUE(MapperOf("").ok());
  EXPECT_THAT(Outcome("", Upsert("{}")), HasSubstr("it has no key"));
}

TEST(Changes, WithAbsentOrUnchangedValuesArePatches) {
  EXPECT_EQ(PersonChange("UPDATE", "null: true"), R"(put 1 {"id":1,"name":"Ann","bio":null})");
  EXPECT_EQ(PersonChange("UPDATE", ""), R"(patch 1 {"id":1,"name":"Ann"})");
  EXPECT_EQ(PersonChange("UPDATE", "unchanged {}"), R"(patch 1 {"id":1,"name":"Ann"})");
  EXPECT_EQ(PersonChange("UPSERT", "unchanged { text: 'b' }"),
            R"(patch 1 {"id":1,"name":"Ann"} or {"id":1,"name":"Ann","bio":"b"})");
  EXPECT_EQ(PersonChange("UPSERT", "text: 'b'", "partial: true"),
            R"(patch 1 {"id":1,"name":"Ann","bio":"b"})");
}

TEST(Changes, ThatInsertCarryTheWholeImage) {
  EXPECT_EQ(PersonChange("INSERT", "unchanged { text: 'b' }"),
            R"(insert 1 {"id":1,"name":"Ann","bio":"b"})");
  EXPECT_EQ(PersonChange("INSERT", ""), R"(insert 1 {"id":1,"name":"Ann"})");
}

TEST(Changes, OfTheKeyNeedTheWholeRow) {
  const std::string from_two = "old_row { values { integer: 2 } }";
  EXPECT_EQ(PersonChange("UPDATE", "unchanged { text: 'b' }", from_two),
            R"(put 1 {"id":1,"name":"Ann","bio":"b"} from 2)");
  EXPECT_THAT(PersonChange("UPDATE", "", from_two), HasSubstr(R"(column "bio" has no value)"));
  EXPECT_THAT(Outcome(kPeople, R"(operation: OPERATION_UPDATE partial: true document: '{"id":1}')" +
                                   from_two),
              HasSubstr("send the whole row"));
  EXPECT_THAT(PersonChange("UPDATE", "", "old_document: '{}'"),
              HasSubstr(R"(before the change, key "id" is missing)"));
}

TEST(Changes, FromTheSameKeyOrAnUnwritableOneDeleteNothing) {
  for (const std::string key : {"1", "null", R"("_design/x")"}) {
    EXPECT_EQ(PersonChange("UPDATE", "", R"(old_document: '{"id":)" + key + "}'"),
              R"(patch 1 {"id":1,"name":"Ann"})");
  }
}

TEST(Changes, ThatDeleteReadOnlyTheKey) {
  EXPECT_EQ(PersonChange("DELETE", "json: '{'"), "delete 1");
  EXPECT_EQ(Outcome(kPeople, R"(operation: OPERATION_DELETE document: '{"_x":1e400,"id":1}')"),
            "delete 1");
  EXPECT_EQ(Outcome(kPeople, "operation: OPERATION_DELETE old_row { values { integer: 1 } }"),
            "delete 1");
}

TEST(Changes, ThatAreMalformedAreRefused) {
  for (const char* change :
       {"", "operation: OPERATION_UPSERT", "operation: OPERATION_DELETE", R"(document: '{"id":1}')",
        "operation: OPERATION_UPSERT row { values { integer: 1 } }"}) {
    EXPECT_THAT(Outcome(kPeople, change), HasSubstr("INVALID_DOCUMENT")) << change;
  }
  EXPECT_THAT(Outcome("keys: 'id'", "operation: OPERATION_DELETE row {}"),
              HasSubstr("needs columns"));
}

TEST(Changes, ExportedFromCouchDbKeepTheirIds) {
  EXPECT_EQ(Outcome("keys: '_id'", Upsert(R"({"_id":"a::b","_rev":"3-x"})")), "put a::b {}");
  EXPECT_EQ(Outcome("keys: '_id'", Upsert(R"({"_id":"a","_deleted":true})")), "delete a");
  EXPECT_EQ(Outcome("keys: 'k'", Upsert(R"({"_id":"7","k":7})")), R"(put 7 {"k":7})");
}

TEST(Changes, WhoseOwnIdWouldBeLostAreRefused) {
  EXPECT_THAT(Outcome("keys: 'k'", Upsert(R"({"_id":"a","k":7})")), HasSubstr("make _id the key"));
  EXPECT_THAT(
      Outcome("keys: 'k' columns { name: '_id' } columns { name: 'k' }",
              "operation: OPERATION_INSERT row { values { text: 'a' } values { integer: 7 } }"),
      HasSubstr("make _id the key"));
}

TEST(Batches, KeepEachRowsIndexAndNameTheIdOfARefusedOne) {
  v1::WriteBatchRequest batch;
  for (const char* json :
       {R"({"k":"a"})", R"({"k":"_x"})", R"({"n":1e400,"k":"c"})", R"({"k":"d"})"}) {
    *batch.add_changes() = Upsert(json);
  }
  const MappedBatch mapped = *(*MapperOf("keys: 'k'"))->Map(batch);
  ASSERT_EQ(mapped.changes.size(), 2U);
  EXPECT_EQ(mapped.changes[1].row, 3);
  ASSERT_EQ(mapped.refused.size(), 2U);
  EXPECT_EQ(mapped.refused[0].id(), "_x");
  EXPECT_EQ(mapped.refused[1].index(), 2);
  EXPECT_EQ(mapped.refused[1].id(), "c");
}

TEST(Batches, MayBringTheirOwnColumns) {
  const auto mapper = *MapperOf(kPeople);
  auto batch = FromText<v1::WriteBatchRequest>(
      "columns { name: 'age' } columns { name: 'id' } "
      "changes { operation: OPERATION_UPSERT row { values { integer: 30 } values { integer: 1 } } "
      "}");
  EXPECT_EQ(mapper->Map(batch)->changes.at(0).body, R"({"age":30,"id":1})");
  batch.mutable_columns(0)->set_name("_age");
  EXPECT_TRUE(HasCode(mapper->Map(batch).status(), v1::ERROR_CODE_INVALID_CONFIGURATION));
}

TEST(Limits, BoundChangesColumnsAndEntities) {
  const auto mapper = *MapperOf("keys: 'k'");
  v1::WriteBatchRequest wide;
  for (int i = 0; i <= kMaxColumns; ++i) wide.add_columns();
  EXPECT_THAT(Message(mapper->Map(wide).status()), HasSubstr("at most 4096"));
  v1::ConfigureRequest request;
  for (int i = 0; i <= kMaxEntities; ++i) request.add_entities();
  EXPECT_THAT(Message(MapEntities(request).status()), HasSubstr("at most 10000"));
}

TEST(Limits, BoundWhatASmallBatchCanGrowTo) {
  const auto mapper = *MapperOf("keys: 'k' columns { name: 'k' } columns { name: 'v' }");
  auto change = FromText<v1::Change>("operation: OPERATION_UPSERT row { values { integer: 1 } }");
  v1::Array& array = *change.mutable_row()->add_values()->mutable_array();
  for (int i = 0; i < 10'000; ++i) array.add_values()->set_decimal("1E+9999");
  v1::WriteBatchRequest batch;
  *batch.add_changes() = change;
  EXPECT_EQ(mapper->Map(batch)->refused.at(0).code(), v1::REFUSAL_CODE_TOO_LARGE);
  *batch.add_changes() = change;
  EXPECT_TRUE(HasCode(mapper->Map(batch).status(), v1::ERROR_CODE_TOO_LARGE));
}

}  // namespace
}  // namespace couchdb_agent::mapping
