#include "tests/kafka/connector.h"

namespace couchdb_agent::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::Pair;
using ::testing::StartsWith;

auto HasKey(const std::string& key) { return Field(&KafkaRecord::key, key); }

class SourceTest : public ConnectorTest {
 protected:
  [[nodiscard]] bool AwaitSeries(Connector& source, std::string_view name, int value) {
    return source.AwaitMetric(
        fmt::format(R"(couchsync_kafka_source_{}{{database="{}",topic="{}"}} {})", name, db_.name(),
                    topic_, value));
  }

  [[nodiscard]] bool AwaitPublished(Connector& source, int changes) {
    return AwaitSeries(source, "records_total", changes);
  }
};

TEST_F(SourceTest, PublishesDocumentsWithHeadersAndATombstoneAfterADelete) {
  const std::string rev = db_.Put("a", {{"n", 1}});
  db_.Put("_design/d", {{"n", 1}});
  if (kafka_.is_mock()) {
    kafka_.Inject(Kafka::Api::kProduce, RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS, 2);
  }
  // The connection comes from the file alone.
  Connector source("kafka-source",
                   Common() + fmt::format("source-topics-to-databases-mapping={}/{}\n"
                                          "checkpoint-topic={}\nhost=127.0.0.1\nport={}\n"
                                          "username={}\npassword=${{env:SECRET}}",
                                          topic_, db_.name(), checkpoints_,
                                          CouchDb::Shared().port(), kAdminUser),
                   {{"SECRET", kAdminPassword}, {"COUCHDB_URL", proxy_.url()}});
  ASSERT_TRUE(AwaitPublished(source, 1));
  db_.Delete("a");
  ASSERT_TRUE(AwaitPublished(source, 2));
  EXPECT_EQ(source.Stop(), 0);
  EXPECT_EQ(proxy_.Count(), 0);

  const std::vector<KafkaRecord> records = kafka_.Read(topic_);
  ASSERT_THAT(records, ElementsAre(HasKey("a"), HasKey("a"), HasKey("a")));
  EXPECT_EQ(Json::parse(records[0].value.value()), (Json{{"_id", "a"}, {"_rev", rev}, {"n", 1}}));
  EXPECT_THAT(records[0].headers,
              ElementsAre(Pair("couchdb.database", db_.name()), Pair("couchdb.rev", rev),
                          Pair("couchdb.seq", HasSubstr("-"))));
  EXPECT_EQ(Json::parse(records[1].value.value())["_deleted"], true);
  EXPECT_EQ(records[2].value, std::nullopt);
  const Json checkpoint = Json::parse(kafka_.Read(checkpoints_).back().value.value());
  EXPECT_EQ(checkpoint["version"], 1);
  EXPECT_THAT(checkpoint["seq"].get<std::string>(), StartsWith("3-"));
}

TEST_F(SourceTest, PinsNowAndLetsTheCheckpointWinOverIt) {
  db_.Put("before", {{"n", 1}});
  const std::string now = fmt::format("databases-to-changes-since-mapping={}/now", db_.name());
  ASSERT_TRUE(StartSource(db_, now).AwaitReady());
  db_.Put("meanwhile", {{"n", 1}});
  Connector source = StartSource(db_, now);
  ASSERT_TRUE(AwaitPublished(source, 1));
  EXPECT_THAT(kafka_.Read(topic_), ElementsAre(HasKey("meanwhile")));
}

TEST_F(SourceTest, ReadsACheckpointTopicThatTheBrokerAtFirstDoesNotKnow) {
  if (!kafka_.is_mock()) GTEST_SKIP() << "It injects an error";
  const std::string now = fmt::format("databases-to-changes-since-mapping={}/now", db_.name());
  ASSERT_TRUE(StartSource(db_, now).AwaitReady());
  db_.Put("meanwhile", {{"n", 1}});
  kafka_.SetKnown(checkpoints_, false);
  Connector source = StartSource(db_, now);
  ASSERT_TRUE(source.AwaitLog("Cannot create the topic"));
  kafka_.SetKnown(checkpoints_, true);
  ASSERT_TRUE(AwaitPublished(source, 1));
  EXPECT_THAT(kafka_.Read(topic_), ElementsAre(HasKey("meanwhile")));
}

TEST_F(SourceTest, DoesNotStartWithoutItsCheckpointTopic) {
  if (!kafka_.is_mock()) GTEST_SKIP() << "It injects an error";
  db_.Put("a", {{"n", 1}});
  kafka_.SetKnown(checkpoints_, false);
  const ProcessResult result = StartSource(db_).process().Wait();
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, HasSubstr("Create it with cleanup.policy=compact"));
  EXPECT_THAT(kafka_.Read(topic_), ElementsAre());
}

TEST_F(SourceTest, KeepsItsCheckpointBehindAChangeThatKafkaRefused) {
  if (!kafka_.is_mock()) GTEST_SKIP() << "It injects an error";
  Connector failing = StartSource(db_);
  ASSERT_TRUE(failing.AwaitReady());
  kafka_.Inject(Kafka::Api::kProduce, RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE);
  db_.Put("refused", {{"n", 1}});
  const ProcessResult result = failing.process().Wait();
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, HasSubstr("\"refused\""));

  Connector source = StartSource(db_);
  ASSERT_TRUE(AwaitPublished(source, 1));
  EXPECT_THAT(kafka_.Read(topic_), ElementsAre(HasKey("refused")));
}

TEST_F(SourceTest, StopsAtADocumentTooLargeForKafkaUnlessThereIsADeadLetterTopic) {
  db_.Put("large", {{"t", std::string(1'100'000, 'x')}});
  db_.Put("small", {{"n", 1}});
  const ProcessResult result = StartSource(db_).process().Wait();
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, ::testing::AllOf(HasSubstr("\"large\""), HasSubstr("message.max.bytes")));

  const std::string letters = kafka_.CreateTopic();
  Connector source = StartSource(db_, "errors.deadletterqueue.topic.name=" + letters);
  ASSERT_TRUE(AwaitPublished(source, 2));
  EXPECT_THAT(kafka_.Read(letters), ElementsAre(HasKey("large")));
  EXPECT_THAT(kafka_.Read(topic_), Contains(HasKey("small")));
  EXPECT_TRUE(AwaitSeries(source, "dead_letters_total", 1));
  EXPECT_TRUE(AwaitSeries(source, "lag_changes", 0));
}

TEST_F(SourceTest, ADeleteTooLargeForKafkaStillGetsItsTombstone) {
  db_.Call("PUT", "/large", {{"_deleted", true}, {"t", std::string(1'100'000, 'x')}});
  Connector source = StartSource(db_, "errors.deadletterqueue.topic.name=" + kafka_.CreateTopic());
  ASSERT_TRUE(AwaitPublished(source, 1));
  const std::vector<KafkaRecord> records = kafka_.Read(topic_);
  ASSERT_THAT(records, ElementsAre(HasKey("large")));
  EXPECT_EQ(records[0].value, std::nullopt);
}

}  // namespace
}  // namespace couchdb_agent::test
