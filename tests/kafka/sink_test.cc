#include "tests/kafka/connector.h"
#include "tests/support/agent/agent.h"

namespace couchdb_agent::test {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pair;

class SinkTest : public ConnectorTest {
 protected:
  [[nodiscard]] bool AwaitCommitted(Connector& sink, int64_t records) {
    return sink.Await([&] { return Committed() == records; });
  }

  static std::vector<KafkaRecord> Numbered(int count) {
    std::vector<KafkaRecord> records;
    records.reserve(count);
    for (int i = 0; i < count; ++i) {
      records.push_back({std::to_string(i), Json{{"id", i}}.dump()});
    }
    return records;
  }
};

TEST_F(SinkTest, WritesDocumentsAndEventsAndDeletesByEachKindOfKey) {
  db_.Put("4", {{"mine", true}});
  db_.PutConflict("4", {{"theirs", true}}, '0');
  const std::vector<KafkaRecord> records{
      {{}, R"({"op":"c","after":{"id":0},"source":{"table":"t"}})"},
      {{}, R"({"op":"t","source":{"table":"t"}})"},
      {"1", R"({"id":1})"},
      {"2", R"({"id":2})"},
      {"x", R"({"id":"x"})"},
      {"1", {}},
      {R"({"id":2})", {}},
      {R"("x")", {}},
      {{}, R"({"op":"c","after":{"id":3,"n":1},"source":{"table":"t"}})"},
      {{}, R"({"op":"u","before":null,"after":{"id":3,"n":2},"source":{"table":"t"}})"},
      {{}, R"({"op":"c","after":{"id":5},"source":{"table":"t"}})"},
      {{}, R"({"op":"d","before":{"id":5},"after":null,"source":{"table":"t"}})"}};
  kafka_.Produce(topic_, {{{}, R"({"id":4,"n":12345678901234567890})"}});
  Connector sink = StartSink();
  ASSERT_TRUE(AwaitCommitted(sink, 1));
  EXPECT_FALSE(db_.Get("4").contains("_conflicts")) << "latest-wins is the default";
  EXPECT_EQ(db_.Body("4").dump(), R"({"id":4,"n":12345678901234567890})");

  kafka_.Produce(topic_, records);
  ASSERT_TRUE(AwaitCommitted(sink, 1 + std::ssize(records)));
  EXPECT_THAT(db_.All(), ElementsAre(Pair("3", Json{{"id", 3}, {"n", 2}})));
  EXPECT_EQ(sink.Stop(), 0);
}

TEST_F(SinkTest, WritesThroughAnAgentWithTheChosenMerger) {
  db_.Put("a", {{"id", "a"}, {"v", 5}});
  db_.Put("b", {{"id", "b"}, {"v", 5}});
  kafka_.Produce(topic_, {{{}, R"({"id":"a","v":4})"}, {{}, R"({"id":"b","v":6})"}});
  const Agent agent;
  Connector sink =
      StartSink("merger=newest-by-field\nmerger-argument=v", {"--agent", agent.address()});
  ASSERT_TRUE(AwaitCommitted(sink, 2));
  EXPECT_EQ(db_.Body("a")["v"], 5);
  EXPECT_EQ(db_.Body("b")["v"], 6);
  EXPECT_THAT(sink.Get("/metrics").body, Not(HasSubstr("couchdb_agent_")));
}

TEST_F(SinkTest, LoadsAMergerLibraryAndShowsTheEmbeddedAgentsSeries) {
  db_.Put("a", {{"id", "a"}, {"v", "locked"}});
  db_.Put("b", {{"id", "b"}, {"v", "open"}});
  kafka_.Produce(topic_, {{{}, R"({"id":"a","v":1})"}, {{}, R"({"id":"b","v":2})"}});
  Connector sink = StartSink("merger-library=" EXAMPLE_MERGER "\nmerger-argument=locked");
  ASSERT_TRUE(AwaitCommitted(sink, 2));
  EXPECT_EQ(db_.Body("a")["v"], "locked");
  EXPECT_EQ(db_.Body("b")["v"], 2);
  EXPECT_THAT(sink.Get("/metrics").body, AllOf(HasSubstr("\ncouchdb_agent_documents_total{"),
                                               HasSubstr("\ncouchsync_kafka_errors_total ")));
}

TEST_F(SinkTest, RefusesAMergerLibraryThatItCannotUse) {
  const auto complaint = [&](const std::string& keys, const std::vector<std::string>& flags) {
    const ProcessResult result = StartSink(keys, flags).process().Wait();
    EXPECT_EQ(result.exit_code, 2) << result;
    return result.err;
  };
  const std::string library = "merger-library=" EXAMPLE_MERGER;
  const Agent agent;
  EXPECT_THAT(complaint(library, {"--agent", agent.address()}), HasSubstr("with --agent"));
  EXPECT_THAT(complaint(library + "\nmerger=latest-wins", {}), HasSubstr("both set"));
  EXPECT_THAT(complaint("merger-library=absent.so", {}), HasSubstr("./absent.so"));
}

TEST_F(SinkTest, TheMergerNoneLeavesConflictingRevisionsAlone) {
  db_.PutConflict("a", {{"v", 1}}, '1');
  db_.PutConflict("a", {{"v", 2}}, '2');
  kafka_.Produce(topic_, {{{}, R"({"id":"a","v":3})"}});
  Connector sink = StartSink("merger=none");
  ASSERT_TRUE(AwaitCommitted(sink, 1));
  EXPECT_EQ(db_.Body("a")["v"], 3);
  EXPECT_EQ(db_.Get("a")["_conflicts"].size(), 1);
}

TEST_F(SinkTest, CommitsOnlyWhatCouchDbStoredAndKeepsItsPlaceWhileItWaits) {
  const Gate gate;
  proxy_.Inject("_bulk_docs", Fault::Hold(gate), FaultProxy::kAlways);
  kafka_.Produce(topic_, Numbered(50));
  // A truncate stops the sink from taking records, as a full window does.
  kafka_.Produce(topic_, {{{}, R"({"op":"t","source":{"table":"t"}})"}, {{}, R"({"id":"last"})"}});
  Connector sink = StartSink(kafka_.is_mock() ? "kafka.max.poll.interval.ms=3000" : "");
  ASSERT_TRUE(gate.WaitForArrivals());
  EXPECT_TRUE(sink.AwaitMetric(
      fmt::format(R"(couchsync_kafka_sink_lag_records{{partition="0",topic="{}"}} 52)", topic_)));
  EXPECT_FALSE(WaitUntil([&] { return Committed() > 0; }, Duration(4000)));
  EXPECT_TRUE(sink.Get("/healthz").ok());
  EXPECT_TRUE(sink.Get("/readyz").ok());

  if (kafka_.is_mock()) {
    kafka_.Inject(Kafka::Api::kOffsetCommit, RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS, 2);
    kafka_.Inject(Kafka::Api::kFetch, RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION, 2);
  }
  gate.Open();
  ASSERT_TRUE(AwaitCommitted(sink, 52));
  EXPECT_THAT(db_.Ids(), ElementsAre("last"));
  EXPECT_TRUE(sink.AwaitMetric("couchsync_kafka_sink_rebalances_total 1"));
}

TEST_F(SinkTest, StopsAtARefusedRecordAndCommitsUpToIt) {
  kafka_.Produce(topic_,
                 {{{}, R"({"id":"a"})"}, {{}, R"({"id":"_private"})"}, {{}, R"({"id":"b"})"}});
  const ProcessResult result = StartSink().process().Wait();
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, AllOf(HasSubstr("offset 1 of " + topic_), HasSubstr("deadletterqueue"),
                                HasSubstr("id field"), Not(HasSubstr("private"))));
  EXPECT_EQ(Committed(), 1);
}

