#include "service/mapping/json.h"

#include <simdjson.h>

#include "proto/support/limits.h"
#include "service/mapping/json_reader.h"
#include "tests/mapping/helpers.h"

namespace couchdb_agent::mapping {
namespace {

std::string BodyOrReason(const std::string& json) {
  const absl::StatusOr<std::string> body = ToBody(json);
  return body.ok() ? *body : "refused: " + Message(body.status());
}

// An object with `depth` levels of nesting in all.
std::string Nested(int depth, const std::string& core = "") {
  return "{\"a\":" + std::string(depth - 1, '[') + core + std::string(depth - 1, ']') + "}";
}

TEST(ToBody, KeepsEveryTokenAndDropsSpaces) {
  EXPECT_EQ(BodyOrReason(" {\n} "), "{}");
  EXPECT_EQ(
      BodyOrReason(
          R"( { "a" : 123456789012345678901234567890 , "\u0062" : [ 1.10, {"_c": "x y"} ] } )"),
      R"({"a":123456789012345678901234567890,"\u0062":[1.10,{"_c":"x y"}]})");
}

TEST(ToBody, RefusesWhatCouchDbCannotParse) {
  for (const char* json : {"",
                           "[]",
                           "1",
                           "{",
                           R"({"a":1)",
                           R"({"a":1,})",
                           R"({"a":[1,]})",
                           R"({"a":[1})",
                           R"({"a":1}})",
                           R"({"a":1}{})",
                           R"({"a":1},{})",
                           R"({"a":1}],[{})",
                           R"({"a":01})",
                           R"({"a":1.})",
                           R"({"a":-})",
                           R"({"a":+1})",
                           R"({"a":NaN})",
                           R"({"a":nul})",
                           R"({"a":truex})",
                           R"({"a":1 2})",
                           R"({"a":["b":1]})",
                           R"({"a":"\x"})",
                           R"({"a":"\ud800"})",
                           R"({"a":"\udc00"})",
                           R"({"a":"\ud800\u0041"})",
                           R"({"\ud800":1})",
                           R"({"a":{"\udc00":1}})",
                           "{\"a\":\"\xff\"}",
                           "{\"a\":\"\n\"}",
                           "{a:1}",
                           R"({"a":})"}) {
    EXPECT_FALSE(ToBody(json).ok()) << json;
  }
}

TEST(ToBody, RefusesNumbersThatCouchDbWouldLoseAndNamesTheField) {
  for (const std::string& number : std::vector<std::string>{
           "1e400", "-1.5E+999", "1e-400", "5e-324", "1" + std::string(400, '0') + "e-300"}) {
    EXPECT_THAT(BodyOrReason(R"({"n":[)" + number + "]}"), HasSubstr(R"(field "n": a number)"));
  }
  for (const std::string& number :
       std::vector<std::string>{"1e308", "4.9E-324", "1e-310", "0e999", std::string(400, '9')}) {
    EXPECT_TRUE(ToBody(R"({"n":)" + number + "}").ok()) << number;
  }
}

TEST(ToBody, RefusesReservedFieldsHoweverTheyAreSpelled) {
  EXPECT_THAT(BodyOrReason(R"({"_op":1})"), HasSubstr(R"(for example to "op")"));
  EXPECT_THAT(BodyOrReason(R"({"\u005fop":1})"), HasSubstr(R"(field "_op")"));
  EXPECT_THAT(BodyOrReason(R"({"_deleted":"yes"})"), HasSubstr(R"(field "_deleted")"));
}

TEST(ToBody, DropsWhatAnExportAddsButNotAttachmentContent) {
  EXPECT_EQ(BodyOrReason(R"({"_id":"a","_rev":"1-x","_revisions":{},"_conflicts":[],"v":1,
                            "_deleted":false,"_attachments":{"f":{"stub":true,"length":2}}})"),
            R"({"v":1})");
  EXPECT_THAT(BodyOrReason(R"({"_attachments":{"f":{"data":"aGk="}}})"),
              HasSubstr("would be lost"));
}

TEST(ToBody, LimitsNesting) {
  EXPECT_TRUE(ToBody(Nested(kMaxNesting)).ok());
  EXPECT_THAT(BodyOrReason(Nested(kMaxNesting + 1)), HasSubstr("nest more than 200"));
  EXPECT_THAT(BodyOrReason(Nested(500'000)), HasSubstr("nest more than 200"));
}

TEST(MergeObjects, ReplacesInPlaceAndKeepsAttachments) {
  EXPECT_EQ(
      *MergeObjects(
          R"({"_id":"a","_rev":"1-x","n":99999999999999999999999,"o":{"x":1},"_attachments":{"f":{"stub":true}}})",
          R"({"new":null,"\u006f":{"y":2}})"),
      R"({"n":99999999999999999999999,"o":{"y":2},"_attachments":{"f":{"stub":true}},"new":null})");
  EXPECT_EQ(*MergeObjects("{}", "{}"), "{}");
  EXPECT_EQ(*MergeObjects(R"({"a":1,"a":2})", R"({"a":3,"a":4})"), R"({"a":4})");
}

TEST(MergeObjects, TakesAStoredDocumentOfAnyDepth) {
  EXPECT_EQ(*MergeObjects(Nested(5000), "{}"), Nested(5000));
}

TEST(FindMember, GivesTheLastTopLevelMemberAsAView) {
  const std::string json = R"({"o":{"k":0},"k":1, "\u006b" : [2, 3] ,"z":"}"})";
  EXPECT_EQ(FindMember(json, "k"), "[2, 3]");
  EXPECT_EQ(FindMember(json, "k")->data(), json.data() + json.find('['));
  EXPECT_EQ(FindMember(json, "z"), R"("}")");
  EXPECT_EQ(FindMember(json, "x"), std::nullopt);
}

using JsonPairs = std::vector<std::pair<std::string, std::string>>;

TEST(SameValue, IgnoresWhatCouchDbDoesNotKeep) {
  for (const auto& [a, b] :
       JsonPairs{{R"({"a":1,"b":[true,null]})", R"({ "b":[true, null ],"a":1})"},
                 {R"({"a":1,"a":2})", R"({"\u0061":2})"},
                 {R"("\u00e9\/")", "\"\xc3\xa9/\""},
                 {"1.10", "1.1"},
                 {"1E+3", "1000.0"},
                 {"-0", "0"},
                 {"-0.0", "0.0"},
                 {"0.1000000000000000000001", "0.1"}}) {
    EXPECT_TRUE(SameValue(a, b) && SameValue(b, a)) << a << " " << b;
  }
}

TEST(SameValue, SeesEveryDifferenceThatCouchDbKeeps) {
  for (const auto& [a, b] :
       JsonPairs{{"1", "1.0"},
                 {"1000", "1e3"},
                 {"9007199254740993", "9007199254740992"},
                 {"123456789012345678901234567890", "123456789012345678901234567891"},
                 {"0.1", "0.10000000000000002"},
                 {"1", R"("1")"},
                 {"true", "false"},
                 {"null", R"("null")"},
                 {"[]", "{}"},
                 {"[1,2]", "[2,1]"},
                 {"[[1],2]", "[[1,2]]"},
                 {"[1,2]", "[12]"},
                 {R"(["a","b"])", R"(["a\"b"])"},
                 {R"({"a":1})", R"({"b":1})"},
                 {R"({"a":null})", "{}"},
                 {R"({"a":1,"a":2})", R"({"a":1})"}}) {
    EXPECT_FALSE(SameValue(a, b) || SameValue(b, a)) << a << " " << b;
  }
}

TEST(SameValue, ComparesDocumentsNestedBeyondTheLimit) {
  EXPECT_TRUE(SameValue(Nested(kMaxNesting, "1.0"), Nested(kMaxNesting, "1.00")));
  EXPECT_TRUE(SameValue(Nested(200'000, "1"), " " + Nested(200'000, "1")));
  EXPECT_FALSE(SameValue(Nested(200'000, "1"), Nested(200'000, "2")));
}

TEST(SameValue, ComparesWideObjectsInAnyOrder) {
  constexpr int kMembers = 20'000;
  std::string up = "{";
  std::string down = "{";
  for (int i = 0; i < kMembers; ++i) {
    up += '"' + std::to_string(i) + "\":0,";
    down += '"' + std::to_string(kMembers - 1 - i) + "\":0,";
  }
  EXPECT_TRUE(SameValue(up + R"("z":1})", down + R"("z":1})"));
  EXPECT_FALSE(SameValue(up + R"("z":1})", down + R"("z":2})"));
}

using JsonProperty = Seeded;

TEST_F(JsonProperty, QuotedTextReadsBackThroughAnotherParser) {
  simdjson::dom::parser parser;
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    for (size_t size = Below(40); text.size() < size;) {
      text += Below(8) == 0 ? "\xc3\xa9" : std::string(1, static_cast<char>(Below(128)));
    }
    std::string quoted;
    AppendQuoted(text, quoted);
    std::string_view read;
    ASSERT_EQ(parser.parse(quoted).get(read), simdjson::SUCCESS) << quoted;
    ASSERT_EQ(read, text);
  }
}

