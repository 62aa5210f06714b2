#include <set>

#include "tests/spec/fixture.h"

namespace couchdb_agent::test {
namespace {

// An empty type or target is one that was never set.
struct TypeCase {
  std::string type;
  std::string target;
  std::string value;
  // The JSON that CouchDB gives back, byte for byte.
  std::string stored;
};

const std::vector<TypeCase>& TypeCases() {
  static const std::vector<TypeCase> cases = {
      {"STRING", "", R"(text: 'a"\\\n\001\303\251')", "\"a\\\"\\\\\\n\\u0001\u00e9\""},
      {"STRING", "JSON", R"(text: '{"a": [1, null]}')", R"({"a":[1,null]})"},
      {"STRING", "JSON", "text: '123456789012345678901234567890'",
       "123456789012345678901234567890"},
      {"BYTE_ARRAY", "", R"(binary: '\000\377\376\001')", R"("AP/+AQ==")"},
      {"SHORT", "", "integer: -32768", "-32768"},
      {"SHORT", "STRING", "integer: 7", R"("7")"},
      {"INT", "", "integer: 2147483647", "2147483647"},
      {"INT", "STRING", "integer: -1", R"("-1")"},
      {"LONG", "", "integer: 9223372036854775807", "9223372036854775807"},
      {"LONG", "", "integer: -9223372036854775808", "-9223372036854775808"},
      {"LONG", "STRING", "integer: 9007199254740993", R"("9007199254740993")"},
      {"FLOAT", "", "float32: 0.1", "0.1"},
      {"FLOAT", "", "float32: nan", R"("NaN")"},
      {"FLOAT", "STRING", "float32: 0.1", R"("0.1")"},
      {"DOUBLE", "", "float64: 0.30000000000000004", "0.30000000000000004"},
      {"DOUBLE", "", "float64: 2", "2.0"},
      {"DOUBLE", "", "float64: 5e-324", "5e-324"},
      {"DOUBLE", "", "float64: 1.7976931348623157e308", "1.7976931348623157e+308"},
      {"DOUBLE", "", "float64: inf", R"("Infinity")"},
      {"DOUBLE", "", "float64: -inf", R"("-Infinity")"},
      {"DOUBLE", "STRING", "float64: 1e21", R"("1.0E21")"},
      {"BIG_DECIMAL", "", "decimal: '98765432109876543210.012345670'",
       R"("98765432109876543210.012345670")"},
      {"BIG_DECIMAL", "", "decimal: '1.2E+7'", R"("12000000")"},
      {"BIG_DECIMAL", "NUMBER", "decimal: '-12.50'", "-12.5"},
      {"BIG_DECIMAL", "NUMBER", "decimal: '1.2E+70'", "1.2e+70"},
      {"BIG_DECIMAL", "NUMBER", "decimal: '98765432109876543210.0123'", "98765432109876540000.0"},
      {"BOOLEAN", "", "boolean: false", "false"},
      {"LOCAL_DATE", "", "date: 20747", R"("2026-10-21")"},
      {"LOCAL_DATE", "", "date: -719162", R"("0001-01-01")"},
      {"LOCAL_DATE", "", "date: 2932897", R"("+10000-01-01")"},
      {"LOCAL_DATE", "EPOCH_MILLIS", "date: 20747", "1792540800000"},
      {"LOCAL_TIME", "", "time: 36900000000000", R"("10:15:00")"},
      {"OFFSET_TIME", "", "offset_time { nanos: 1500000000 offset_seconds: 19800 }",
       R"("00:00:01.500+05:30")"},
      {"LOCAL_DATE_TIME", "", "date_time { seconds: -1 nanos: 123456000 }",
       R"("1969-12-31T23:59:59.123456")"},
      {"LOCAL_DATE_TIME", "EPOCH_MILLIS", "date_time { seconds: -1 nanos: 123456000 }", "-877"},
      {"OFFSET_DATE_TIME", "", "offset_date_time { nanos: 1 }",
       R"("1970-01-01T00:00:00.000000001Z")"},
      {"OFFSET_DATE_TIME", "", "offset_date_time { offset_seconds: 7200 }",
       R"("1970-01-01T02:00:00+02:00")"},
      {"OFFSET_DATE_TIME", "EPOCH_MILLIS", "offset_date_time { seconds: 9 offset_seconds: 7200 }",
       "9000"},
      {"ARRAY", "", "array { values { date: 0 } values { array { values { float64: nan } } } }",
       R"(["1970-01-01",["NaN"]])"},
      {"ARRAY", "STRING", "array { values { text: 'a' } values { null: true } }",
       R"("[\"a\",null]")"},
      {"MAP", "",
       "map { entries { key: '_k' value { map { entries { value { integer: 1 } } } } } }",
       R"({"_k":{"":1}})"},
      {"MAP", "STRING", "map { entries { key: 'k' value { boolean: true } } }",
       R"("{\"k\":true}")"},
  };
  return cases;
}

class Types : public Spec {
 protected:
  // Writes the value as document `id`, through a batch with its own columns.
  v1::WriteBatchResponse WriteValue(int id, const TypeCase& row, std::string_view more = {}) const {
    std::string column = "name: 'v'";
    if (!row.type.empty()) column += " type: DATA_TYPE_" + row.type;
    if (!row.target.empty()) column += " target_type: TARGET_TYPE_" + row.target;
    return Write({TypedChange(v1::OPERATION_UPSERT, {fmt::format("integer: {}", id), row.value})},
                 fmt::format("columns {{ name: 'id' }} columns {{ {} }} {}", column, more));
  }

  // The stored text of the field, since a JSON library would round it.
  std::string StoredValue(int id) const {
    const std::string json = db_.Request("GET", fmt::format("/{}", id)).body;
    const size_t start = json.find(R"("v":)") + 4;
    return json.substr(start, json.rfind('}') - start);
  }
};

TEST_F(Types, AreStoredInEachOfTheirShapesAndAnEqualRowIsRecognized) {
  Prepare();
  for (int id = 0; const TypeCase& row : TypeCases()) {
    SCOPED_TRACE(row.type + " " + row.target + " " + row.value);
    EXPECT_THAT(WriteValue(++id, row), EqualsProto("written: 1"));
    EXPECT_EQ(StoredValue(id), row.stored);
  }
  // A new agent remembers nothing, so it compares with CouchDB's spelling of each value.
  agent_.Kill();
  agent_.Start();
  Prepare();
  for (int id = 0; const TypeCase& row : TypeCases()) {
    EXPECT_THAT(WriteValue(++id, row, "snapshot: true"), EqualsProto("unchanged: 1")) << row.value;
  }
}

TEST_F(Types, ThatWereNeverSetGiveTheNaturalForm) {
  Prepare();
  for (int id = 0; const TypeCase& row : TypeCases()) {
    if (!row.target.empty()) continue;
    EXPECT_EQ(WriteValue(++id, {.value = row.value}).written(), 1);
    EXPECT_EQ(StoredValue(id), row.stored);
  }
}

TEST_F(Types, AllWriteAnExplicitNull) {
  Prepare();
  for (int id = 0; const TypeCase& row : TypeCases()) {
    EXPECT_EQ(WriteValue(++id, {row.type, row.target, "null: true"}).written(), 1);
    EXPECT_EQ(StoredValue(id), "null");
  }
}

TEST_F(Types, NestAsDeepAsTheManualSays) {
  // conda-forge's CouchDB garbles repeating runs that it compressed with snappy.
  couch_.SetConfig("couchdb", "file_compression", "none");
  Prepare();
  std::string map = "integer: 1";
  std::string json = "1";
  for (int depth = 0; depth < 30; ++depth) {
    map = fmt::format("map {{ entries {{ key: 'k' value {{ {} }} }} }}", map);
    json = fmt::format(R"({{"k":{}}})", json);
  }
  EXPECT_EQ(WriteValue(1, {.value = map}).written(), 1);
  EXPECT_EQ(StoredValue(1), json);
  const std::string deepest = std::string(199, '[') + std::string(199, ']');
  EXPECT_EQ(WriteValue(2, {.value = "json: '" + deepest + "'"}).written(), 1);
  EXPECT_EQ(StoredValue(2), deepest);
}

TEST_F(Types, AreListedWithExactlyTheShapesThatAreTestedHere) {
  std::set<std::string> tested;
  for (const TypeCase& row : TypeCases()) {
    tested.insert("DATA_TYPE_" + row.type +
                  (row.target.empty() ? "" : " TARGET_TYPE_" + row.target));
  }
  std::set<std::string> listed;
  ASSERT_OK_AND_ASSIGN(const auto matrix, agent_.Call(&Stub::ListTypes, {}));
  for (const v1::TypeMapping& entry : matrix.types()) {
    listed.insert(v1::DataType_Name(entry.type()));
    for (const int target : entry.alternatives()) {
      listed.insert(v1::DataType_Name(entry.type()) + " " + v1::TargetType_Name(target));
    }
  }
  EXPECT_EQ(listed, tested);
}

TEST_F(Types, RefuseAShapeThatIsNotTheirsAtConfigure) {
  EXPECT_THAT(TryConfigure("",
                           "columns { name: 'id' } columns { name: 'flag' "
                           "type: DATA_TYPE_BOOLEAN target_type: TARGET_TYPE_STRING }"),
              FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, R"(column "flag")"));
}

TEST_F(Types, RefuseAValueThatCannotBeWrittenAndNameItsColumn) {
  Prepare();
  for (const TypeCase& row : std::vector<TypeCase>{{"STRING", "JSON", "text: '{oops'"},
                                                   {"STRING", "JSON", R"(text: '"\\ud800"')"},
                                                   {"SHORT", "", "integer: 40000"},
                                                   {"BIG_DECIMAL", "", "decimal: '1E+999999999'"},
                                                   {"BIG_DECIMAL", "NUMBER", "decimal: '1E+400'"},
                                                   {"LOCAL_DATE", "", "text: 'yesterday'"}}) {
    const v1::WriteBatchResponse result = WriteValue(1, row);
    ASSERT_EQ(result.refused_size(), 1) << row.value;
    EXPECT_EQ(result.refused(0).code(), v1::REFUSAL_CODE_INVALID_VALUE);
    EXPECT_EQ(result.error().title(), "Documents Rejected");
    EXPECT_THAT(result.error().detail(), HasSubstr(R"(column "v")"));
  }
  EXPECT_THAT(db_.Ids(), IsEmpty());
}

}  // namespace
}  // namespace couchdb_agent::test