TEST_F(SinkTest, SendsRefusedRecordsToTheDeadLetterTopicAndGoesOn) {
  topic_ = kafka_.CreateTopic(2);
  const std::string letters = kafka_.CreateTopic();
  db_.SetValidator("function(doc) { if (doc.bad) throw({forbidden: 'no bad ones'}); }");
  kafka_.Produce(topic_, {{"k", R"({"ID":"miscased"})"},
                          {"k", R"({"id":"a"})"},
                          {"k", "{broken"},
                          {"k", R"({"id":"b","bad":true})"},
                          {"k", R"({"op":"t","source":{"table":"t"}})"},
                          {"k", R"({"id":"c"})"}});
  Connector sink = StartSink("errors.deadletterqueue.topic.name=" + letters);
  ASSERT_TRUE(AwaitCommitted(sink, 6));
  EXPECT_THAT(db_.All(), ElementsAre(::testing::Key("a"), ::testing::Key("c")));
  const std::vector<KafkaRecord> dead = kafka_.Read(letters);
  ASSERT_EQ(dead.size(), 4);
  EXPECT_EQ(dead[1].key, "k");
  EXPECT_EQ(dead[1].value, "{broken");
  EXPECT_THAT(
      dead[2].headers,
      AllOf(Contains(Pair("__connect.errors.offset", "3")),
            Contains(Pair("__connect.errors.exception.message", HasSubstr("no bad ones")))));
  EXPECT_TRUE(sink.AwaitMetric(fmt::format(R"(outcome="dead_lettered",topic="{}"}} 4)", topic_)));
  EXPECT_THAT(sink.process().Err(), Not(HasSubstr("no bad ones")));
  if (!kafka_.is_mock()) return;

  const Gate gate;
  proxy_.Inject("_bulk_docs", Fault::Hold(gate));
  kafka_.Produce(topic_, {{"k", R"({"id":"d","bad":true})"}});
  kafka_.Inject(Kafka::Api::kProduce, RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED);
  gate.Open();
  EXPECT_EQ(sink.process().Wait().exit_code, 1);
  EXPECT_EQ(Committed(), 6) << "a dead letter that Kafka refused is not passed over";
}

