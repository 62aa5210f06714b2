#include "service/mapping/values.h"

#include <bit>
#include <cmath>

#include "absl/time/time.h"
#include "service/mapping/numbers.h"
#include "tests/mapping/helpers.h"

namespace couchdb_agent::mapping {
namespace {

// The JSON of one value, or its refusal. `column` is "TYPE", "TYPE/TARGET", "/TARGET" or empty.
std::string Written(const std::string& column, const std::string& value) {
  const size_t slash = std::min(column.find('/'), column.size());
  std::string entity = "keys: '_id' columns { name: '_id' } columns { name: 'v'";
  if (slash > 0) entity += " type: DATA_TYPE_" + column.substr(0, slash);
  if (slash < column.size()) entity += " target_type: TARGET_TYPE_" + column.substr(slash + 1);
  std::string outcome =
      Outcome(entity + "}",
              "operation: OPERATION_UPSERT row { values { text: 'a' } values {" + value + "} }");
  const std::string head = R"(put a {"v":)";
  if (!outcome.starts_with(head)) return outcome;
  return outcome.substr(head.size(), outcome.size() - head.size() - 1);
}

void ExpectWritten(const std::vector<std::array<std::string, 3>>& cases) {
  for (const auto& [column, value, json] : cases) {
    EXPECT_EQ(Written(column, value), json) << column << " " << value;
  }
}

void ExpectRefused(const std::vector<std::array<std::string, 2>>& cases) {
  for (const auto& [column, value] : cases) {
    EXPECT_THAT(Written(column, value), HasSubstr(R"(INVALID_VALUE: column "v")"))
        << column << " " << value;
  }
}

TEST(Values, FloatsHaveTheirShortestDigitsAndStayFloats) {
  ExpectWritten({{"FLOAT", "float32: 0.1", "0.1"},
                 {"FLOAT", "float32: 3.4028235e38", "3.4028235E38"},
                 {"DOUBLE", "float64: 3", "3.0"},
                 {"DOUBLE", "float64: -0.0", "-0.0"},
                 {"DOUBLE", "float64: 0.001", "0.001"},
                 {"DOUBLE", "float64: 0.0001", "1.0E-4"},
                 {"DOUBLE", "float64: 9999999", "9999999.0"},
                 {"DOUBLE/STRING", "float64: 1e7", R"("1.0E7")"},
                 {"DOUBLE", "float64: nan", R"("NaN")"},
                 {"FLOAT/NUMBER", "float32: inf", R"("Infinity")"},
                 {"", "float64: -inf", R"("-Infinity")"}});
}

TEST(Values, DecimalsTakeBothOfJavasForms) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"-12.50", "-12.50", "-12.50"}, {"1.2E+7", "12000000", "1.2E+7"},
      {"123e1", "1230", "1.23E+3"},   {"0.000001", "0.000001", "0.000001"},
      {"1e-7", "0.0000001", "1E-7"},  {"-123E-12", "-0.000000000123", "-1.23E-10"},
      {"0E-8", "0.00000000", "0E-8"}, {"0E+3", "0", "0E+3"},
      {"-0.00", "0.00", "0.00"},      {"+007.", "7", "7"},
      {".5", "0.5", "0.5"},           {"12.3E+1", "123", "123"}};
  for (const auto& [decimal, plain, scientific] : cases) {
    ExpectWritten({{"BIG_DECIMAL", "decimal: '" + decimal + "'", '"' + plain + '"'},
                   {"BIG_DECIMAL/NUMBER", "decimal: '" + decimal + "'", scientific}});
  }
  const std::string huge = std::string(131'072, '9') + "." + std::string(16'382, '0') + "1";
  EXPECT_EQ(Written("", "decimal: '" + huge + "'"), '"' + huge + '"');
}

TEST(Values, DecimalsThatAreMalformedOrWouldBlowUpAreRefused) {
  for (const std::string text : {"", ".", "-", "1,5", "1.2.3", "1e", "1e+-2", "NaN", "1\\\"",
                                 "1E+999999999", "1E-999999999", "1E+99999999999999999999"}) {
    ExpectRefused({{"BIG_DECIMAL", "decimal: '" + text + "'"},
                   {"BIG_DECIMAL/NUMBER", "decimal: '" + text + "'"}});
  }
  ExpectRefused({{"BIG_DECIMAL/NUMBER", "decimal: '1E+400'"}});
}

TEST(Values, DatesAndTimesAreIsoText) {
  ExpectWritten(
      {{"", "date: -1", R"("1969-12-31")"},
       {"", "date: -719528", R"("0000-01-01")"},
       {"", "date: -719529", R"("-0001-12-31")"},
       {"", "date: 2932897", R"("+10000-01-01")"},
       {"", "date: 365241780471", R"("+999999999-12-31")"},
       {"", "time: 0", R"("00:00:00")"},
       {"", "time: 100000000", R"("00:00:00.100")"},
       {"", "time: 1000", R"("00:00:00.000001")"},
       {"", "time: 86399999999990", R"("23:59:59.999999990")"},
       {"", "time: 86400000000000", R"("24:00:00")"},
       {"", "offset_time { nanos: 0 }", R"("00:00:00Z")"},
       {"", "offset_time { offset_seconds: -1800 }", R"("00:00:00-00:30")"},
       {"", "offset_time { offset_seconds: 3661 }", R"("00:00:00+01:01:01")"},
       {"", "date_time { seconds: -6795364579 nanos: 129000000 }", R"("1754-08-30T22:43:41.129")"},
       {"", "offset_date_time { offset_seconds: -3600 }", R"("1969-12-31T23:00:00-01:00")"}});
}

