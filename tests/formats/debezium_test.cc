#include "client/formats/text.h"
#include "tests/formats/events.h"
#include "tests/formats/reading.h"

namespace couchsync::formats {
namespace {

std::string Create(std::string_view row) { return Envelope("c", "null", row); }

Options AsDebezium(const std::vector<std::string>& types = {}) {
  Options options = ById(types);
  options.format = Format::kDebezium;
  return options;
}

// The JSON that is stored for a column with this schema and value.
std::string Stored(std::string_view schema, std::string_view value,
                   const std::vector<std::string>& types = {}) {
  std::string event = Create(fmt::format(R"({{"id":1,"v":{}}})", value));
  if (!schema.empty()) {
    event = WithSchema(EnvelopeFields(fmt::format(R"({{"field":"v",{}}})", schema)), event);
  }
  // The second event is decoded with the remembered schema.
  const Lines lines = ReadAsFile(event + event, AsDebezium(types)).Described();
  std::string_view json = lines.at(0);
  if (!ConsumePrefix(json, R"(put 1 {"id":1,"v":)")) return lines[0];
  EXPECT_EQ(lines.at(1), lines[0]);
  return std::string(json.substr(0, json.size() - 1));
}

std::string Logical(std::string_view name) { return fmt::format(R"("name":"{}")", name); }
std::string TimeType(std::string_view name) {
  return Logical("io.debezium.time." + std::string(name));
}
std::string Decimal(int scale) {
  return fmt::format(R"("type":"bytes",{},"parameters":{{"scale":"{}"}})",
                     Logical("org.apache.kafka.connect.data.Decimal"), scale);
}

TEST(DebeziumTypes, Decimals) {
  EXPECT_EQ(Stored(Decimal(4), R"("EtaH")"), R"("123.4567")");
  EXPECT_EQ(Stored(Decimal(0), R"("AP//////////")"), R"("18446744073709551615")");
  EXPECT_EQ(Stored(Decimal(3), R"("/w==")"), R"("-0.001")");
  EXPECT_EQ(Stored(Decimal(0), R"("gAA=")"), R"("-32768")");
  EXPECT_EQ(Stored(Decimal(2), R"("AA==")"), R"("0.00")");
  EXPECT_EQ(Stored(Decimal(-2), R"("DA==")"), R"("1200")");
  EXPECT_EQ(Stored(Decimal(2), "12345678901234567890.10"), R"("12345678901234567890.10")");
  EXPECT_EQ(Stored(Decimal(2), "null"), "null");
  EXPECT_EQ(
      Stored(Logical("io.debezium.data.VariableScaleDecimal"), R"({"scale":2,"value":"EtaH"})"),
      R"("12345.67")");
  EXPECT_THAT(Stored(Decimal(2), R"("1.5!")"), Refused(1, R"(column "v": "1.5!" is not base64)"));
}

TEST(DebeziumTypes, DatesAndTimes) {
  for (const auto& [name, value, json] : std::vector<std::array<std::string, 3>>{
           {"Date", "-1", "1969-12-31"},
           {"Date", "-2147472692", "infinity"},
           {"Date", "-2147472691", "-infinity"},
           {"Time", "1500", "00:00:01.500"},
           {"MicroTime", "86399999999", "23:59:59.999999"},
           {"NanoTime", "1", "00:00:00.000000001"},
           {"MicroTime", "86400000000", "24:00:00"},
           {"MicroTime", "-3020399500000", "-838:59:59.500"},
           {"Timestamp", "-1", "1969-12-31T23:59:59.999"},
           {"MicroTimestamp", "-6795364578871000", "1754-08-30T22:43:41.129"},
           {"NanoTimestamp", "1000000001", "1970-01-01T00:00:01.000000001"},
           {"MicroTimestamp", "9223372036825200000", "infinity"},
           {"Timestamp", "-9223372036832400000", "-infinity"},
           {"ZonedTimestamp", R"("2024-03-25T14:05:09.120000Z")", "2024-03-25T14:05:09.120Z"},
           {"ZonedTimestamp", R"("-infinity")", "-infinity"},
           {"ZonedTimestamp", R"("-0044-03-15T12:00:00Z")", "-0044-03-15T12:00:00Z"},
           {"ZonedTimestamp", R"("+12024-03-15T12:00:00Z")", "+12024-03-15T12:00:00Z"},
           {"ZonedTime", R"("14:05:09+02:00")", "14:05:09+02:00"},
           {"IsoDate", R"("2024-03-25Z")", "2024-03-25Z"},
           {"IsoTime", R"("14:05:09Z")", "14:05:09Z"},
           {"IsoTimestamp", R"("2024-03-25T14:05:09Z")", "2024-03-25T14:05:09Z"}}) {
    EXPECT_EQ(Stored(TimeType(name), value), '"' + json + '"') << name << ' ' << value;
  }
  EXPECT_EQ(Stored(Logical("org.apache.kafka.connect.data.Date"), "1"), R"("1970-01-02")");
  EXPECT_EQ(Stored(TimeType("Year"), "2024"), "2024");
}

TEST(DebeziumTypes, TextBytesAndFloats) {
  EXPECT_EQ(Stored(Logical("io.debezium.data.Json"), R"("{\"a\":1}")"), R"("{\"a\":1}")");
  EXPECT_EQ(Stored(Logical("io.debezium.data.EnumSet"), R"("a,b")"), R"("a,b")");
  EXPECT_EQ(Stored(R"("type":"bytes","name":"io.debezium.data.Bits")", R"("xwc=")"), R"("xwc=")");
  EXPECT_EQ(Stored(R"("type":"bytes")", R"("")"), R"("")");
  EXPECT_EQ(Stored(R"("type":"float")", "0.1"), "0.1");
  EXPECT_EQ(Stored(R"("type":"double")", R"("-Infinity")"), R"("-Infinity")");
  EXPECT_EQ(Stored(R"("type":"int64")", "9223372036854775807"), "9223372036854775807");
}

TEST(DebeziumTypes, NestedValuesAreDecodedToo) {
  const std::string date = TimeType("Date");
  EXPECT_EQ(Stored(fmt::format(R"("type":"array","items":{{{}}})", Decimal(4)), R"(["EtaH",null])"),
            R"(["123.4567",null])");
  EXPECT_EQ(Stored(fmt::format(R"("type":"struct","fields":[{{"field":"wkb","type":"bytes"}},)"
                               R"({{"field":"on",{}}}])",
                               date),
                   R"({"on":0,"wkb":"AQE=","srid":null})"),
            R"({"on":"1970-01-01","wkb":"AQE=","srid":null})");
  const std::string map = fmt::format(R"("type":"map","keys":{{}},"values":{{{}}})", date);
  EXPECT_EQ(Stored(map, R"({"a":1})"), R"({"a":"1970-01-02"})");
  EXPECT_EQ(Stored(map, "[[7,1]]"), R"([[7,"1970-01-02"]])");
}

TEST(DebeziumTypes, WithoutASchemaValuesPassUnlessDeclared) {
  EXPECT_EQ(Stored("", R"({"a":[1.10,"EtaH"]})"), R"({"a":[1.10,"EtaH"]})");
  EXPECT_EQ(Stored("", R"("EtaH")", {"v=base64-decimal(4)"}), R"("123.4567")");
  EXPECT_EQ(Stored("", R"({"scale":4,"value":"EtaH"})", {"v=number"}), "123.4567");
  EXPECT_EQ(Stored("", "19807", {"v=date"}), R"("2024-03-25")");
  EXPECT_EQ(Stored("", "1000001", {"v=timestamp-us"}), R"("1970-01-01T00:00:01.000001")");
}

TEST(DebeziumTypes, ADeclarationShapesWhatTheSchemaDecodes) {
  EXPECT_EQ(Stored(Decimal(4), R"("EtaH")", {"v=number"}), "123.4567");
  EXPECT_EQ(Stored(Decimal(0), R"("EtaH")", {"v=integer"}), "1234567");
  EXPECT_EQ(Stored(Logical("io.debezium.data.VariableScaleDecimal"),
                   R"({"scale":2,"value":"EtaH"})", {"v=text"}),
            R"("12345.67")");
  EXPECT_EQ(Stored(TimeType("Date"), "19807", {"v=text"}), R"("2024-03-25")");
  EXPECT_EQ(Stored(TimeType("Date"), "19807", {"v=integer"}), "19807");
  EXPECT_EQ(Stored(TimeType("Date"), "1", {"v=datetime:epoch_millis"}), "86400000");
  EXPECT_THAT(Stored(TimeType("Date"), "19807", {"v=datetime"}), StartsWith("\"2024-03-25T00:00"));
  EXPECT_EQ(Stored(TimeType("Time"), "1500", {"v=text"}), R"("00:00:01.500")");
  EXPECT_EQ(Stored(TimeType("Timestamp"), "86400000", {"v=date"}), R"("1970-01-02")");
  EXPECT_THAT(Stored(TimeType("Timestamp"), "1", {"v=date"}), Refused(1, "time of day"));
  EXPECT_THAT(Stored(fmt::format(R"("type":"array","items":{{{}}})", Decimal(4)), R"(["EtaH"])",
                     {"v=json"}),
              Refused(1, "--type"));
  EXPECT_EQ(Stored(TimeType("MicroTimestamp"), "5000000", {"v=datetime:epoch_millis"}), "5000");
  EXPECT_EQ(Stored(Logical("io.debezium.data.Json"), R"("{\"a\":1}")", {"v=json"}), R"({"a":1})");
}

TEST(Debezium, AnUnavailableValueLeavesTheStoredOne) {
  std::string bytes;
  for (const char c : std::string_view("__debezium_unavailable_value")) {
    bytes += (bytes.empty() ? "[" : ",") + std::to_string(c);
  }
  for (const std::string& value : std::vector<std::string>{
           R"("__debezium_unavailable_value")", R"("X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==")",
           R"(["__debezium_unavailable_value"])", R"(["X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="])",
           R"({"__debezium_unavailable_value":"__debezium_unavailable_value"})",
           R"("{\"__debezium_unavailable_value\":\"__debezium_unavailable_value\"}")",
           R"(["b68a35a7-17ad-35b3-af2a-ae46edb4545a"])", bytes + "]"}) {
    EXPECT_THAT(Read(Envelope("u", "null", R"({"id":1,"n":2,"bio":)" + value + "}")),
                ElementsAre(R"(patch 1 {"id":1,"n":2})"));
    EXPECT_THAT(Read(R"({"id":1,"bio":"b"} {"id":1,"bio":)" + value + R"(,"n":2})"),
                ElementsAre(R"(put 1 {"id":1,"bio":"b"})", R"(patch 1 {"id":1,"n":2})"))
        << "a flattened record with no other mark";
  }
  EXPECT_EQ(Stored("", R"(["__debezium_unavailable_value",1])"),
            R"(["__debezium_unavailable_value",1])");
}

TEST(Debezium, APlaceholderIsDataInCouchDbsDocumentsAndOnRequest) {
  const std::string row = R"({"id":1,"bio":"__debezium_unavailable_value"})";
  EXPECT_THAT(Read(R"({"_rev":"1-a",)" + row.substr(1)), ElementsAre("put 1 " + row));
  EXPECT_THAT(Read(row, {.keys = {"id"}, .verbatim = true}), ElementsAre("put 1 " + row));
}

TEST(Debezium, ATombstoneIsNoError) {
  EXPECT_THAT(Read(Envelope("d", R"({"id":1})", "null") + "null\n" + Create(R"({"id":2})")),
              ElementsAre("delete 1", R"(put 2 {"id":2})"));
}

TEST(Debezium, ATruncateKeepsItsPlace) {
  EXPECT_THAT(Read(Create(R"({"id":1})") + R"({"source":{"table":"users"},"op":"t"})" + "\n" +
                   Create(R"({"id":2})")),
              ElementsAre(R"(put 1 {"id":1})", "truncate users", R"(put 2 {"id":2})"));
}

TEST(Debezium, WhatIsNoRowIsPassedOver) {
  for (const std::string_view note :
       {"null", R"({"schema":null,"payload":null})", R"({"ts_ms":1})",
        R"({"schema":{"type":"struct"},"payload":{"ts_ms":1}})",
        R"({"status":"BEGIN","id":"5:1","event_count":null,"data_collections":null})",
        R"({"source":{},"databaseName":"shop","ddl":"DROP TABLE t","tableChanges":[]})",
        R"({"op":"m","source":{},"message":{"prefix":"p","content":"AA=="}})"}) {
    for (const Options& options : {ById(), AsDebezium()}) {
      EXPECT_THAT(Read(fmt::format("{0}\n{1}{0}\n", note, Create(R"({"id":1})")), options),
                  ElementsAre(R"(put 1 {"id":1})"))
          << note;
    }
  }
}

TEST(Debezium, AnUpdateThatChangesTheKeyReplacesTheOldDocument) {
  Options options{.keys = {"a", "b"}};
  const std::string after = R"({"a":1,"b":3,"v":"x"})";
  EXPECT_THAT(
      Read(Envelope("u", R"({"a":1,"b":2,"v":null})", after) + Envelope("u", R"({"b":2})", after) +
               Envelope("u", after, after) + Envelope("u", R"({"v":"y"})", after),
           options),
      ElementsAre("put 1::3 " + after + " replacing 1::2", "put 1::3 " + after + " replacing 1::2",
                  "put 1::3 " + after, "put 1::3 " + after));
}

TEST(Debezium, AKeyChangeTakesAnUnavailableValueFromBefore) {
  const std::string after = R"({"id":2,"bio":"__debezium_unavailable_value"})";
  EXPECT_THAT(
      Read(Envelope("u", R"({"id":1,"bio":"long"})", after) + Envelope("u", R"({"id":1})", after)),
      ElementsAre(R"(put 2 {"id":2,"bio":"long"} replacing 1)", StartsWith("agent refuses")));
}

TEST(Debezium, FlattenedRecordsLoseTheirMarks) {
  EXPECT_THAT(Read(R"({"id":1,"__op":"c","__table":"t","__source_ts_ms":5,"__deleted":"false"}
                      {"id":2,"__deleted":"true"} {"id":3,"__deleted":true} {"id":4,"__op":"d"})"),
              ElementsAre(R"(put 1 {"id":1})", "delete 2", "delete 3", "delete 4"));
  EXPECT_THAT(
      Read(WithSchema(R"({"field":"d","name":"io.debezium.time.Date"})", R"({"id":1,"d":1})")),
      ElementsAre(R"(put 1 {"id":1,"d":"1970-01-02"})"));
}

TEST(Debezium, ColumnsAndTablesMayChangeMidway) {
  const auto typed = [](std::string_view type) {
    return WithSchema(EnvelopeFields(R"({"field":"v",)" + TimeType(type) + "}"),
                      Create(R"({"id":1,"v":1})"));
  };
  const std::string text = typed("Date") + typed("Time") + typed("Date") +
                           Envelope("r", "null", R"({"no":7,"id":1})", R"("table":"orders")");
  const Reading reading = ReadAsFile(text, {.keys = {"id", "orders.no"}});
  EXPECT_THAT(reading.Described(),
              ElementsAre(HasSubstr("1970-01-02"), HasSubstr("00:00:00.001"),
                          HasSubstr("1970-01-02"), R"(put 7 {"no":7,"id":1})"));
  EXPECT_EQ(reading.records.at(0).table, reading.records.at(2).table);
  EXPECT_EQ(reading.records.at(0).table->name, "users");
  EXPECT_EQ(reading.records.at(3).table->name, "orders");
  EXPECT_TRUE(reading.records.at(3).table->is_change_stream);
}

TEST(Debezium, TheSchemaMayFollowThePayload) {
  EXPECT_THAT(Read(R"({"payload":{"id":1,"d":1},"schema":{"fields":[)"
                   R"({"field":"d","name":"io.debezium.time.Date"}],"type":"struct"}})"),
              ElementsAre(R"(put 1 {"id":1,"d":"1970-01-02"})"));
}

TEST(Debezium, TwoTablesOfOneNameAreNotMixed) {
  const std::string text = Envelope("c", "null", R"({"id":1})", R"("schema":"shop","table":"t")") +
                           Envelope("t", "null", "null", R"("schema":"audit","table":"t")");
  EXPECT_THAT(Read(text), ElementsAre(StartsWith("put 1"), Refused(2, R"(now from "audit")")));
  EXPECT_THAT(Read(text, {.keys = {"id"}, .mix_tables = true}).back(), "truncate t");
}

TEST(Debezium, ReservedNamesNeedARename) {
  const std::string event = Create(R"({"id":1,"_bit1":true})");
  EXPECT_THAT(Read(event), ElementsAre(Refused(1, R"(--rename "_bit1=bit1")")));
  EXPECT_THAT(Read(event, {.keys = {"id"}, .renames = {{"_bit1", "bit1"}}}),
              ElementsAre(R"(put 1 {"id":1,"bit1":true})"));
}

TEST(Debezium, ADamagedEventIsRefusedAlone) {
  EXPECT_THAT(Read(Envelope("d", "null", "null") + Envelope("x", "null", "{}") + Create("{}") +
                   Create(R"("{\"id\":1}")") + "{\"id\":1}\n{\"op\":\n" + Create(R"({"id":1})")),
              ElementsAre(Refused(1, "no row in \"before\""), Refused(2, "op \"x\""),
                          Refused(3, "--key"), Refused(4, "MongoDB"), Refused(5, "not a Debezium"),
                          Refused(6, "not valid JSON"), StartsWith("put 1")));
}

TEST(Debezium, AnEnvelopeIsNeverStoredUnasked) {
  const std::string event = Create(R"({"id":1})");
  EXPECT_THAT(Read(event, {.format = Format::kJsonLines, .keys = {"ts_ms"}}),
              ElementsAre(Fails("--format debezium")));
  EXPECT_THAT(Read("{\"ts_ms\":2,\"a\":1}\n" + event, {.keys = {"ts_ms"}}),
              ElementsAre(StartsWith("put 2"), Refused(2, "Debezium event")));
  EXPECT_THAT(Read(event, {.keys = {"ts_ms"}, .verbatim = true}),
              ElementsAre(HasSubstr(R"("op":"c")")));
}

TEST(Debezium, OrdinaryRowsAreNotTakenForEvents) {
  for (const std::string_view row :
       {R"({"id":1,"op":"d","before":{"id":2},"after":null})",
        R"({"id":1,"schema":null,"payload":{"id":2}})", R"({"id":1,"status":"BEGIN"})"}) {
    EXPECT_THAT(Read(row), ElementsAre("put 1 " + std::string(row)));
  }
  EXPECT_THAT(Read(R"({"ts_ms":1})", {.keys = {"ts_ms"}}), ElementsAre(R"(put 1 {"ts_ms":1})"));
}

}  // namespace
}  // namespace couchsync::formats
