#include "service/mapping/ids.h"

#include <map>

#include "tests/mapping/helpers.h"

namespace couchdb_agent::mapping {
namespace {

// The id of a delete, or its refusal.
std::string IdOrRefusal(const std::string& entity, v1::Change change) {
  change.set_operation(v1::OPERATION_DELETE);
  const std::string outcome = Outcome(entity, change);
  return outcome.starts_with("delete ") ? outcome.substr(sizeof "delete") : outcome;
}

std::string DocumentId(const std::string& entity, const std::string& json) {
  return IdOrRefusal(entity, Upsert(json));
}

std::string TypedId(const std::string& column, const std::string& value) {
  return IdOrRefusal("keys: 'k' columns { name: 'k' " + column + "}",
                     FromText<v1::Change>("row { values {" + value + "} }"));
}

TEST(Ids, JoinTheKeyInItsOrder) {
  EXPECT_EQ(DocumentId("keys: ['n', 'r']", R"({"r":"eu","n":4})"), "4::eu");
  EXPECT_EQ(DocumentId("keys: ['n', 'r']", R"({"n":"10:30","r":"50%~\\"})"), R"(10:30::50%~\)");
  EXPECT_EQ(DocumentId("keys: 'k'", R"({"k":"a::b"})"), "a::b");
}

TEST(Ids, FollowTheKeyMapping) {
  const std::string row = R"({"a":1,"b":2})";
  EXPECT_EQ(DocumentId("keys: 'a' key_mapping { prefix: 'p' keys: ['b','a'] suffix: 's' }", row),
            "p::2::1::s");
  EXPECT_EQ(DocumentId("keys: 'a' key_mapping { prefix: 'p' separator: ':' }", row), "p:1");
  EXPECT_EQ(DocumentId("keys: 'a' key_mapping { prefix: 'p' separator: '' }", row), "p1");
}

// Users' databases hold these ids.
TEST(Ids, OfAmbiguousKeysHaveAFixedForm) {
  EXPECT_EQ(DocumentId("keys: ['a','b']", R"({"a":"a::b","b":"c"})"), "a::b::c~4");
  EXPECT_EQ(DocumentId("keys: ['a','b']", R"({"a":"a","b":"b::c"})"), "a::b::c~1");
  EXPECT_EQ(DocumentId("keys: ['a','b']", R"({"a":"a:","b":"b"})"), "a:::b~2");
  EXPECT_EQ(DocumentId("key_mapping { keys: ['a','b','c'] suffix: 's' separator: '-' }",
                       R"({"a":-1,"b":"x","c":2})"),
            "-1-x-2~2~1-s");
}

TEST(Ids, AreTheSameForTypedRowsAndDocuments) {
  const std::vector<std::array<std::string, 4>> cases = {
      {"type: DATA_TYPE_INT", "integer: 42", "42", "42"},
      {"type: DATA_TYPE_INT", "decimal: '42.0'", R"("42")", "42"},
      {"", "text: '42'", "42.0", "42"},
      {"", "json: ' 4.2e1 '", R"("\u00342")", "42"},
      {"type: DATA_TYPE_DOUBLE", "float64: 1000", "1e3", "1000"},
      {"type: DATA_TYPE_FLOAT", "float32: 0.1", "0.10", "0.1"},
      {"type: DATA_TYPE_DOUBLE", "float64: -0.0", "-0", "0"},
      {"type: DATA_TYPE_BIG_DECIMAL", "decimal: '1.50'", R"("1.50")", "1.50"},
      {"", "decimal: '123456789012345678901'", "123456789012345678901", "123456789012345678901"},
      {"", "boolean: true", "true", "true"},
      {"", "binary: 'hi'", R"("aGk=")", "aGk="},
      {"type: DATA_TYPE_LOCAL_DATE target_type: TARGET_TYPE_EPOCH_MILLIS", "date: 1",
       R"("1970-01-02")", "1970-01-02"},
      {"", "unchanged { integer: 7 }", "7", "7"}};
  for (const auto& [column, value, json, id] : cases) {
    EXPECT_EQ(TypedId(column, value), id);
    EXPECT_EQ(DocumentId("keys: 'k'", R"({"k":)" + json + "}"), id);
  }
}

TEST(Ids, AreRefusedForKeysThatNameNoOrdinaryDocument) {
  const auto refused = AllOf(HasSubstr("INVALID_KEY"), HasSubstr(R"(key "k")"));
  for (const std::string json :
       {"null", R"("")", "[1]", "{}", R"("_design/x")", R"("\u005flocal/x")", "1e999999999", "x"}) {
    EXPECT_THAT(DocumentId("keys: 'k'", R"({"k":)" + json + "}"), refused) << json;
  }
  EXPECT_THAT(DocumentId("keys: 'k'", R"({"K":1})"), refused);
  EXPECT_THAT(DocumentId("keys: ['a', 'k']", R"({"a":1,"k":""})"), refused);
  for (const char* value : {"", "null: true", "text: ''", "text: '_x'", "array {}", "map {}",
                            "json: '[]'", "unchanged {}"}) {
    EXPECT_THAT(TypedId("", value), refused) << value;
  }
  EXPECT_EQ(DocumentId("keys: 'k' key_mapping { prefix: 'p' }", R"({"k":"_x"})"), "p::_x");
}

TEST(Ids, HaveALengthLimit) {
  const std::string longest(kMaxIdBytes, 'x');
  EXPECT_EQ(TypedId("", "text: '" + longest + "'"), longest);
  EXPECT_THAT(TypedId("", "text: 'x" + longest + "'"), HasSubstr("the limit is 4096"));
}

using IdProperty = Seeded;

TEST_F(IdProperty, TwoKeysNeverShareAnIdWhateverTheSeparator) {
  const std::string alphabet = ":~12a";
  const auto text = [&](size_t least, size_t most) {
    std::string result(least + Below(most - least + 1), ' ');
    for (char& c : result) c = alphabet[Below(alphabet.size())];
    return result;
  };
  for (int round = 0; round < 60; ++round) {
    v1::Entity entity;
    v1::KeyMapping& mapping = *entity.mutable_key_mapping();
    if (round > 0) mapping.set_separator(text(0, 3));
    mapping.set_prefix(text(0, 1));
    mapping.set_suffix(text(0, 2));
    std::vector<std::string> key(2 + Below(2));
    for (size_t i = 0; i < key.size(); ++i) mapping.add_keys(std::to_string(i));
    const IdFormat format = *IdFormat::Create(entity);
    std::map<std::string, std::vector<std::string>> owners;
    for (int i = 0; i < 2000; ++i) {
      for (std::string& part : key) part = text(1, 3);
      ASSERT_EQ(owners.emplace(format.Join(key), key).first->second, key) << mapping.DebugString();
    }
  }
}

TEST_F(IdProperty, KeysWithoutTheSeparatorsCharactersAreJoinedAsTheyAre) {
  const IdFormat format = *IdFormat::Create(FromText<v1::Entity>("keys: ['a', 'b']"));
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::string> key(2);
    for (std::string& part : key) {
      for (size_t size = 1 + Below(6); part.size() < size;) {
        if (const char c = static_cast<char>(Below(128)); c != ':') part += c;
      }
    }
    ASSERT_EQ(format.Join(key), key[0] + "::" + key[1]);
  }
}

}  // namespace
}  // namespace couchdb_agent::mapping