TEST(Values, EpochMillisRoundDownAndIgnoreTheOffset) {
  ExpectWritten(
      {{"LOCAL_DATE/EPOCH_MILLIS", "date: -1", "-86400000"},
       {"LOCAL_DATE_TIME/EPOCH_MILLIS", "date_time { seconds: -1 nanos: 999999999 }", "-1"},
       {"/EPOCH_MILLIS", "offset_date_time { seconds: 5 offset_seconds: 60 }", "5000"}});
}

TEST(Values, ImpossibleTimesAreRefused) {
  ExpectRefused({{"", "date: 9223372036854775807"},
                 {"", "time: -1"},
                 {"", "time: 86400000000001"},
                 {"", "offset_time { offset_seconds: -2147483648 }"},
                 {"", "date_time { nanos: -1 }"},
                 {"", "date_time { seconds: -9223372036854775808 }"},
                 {"", "offset_date_time { offset_seconds: 64801 }"},
                 {"/EPOCH_MILLIS", "date: 365241780471"}});
}

TEST(Values, ContainersHoldNaturalForms) {
  const std::string map = R"(map { entries { key: '_"' value { array { values { null: true }
      values { decimal: '1.0' } values { json: '[ 1e2 ]' } values { map {} } } } } })";
  ExpectWritten({{"MAP", map, R"({"_\"":[null,"1.0",[1e2],{}]})"},
                 {"ARRAY/STRING", "array { values { text: 'a' } }", R"("[\"a\"]")"},
                 {"ARRAY", "array {}", "[]"}});
  ExpectRefused(
      {{"", "array { values {} }"}, {"", "array { values { unchanged { integer: 1 } } }"}});
}

TEST(Values, JsonTextCannotBreakOutOfItsField) {
  ExpectWritten({{"STRING/JSON", "text: ' 12345678901234567890123 '", "12345678901234567890123"}});
  ExpectRefused({{"STRING/JSON", R"(text: '1,"_deleted":true')"},
                 {"STRING/JSON", "text: ''"},
                 {"STRING/JSON", "text: '1],[2'"},
                 {"", "json: '1e400'"},
                 {"", "json: '" + std::string(200, '[') + std::string(200, ']') + "'"}});
}

TEST(Values, OfAnotherKindAreConvertedWhenNothingIsLost) {
  ExpectWritten({{"DOUBLE", "integer: 3", "3.0"},
                 {"DOUBLE", "float32: 0.1", "0.1"},
                 {"DOUBLE", "text: 'NaN'", R"("NaN")"},
                 {"FLOAT", "decimal: '0.50'", "0.5"},
                 {"BIG_DECIMAL", "integer: -5", R"("-5")"},
                 {"SHORT", "float64: 12", "12"},
                 {"LONG", "text: '-9223372036854775808'", "-9223372036854775808"},
                 {"STRING", "integer: 7", R"("7")"},
                 {"BOOLEAN", "integer: 1", "true"},
                 {"LOCAL_DATE_TIME", "date: 1", R"("1970-01-02T00:00:00")"},
                 {"MAP", "json: '{ }'", "{}"},
                 {"INT/STRING", "null: true", "null"}});
  ExpectRefused({{"SHORT", "integer: 32768"},
                 {"INT", "integer: -2147483649"},
                 {"LONG", "decimal: '9223372036854775808'"},
                 {"LONG", "float64: 1.5"},
                 {"INT", "text: 'abc'"},
                 {"DOUBLE", "integer: 9007199254740993"},
                 {"FLOAT", "float64: 0.123456789012"},
                 {"BIG_DECIMAL", "float64: nan"},
                 {"BOOLEAN", "integer: 2"},
                 {"BYTE_ARRAY", "text: 'aGk='"},
                 {"LOCAL_DATE", "date_time {}"},
                 {"ARRAY", "json: '{}'"},
                 {"/EPOCH_MILLIS", "integer: 1"}});
}

using ValueProperty = Seeded;

TEST_F(ValueProperty, EveryFiniteFloatReadsBackAndCouchDbCanHoldIt) {
  for (int round = 0; round < 20'000; ++round) {
    const auto wide = std::bit_cast<double>(random_());
    const auto narrow = std::bit_cast<float>(static_cast<uint32_t>(random_()));
    if (!std::isfinite(wide) || !std::isfinite(narrow)) continue;
    std::string wide_text;
    std::string narrow_text;
    AppendFloat(wide, wide_text);
    AppendFloat(narrow, narrow_text);
    ASSERT_EQ(std::strtod(wide_text.c_str(), nullptr), wide);
    ASSERT_EQ(std::strtof(narrow_text.c_str(), nullptr), narrow);
    for (const std::string& text : {wide_text, narrow_text}) {
      ASSERT_TRUE(IsJsonNumber(text) && CouchCanHold(text)) << text;
    }
  }
}

TEST_F(ValueProperty, IsoTextReadsBackAsTheSameInstant) {
  for (int round = 0; round < 3000; ++round) {
    v1::Value value;
    v1::OffsetDateTime& time = *value.mutable_offset_date_time();
    time.set_seconds(static_cast<int64_t>(Below(300'000'000'000)) - 60'000'000'000);
    time.set_nanos(static_cast<int32_t>(Below(1000) * (round % 2 == 0 ? 1'000'000 : 1)));
    time.set_offset_seconds((static_cast<int32_t>(Below(2161)) - 1080) * 60);
    const std::string text = *KeyText(value, nullptr);
    absl::Time read;
    ASSERT_TRUE(absl::ParseTime(absl::RFC3339_full, text, &read, nullptr)) << text;
    ASSERT_EQ(read, absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos()));
  }
}

}  // namespace
}  // namespace couchdb_agent::mapping
