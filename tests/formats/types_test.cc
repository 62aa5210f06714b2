#include <fmt/format.h>

#include "client/formats/text.h"
#include "tests/formats/reading.h"

namespace couchsync::formats {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

// The JSON that is stored for one cell of this type, or the refusal.
std::string Cell(std::string_view type, std::string_view cell, Options options = {},
                 char delimiter = ';') {
  options.types = ById({fmt::format("v={}", type)}).types;
  const std::string text = fmt::format("_id{0}v\n1{0}\"{1}\"\n", delimiter, cell);
  const std::string line = ReadAsFile(text, options).Described().at(0);
  std::string_view value = line;
  return ConsumePrefix(value, "put 1 {\"v\":") && ConsumeSuffix(value, "}") ? std::string(value)
                                                                            : line;
}

void ExpectStored(std::string_view type, const Cases& cases, const Options& options = {}) {
  for (const auto& [cell, json] : cases) EXPECT_EQ(Cell(type, cell, options), json) << cell;
}

void ExpectRefused(std::string_view type, const Cases& cases, const Options& options = {}) {
  for (const auto& [cell, cause] : cases) {
    EXPECT_THAT(Cell(type, cell, options), AllOf(Refused(2, cause), HasSubstr(cell)));
  }
}

TEST(Types, NumbersInTheSpellingsThatPeopleUse) {
  ExpectStored("number", {{"12", "12"},
                          {" +012.50 ", "12.50"},
                          {"12,5", "12.5"},
                          {".5", "0.5"},
                          {"0,125", "0.125"},
                          {"1234.567", "1234.567"},
                          {"1,234.50", "1234.50"},
                          {"1.234,50", "1234.50"},
                          {"1.234.567", "1234567"},
                          {"1 234,5", "1234.5"},
                          {"1\u202f234", "1234"},
                          {"1'234.5", "1234.5"},
                          {"12,34,567.8", "1234567.8"},
                          {"(5)", "-5"},
                          {"5-", "-5"},
                          {"\u22125", "-5"},
                          {"", "null"},
                          {"NULL", "null"}});
  ExpectStored("decimal", {{"1,234E+3", "\"1234\""},
                           {"12345678901234567890.120", "\"12345678901234567890.120\""}});
  ExpectRefused("number", {{"12 kg", "not a number"},
                           {"$5", "not a number"},
                           {"1,2,3", "not a number"},
                           {"1 2", "not a number"},
                           {"1e", "not a number"},
                           {"-", "not a number"},
                           {"N/A", "--null"}});
}

TEST(Types, ANumberThatCouldBeTwoNeedsTheOption) {
  ExpectRefused("number", {{"1.234", "--decimal-mark"}, {"1,234", "--decimal-mark"}});
  ExpectStored("number", {{"1.234", "1.234"}, {"1,234", "1234"}}, {.decimal_mark = '.'});
  ExpectStored("number", {{"1.234", "1234"}, {"1,234", "1.234"}}, {.decimal_mark = ','});
  ExpectRefused("number", {{"1.5", "has a decimal point"}}, {.decimal_mark = ','});
}

TEST(Types, BetweenCommasAPointIsDecimalAndADecimalCommaNeedsTheOption) {
  EXPECT_EQ(Cell("number", "1.234", {}, ','), "1.234");
  EXPECT_EQ(Cell("number", "1,234.5", {}, ','), "1234.5");
  EXPECT_THAT(Cell("number", "1,234", {}, ','), Refused(2, "--decimal-mark"));
  EXPECT_THAT(Cell("number", "1,5", {}, ','), Refused(2, "--decimal-mark"));
  EXPECT_THAT(Cell("int", "1.000", {}, ','), Refused(2, "--decimal-mark"));
}

TEST(Types, IntegersAreExact) {
  ExpectStored("integer", {{"01569", "1569"},
                           {"3.0", "3"},
                           {"1,234,567", "1234567"},
                           {"-9223372036854775808", "-9223372036854775808"}});
  ExpectStored("integer:string", {{"07", "\"7\""}});
  ExpectRefused(
      "integer",
      {{"3.5", "whole number"}, {"1.2E+11", "whole number"}, {"9223372036854775808", "64 bits"}});
}

TEST(Types, Doubles) {
  ExpectStored("double", {{"0,1", "0.1"}, {"NaN", "\"NaN\""}, {"-inf", "\"-Infinity\""}});
  ExpectRefused("double", {{"1e999", "range"}});
}

TEST(Types, Booleans) {
  ExpectStored("boolean", {{"TRUE", "true"}, {"Yes", "true"}, {"1", "true"}, {" f", "false"}});
  ExpectRefused("boolean", {{"maybe", "not a boolean"}});
}

TEST(Types, DatesInTheSpellingsThatPeopleUse) {
  for (const std::string_view cell :
       {"2024-03-25", "2024/3/25", "20240325", "25.03.2024", "25/3/2024", "03/25/2024",
        "25-Mar-2024", "25MAR2024", "March 25th, 2024", "Mon, 25 Mar 2024",
        "2024-03-25 00:00:00"}) {
    EXPECT_EQ(Cell("date", cell), "\"2024-03-25\"") << cell;
  }
  ExpectStored("date", {{"3/3/1899", "\"1899-03-03\""}});
  ExpectStored("date:epoch_millis", {{"1970-01-02", "86400000"}});
  ExpectRefused("date", {{"2023-02-29", "calendar"},
                         {"0000-00-00", "calendar"},
                         {"25/3/24", "four digits"},
                         {"45376", "a number"},
                         {"soon", "not a date"},
                         {"2024-03-25 10:00", "datetime"}});
}

TEST(Types, ADateThatCouldBeTwoNeedsTheOption) {
  ExpectRefused("date", {{"01/02/2024", "--date-order"}});
  ExpectStored("date", {{"01/02/2024", "\"2024-02-01\""}, {"2024-01-02", "\"2024-01-02\""}},
               {.date_order = DateOrder::kDayFirst});
  ExpectStored("date", {{"01/02/2024", "\"2024-01-02\""}}, {.date_order = DateOrder::kMonthFirst});
  ExpectRefused("date", {{"25/02/2024", "--date-order"}}, {.date_order = DateOrder::kMonthFirst});
}

TEST(Types, Times) {
  ExpectStored("time", {{"9:05", "\"09:05:00\""},
                        {"12:30 AM", "\"00:30:00\""},
                        {"2pm", "\"14:00:00\""},
                        {"23:59:59,5", "\"23:59:59.500\""},
                        {"10:00-0330", "\"10:00:00-03:30\""}});
  ExpectRefused("time", {{"24:00", "time of day"}, {"13:00 pm", "time of day"}, {"9", "time"}});
  ExpectRefused("timetz", {{"10:00", "no offset"}});
}

TEST(Types, ADateTimeKeepsAnOffsetOnlyIfItHasOne) {
  ExpectStored("datetime", {{"2024-03-25", "\"2024-03-25T00:00:00\""},
                            {"3/25/2024 2:05 PM", "\"2024-03-25T14:05:00\""},
                            {"1969-12-31T23:59:59.000001", "\"1969-12-31T23:59:59.000001\""},
                            {"2024-03-25 14:05:09+01", "\"2024-03-25T14:05:09+01:00\""},
                            {"Mon, 25 Mar 2024 14:05:09 GMT", "\"2024-03-25T14:05:09Z\""}});
  ExpectStored("datetime:epoch_millis",
               {{"1970-01-01 00:00:01", "1000"}, {"1970-01-01T01:00:01+01:00", "1000"}});
  ExpectStored("timestamp-s", {{"86401", "\"1970-01-02T00:00:01\""}});
  ExpectRefused("datetime", {{"2024-03-25 14:05 EST", "offset"}, {"1711375509", "timestamp-s"}});
  ExpectRefused("timestamptz", {{"2024-03-25 14:05", "no offset"}});
}

TEST(Types, JsonAndBytes) {
  ExpectStored("json", {{"[1.10,{}]", "[1.10,{}]"}, {"", "null"}});
  ExpectStored("base64", {{"AAEC", "\"AAEC\""}});
  ExpectRefused("base64", {{"a b!", "not base64"}});
}

TEST(Words, AWrongOneListsTheRightOnes) {
  const auto message = [](const auto& result) { return std::string(result.status().message()); };
  EXPECT_THAT(message(ParseFormat("xml")), HasSubstr("csv, tsv, json, jsonl, debezium"));
  EXPECT_THAT(message(ParseTypeDeclaration("a=dat")), HasSubstr("date, time"));
  EXPECT_THAT(message(ParseTypeDeclaration("a")), HasSubstr("COLUMN=TYPE"));
  EXPECT_THAT(message(ParseTypeDeclaration("a=date:x")), HasSubstr("epoch_millis"));
  EXPECT_THAT(message(ParseRename("a=")), HasSubstr("OLD=NEW"));
  EXPECT_THAT(message(ParseDelimiter("||")), HasSubstr("one ASCII character"));
  EXPECT_EQ(*ParseDelimiter("\\t"), '\t');
  EXPECT_EQ(*ParseDateOrder("DMY"), DateOrder::kDayFirst);
  EXPECT_EQ(*ParseDecimalMark(","), ',');
}

}  // namespace
}  // namespace couchsync::formats