TEST_F(JsonProperty, DamagedTextIsValidExactlyWhenAValidatingParserSaysSo) {
  const std::string sample =
      R"({"a":[1,-2.5,{"b":null}],"c\n":"\ud83d\ude00", "d":{"e":[true,[]]},"f":false})";
  const std::string alphabet = "{}[],:\"\\ \n0.-untf\f";
  simdjson::dom::parser parser;
  int valid = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string json = sample;
    for (size_t edits = 1 + Below(3); edits > 0; --edits) {
      json.replace(Below(json.size()), Below(3), Below(2), alphabet[Below(alphabet.size())]);
    }
    if (Below(10) == 0) json.resize(Below(json.size()));
    simdjson::dom::element expected;
    const bool parses = parser.parse(json).get(expected) == simdjson::SUCCESS;
    ASSERT_EQ(CheckJson(json, 0).ok(), parses) << json;
    const absl::StatusOr<std::string> body = ToBody(json);
    ASSERT_EQ(body.ok(), parses && expected.is_object()) << json;
    // Deletes read documents that nothing has checked.
    if (const auto member = FindMember(json, "f")) {
      ASSERT_NE(json.find(*member), std::string::npos);
    }
    if (!body.ok()) continue;
    ++valid;
    const std::string canonical = simdjson::minify(expected);
    ASSERT_EQ(simdjson::minify(parser.parse(*body)), canonical);
    ASSERT_TRUE(SameValue(*body, json)) << json;
  }
  EXPECT_GT(valid, 1000);
}

}  // namespace
}  // namespace couchdb_agent::mapping
