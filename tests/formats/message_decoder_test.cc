#include "client/formats/message_decoder.h"

#include "tests/formats/events.h"
#include "tests/formats/reading.h"

namespace couchsync::formats {
namespace {

constexpr std::nullopt_t kNone = std::nullopt;

// A decoder that reads one partition.
struct Partition {
  explicit Partition(Options options) : decoder(std::move(options)) {}
  MessageDecoder decoder;
  PartitionHistory history;
};

std::string Decoded(Partition& partition, std::optional<std::string_view> key,
                    std::optional<std::string_view> value) {
  Record record;
  return partition.decoder.Decode(key, value, partition.history, record) ? Describe(record)
                                                                         : "nothing";
}

TEST(Messages, TheKeyStandsInForAMissingId) {
  Partition topic({});
  EXPECT_EQ(Decoded(topic, "k", R"({"_id":"a","_rev":"1-f","n":1})"), R"(put a {"n":1})");
  EXPECT_EQ(Decoded(topic, "k", R"({"n":1})"), R"(put k {"n":1})");
  EXPECT_EQ(Decoded(topic, R"("k")", "{}"), "put k {}");
  EXPECT_EQ(Decoded(topic, R"({"schema":{"type":"int32"},"payload":7})", "{}"), "put 7 {}");
  EXPECT_THAT(Decoded(topic, kNone, R"({"n":1})"), Refused(0, "missing"));
}

TEST(Messages, ATombstoneDeletesWhatItsKeyNames) {
  Partition topic(ById());
  EXPECT_EQ(Decoded(topic, "7", R"({"id":7})"), R"(put 7 {"id":7})");
  EXPECT_EQ(Decoded(topic, "7", kNone), "delete 7");
  EXPECT_EQ(Decoded(topic, R"({"id":7})", "null"), "delete 7");
  EXPECT_THAT(Decoded(topic, kNone, kNone), Refused(0, "no key"));
  EXPECT_THAT(Decoded(topic, std::string_view("\0\0\0\7", 4), kNone), Refused(0, "not text"));
}

TEST(Messages, AnEventAndItsTombstoneGiveOneId) {
  const std::string columns = R"({"field":"day","name":"io.debezium.time.Date"})";
  const std::string key = WithSchema(columns, R"({"no":7,"day":1})");
  const auto event = [&](std::string_view op, std::string_view after) {
    return WithSchema(EnvelopeFields(columns), Envelope(op, "null", after));
  };
  Partition topic({.keys = {"no", "day"}});
  EXPECT_EQ(Decoded(topic, key, kNone), "delete 7::1970-01-02");
  EXPECT_EQ(Decoded(topic, key, event("c", R"({"day":1,"no":7})")),
            R"(put 7::1970-01-02 {"day":"1970-01-02","no":7})");
  EXPECT_EQ(Decoded(topic, key, event("d", "null")), "delete 7::1970-01-02");
  EXPECT_EQ(Decoded(topic, kNone, event("t", "null")), "truncate users");
  EXPECT_EQ(Decoded(topic, R"({"serverName":"a"})", R"({"ts_ms":1})"), "nothing");
}

TEST(Messages, AKeyThatNamesTheIdFieldGivesItToAValueThatLacksIt) {
  Partition topic(ById());
  const std::string key = R"({"id":7,"__dbz__physicalTableIdentifier":"a.b"})";
  EXPECT_EQ(Decoded(topic, key, R"({"n":1})"), R"(put 7 {"id":7,"n":1})");
  const std::string flattened = R"({"id":null,"n":null,"__deleted":"true"})";
  EXPECT_EQ(Decoded(topic, key, flattened), "delete 7");
  EXPECT_THAT(Decoded(topic, "7", flattened), Refused(0, "empty or null"));
  EXPECT_THAT(Decoded(topic, "7", R"({"n":1})"), Refused(0, "missing"));
}

TEST(Messages, ATombstoneIsSkippedOnlyRightAfterItsDeleteEvent) {
  Partition topic({.keys = {"email"}});
  const std::string event = Envelope("d", R"({"id":1,"email":"a"})", "null");
  for (const std::string_view key : {R"({"id":1})", "1"}) {
    EXPECT_EQ(Decoded(topic, key, event), "delete a");
    EXPECT_TRUE(topic.history.awaits_tombstone);
    EXPECT_EQ(Decoded(topic, key, kNone), "nothing");
    EXPECT_FALSE(topic.history.awaits_tombstone);
  }
  EXPECT_EQ(Decoded(topic, R"({"id":1})", event), "delete a");
  EXPECT_THAT(Decoded(topic, R"({"id":2})", kNone), Refused(0, "missing"));
  EXPECT_EQ(Decoded(topic, R"({"email":"a"})", event), "delete a");
  EXPECT_FALSE(topic.history.awaits_tombstone) << "alone, it would delete the same";
}

TEST(Messages, ATombstoneAfterAGapDeletesUnlessItCanOnlyBeAnEcho) {
  Partition topic(ById());
  const std::string event = Envelope("d", R"({"id":7})", "null");
  for (const auto& [key, effect] : {std::pair("7", "delete 7"), std::pair("other", "nothing")}) {
    EXPECT_EQ(Decoded(topic, key, event), "delete 7");
    topic.history.OnGap();
    EXPECT_EQ(Decoded(topic, key, kNone), effect);
  }
}

TEST(Messages, TheTombstoneOfATableWithNoKeyIsSkippedAlsoAfterARestart) {
  Partition topic(ById());
  EXPECT_EQ(Decoded(topic, kNone, kNone), "nothing");
  EXPECT_EQ(Decoded(topic, kNone, Envelope("d", R"({"id":1})", "null")), "delete 1");
  EXPECT_EQ(Decoded(topic, kNone, kNone), "nothing");
}

TEST(Messages, APlaceholderInARecordWithNoOtherMarkLeavesTheStoredValue) {
  Partition topic(ById());
  EXPECT_EQ(Decoded(topic, "1", R"({"id":1,"bio":"__debezium_unavailable_value"})"),
            R"(patch 1 {"id":1})");
}

TEST(Messages, ConnectsEnvelopeIsOpened) {
  Partition topic({.format = Format::kJson, .keys = {"id"}});
  EXPECT_EQ(Decoded(topic, kNone, WithSchema("", R"({"id":1})")), R"(put 1 {"id":1})");
  EXPECT_EQ(Decoded(topic, kNone,
                    WithSchema(R"({"field":"d","name":"org.apache.kafka.connect.data.Date"})",
                               R"({"id":1,"d":1})")),
            R"(put 1 {"id":1,"d":"1970-01-02"})");
}

TEST(Messages, WhatIsNoDocumentIsRefused) {
  Partition topic({.format = Format::kJson});
  EXPECT_THAT(Decoded(topic, "k", ""), Refused(0, "not valid JSON"));
  EXPECT_THAT(Decoded(topic, "k", "[1]"), Refused(0, "not a JSON object"));
  EXPECT_THAT(Decoded(topic, "k", std::string_view("\0\0\0\0\1", 5)), Refused(0, "registry"));
  EXPECT_THAT(Decoded(topic, "k", Envelope("c", "null", "{}")), Refused(0, "Debezium"));
}

}  // namespace
}  // namespace couchsync::formats
