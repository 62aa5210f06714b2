#include "client/formats/message_decoder.h"

#include "tests/formats/events.h"
#include "tests/formats/reading.h"

namespace couchsync::formats {
namespace {

constexpr std::nullopt_t kNone = std::nullopt;

std::string Decoded(MessageDecoder& decoder, std::optional<std::string_view> key,
                    std::optional<std::string_view> value) {
  Record record;
  return decoder.Decode(key, value, record) ? Describe(record) : "nothing";
}

TEST(Messages, TheKeyStandsInForAMissingId) {
  MessageDecoder decoder({});
  EXPECT_EQ(Decoded(decoder, "k", R"({"_id":"a","_rev":"1-f","n":1})"), R"(put a {"n":1})");
  EXPECT_EQ(Decoded(decoder, "k", R"({"n":1})"), R"(put k {"n":1})");
  EXPECT_EQ(Decoded(decoder, R"("k")", "{}"), "put k {}");
  EXPECT_EQ(Decoded(decoder, R"({"schema":{"type":"int32"},"payload":7})", "{}"), "put 7 {}");
  EXPECT_EQ(Decoded(decoder, R"({"no":7})", R"({"no":7})"), R"(put 7 {"no":7})");
  EXPECT_THAT(Decoded(decoder, kNone, R"({"n":1})"), Refused(0, "missing"));
}

TEST(Messages, ATombstoneDeletesWhatItsKeyNames) {
  MessageDecoder decoder(ById());
  EXPECT_EQ(Decoded(decoder, "7", R"({"id":7})"), R"(put 7 {"id":7})");
  EXPECT_EQ(Decoded(decoder, "7", kNone), "delete 7");
  EXPECT_EQ(Decoded(decoder, R"({"id":7})", "null"), "delete 7");
  EXPECT_THAT(Decoded(decoder, kNone, kNone), Refused(0, "no key"));
  EXPECT_THAT(Decoded(decoder, std::string_view("\0\0\0\7", 4), kNone), Refused(0, "not text"));
}

TEST(Messages, AnEventAndItsTombstoneGiveOneId) {
  const std::string columns = R"({"field":"day","name":"io.debezium.time.Date"})";
  const std::string key = WithSchema(columns, R"({"no":7,"day":1})");
  const auto event = [&](std::string_view op, std::string_view after) {
    return WithSchema(EnvelopeFields(columns), Envelope(op, "null", after));
  };
  MessageDecoder decoder({});
  EXPECT_EQ(Decoded(decoder, key, kNone), "delete 7::1970-01-02");
  EXPECT_EQ(Decoded(decoder, key, event("c", R"({"day":1,"no":7})")),
            R"(put 7::1970-01-02 {"day":"1970-01-02","no":7})");
  EXPECT_EQ(Decoded(decoder, key, event("d", "null")), "delete 7::1970-01-02");
  EXPECT_EQ(Decoded(decoder, kNone, event("t", "null")), "truncate users");
  EXPECT_EQ(Decoded(decoder, R"({"serverName":"a"})", R"({"ts_ms":1})"), "nothing");
}

TEST(Messages, DebeziumsTombstoneNeedNotHoldTheChosenKey) {
  MessageDecoder decoder({.keys = {"email"}});
  const std::string key = R"({"id":1})";
  EXPECT_EQ(Decoded(decoder, key, Envelope("d", R"({"id":1,"email":"a"})", "null")), "delete a");
  EXPECT_EQ(Decoded(decoder, key, kNone), "nothing");
}

TEST(Messages, ConnectsEnvelopeIsOpened) {
  MessageDecoder decoder({.format = Format::kJson, .keys = {"id"}});
  EXPECT_EQ(Decoded(decoder, kNone, WithSchema("", R"({"id":1})")), R"(put 1 {"id":1})");
  EXPECT_EQ(Decoded(decoder, kNone,
                    WithSchema(R"({"field":"d","name":"org.apache.kafka.connect.data.Date"})",
                               R"({"id":1,"d":1})")),
            R"(put 1 {"id":1,"d":"1970-01-02"})");
}

TEST(Messages, WhatIsNoDocumentIsRefused) {
  MessageDecoder decoder({.format = Format::kJson});
  EXPECT_THAT(Decoded(decoder, "k", ""), Refused(0, "not valid JSON"));
  EXPECT_THAT(Decoded(decoder, "k", "[1]"), Refused(0, "not a JSON object"));
  EXPECT_THAT(Decoded(decoder, "k", std::string_view("\0\0\0\0\1", 5)), Refused(0, "registry"));
  EXPECT_THAT(Decoded(decoder, "k", Envelope("c", "null", "{}")), Refused(0, "Debezium"));
}

}  // namespace
}  // namespace couchsync::formats