TEST_F(SinkTest, RefusesATruncateThatMayEmptyOtherTables) {
  const std::string letters = kafka_.CreateTopic();
  const std::string more = "errors.deadletterqueue.topic.name=" + letters;
  const auto event = [](const char* op, int id, const std::string& table) {
    return KafkaRecord{
        {}, Json{{"op", op}, {"after", {{"id", id}}}, {"source", {{"table", table}}}}.dump()};
  };
  kafka_.Produce(topic_, {event("c", 1, "a"), event("c", 2, "b"), event("t", 0, "a")});
  Connector first = StartSink(more);
  ASSERT_TRUE(AwaitCommitted(first, 3));
  EXPECT_THAT(first.process().Err(), HasSubstr("carries several"));
  EXPECT_EQ(first.Stop(), 0);

  kafka_.Produce(topic_, {event("t", 0, topic_ + "-other")});
  Connector second = StartSink(more);
  ASSERT_TRUE(AwaitCommitted(second, 4));
  EXPECT_THAT(second.process().Err(), HasSubstr("may be of others"));
  EXPECT_THAT(db_.Ids(), ElementsAre("1", "2"));
}

TEST_F(SinkTest, ReadsADeleteAgainWhoseTombstoneComesAfterARestart) {
  // The message key is a primary key that is not the id field.
  kafka_.Produce(topic_, {{"1", R"({"op":"c","after":{"id":"7"}})"},
                          {"7", R"({"op":"c","after":{"id":"x"}})"},
                          {"7", R"({"op":"d","before":{"id":"x"}})"}});
  Connector first = StartSink();
  ASSERT_TRUE(AwaitCommitted(first, 2));
  EXPECT_EQ(first.Stop(), 0);
  EXPECT_EQ(Committed(), 2);

  kafka_.Produce(topic_, {{"7", {}}});
  Connector second = StartSink();
  ASSERT_TRUE(AwaitCommitted(second, 4));
  EXPECT_THAT(db_.Ids(), ElementsAre("7"));
}

TEST_F(SinkTest, DrainsBeforeItGivesUpAPartition) {
  if (!kafka_.is_mock()) GTEST_SKIP() << "It injects an error";
  const Gate gate;
  proxy_.Inject("_bulk_docs", Fault::Hold(gate));
  kafka_.Produce(topic_, Numbered(10));
  Connector sink = StartSink("kafka.partition.assignment.strategy=range");
  ASSERT_TRUE(gate.WaitForArrivals());
  kafka_.Inject(Kafka::Api::kHeartbeat, RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS);
  EXPECT_FALSE(WaitUntil([&] { return sink.process().Err().find("Gave up") != std::string::npos; },
                         Duration(1000)));
  gate.Open();
  ASSERT_TRUE(sink.AwaitLog("Gave up 1 partitions\n"));
  ASSERT_TRUE(AwaitCommitted(sink, 10));
  EXPECT_EQ(db_.Ids().size(), 10);
}

TEST_F(SinkTest, StopsWritingWhatItHeldOnceItIsEvicted) {
  if (!kafka_.is_mock()) GTEST_SKIP() << "It injects an error";
  const Gate gate;
  proxy_.Inject("_bulk_get", Fault::Hold(gate));
  proxy_.Inject("_revs_diff", Fault::Hold(gate));
  kafka_.Produce(topic_, Numbered(10));
  Connector sink = StartSink();
  ASSERT_TRUE(gate.WaitForArrivals());
  // It cannot fetch the records again, so any write would be of those that it held.
  kafka_.Inject(Kafka::Api::kFetch, RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION, 100'000);
  kafka_.Inject(Kafka::Api::kHeartbeat, RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID);
  ASSERT_TRUE(sink.AwaitLog("dropped the records"));
  gate.Open();
  EXPECT_FALSE(WaitUntil([&] { return proxy_.Count("_bulk_docs") > 0; }, Duration(1000)));
  kafka_.Heal(Kafka::Api::kFetch);
  ASSERT_TRUE(AwaitCommitted(sink, 10));
  EXPECT_EQ(db_.Ids().size(), 10);
}

TEST_F(SinkTest, StopsCleanlyWhileTheBrokerIsDown) {
  if (!kafka_.is_mock()) GTEST_SKIP() << "It takes the broker down";
  const Gate gate;
  proxy_.Inject("_bulk_docs", Fault::Hold(gate));
  kafka_.Produce(topic_, Numbered(10));
  // The library would wait a whole session for the broker, and longer than this test does.
  Connector sink = StartSink("kafka.session.timeout.ms=280000");
  ASSERT_TRUE(gate.WaitForArrivals());
  kafka_.SetReachable(false);
  gate.Open();
  EXPECT_EQ(sink.Stop(), 0);
  EXPECT_EQ(db_.Ids().size(), 10);
}

TEST_F(SinkTest, RefusesWrongPropertiesByNameAndKeepsSecretsOutOfItsMessages) {
  const auto complaint = [&](const std::string& more) {
    const ProcessResult result = StartSink("kafka.sasl.password=hush\n" + more).process().Wait();
    EXPECT_EQ(result.exit_code, 2) << result;
    EXPECT_THAT(result.err, Not(HasSubstr("hush")));
    return result.err;
  };
  EXPECT_THAT(complaint("kafka.sesion.timeout.ms=1"), HasSubstr("sesion.timeout.ms"));
  EXPECT_THAT(complaint("kafka.enable.auto.offset.store=true"), HasSubstr("could be lost"));
  EXPECT_THAT(complaint("merger=com.example.Mine"), HasSubstr("com.example.Mine"));
  EXPECT_THAT(complaint("max-conflicting-docs-fetch-retries=-1"), HasSubstr("conflictRetries"));
}

}  // namespace
}  // namespace couchdb_agent::test
