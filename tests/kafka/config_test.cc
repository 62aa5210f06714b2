#include "client/kafka/config.h"

#include <cstdlib>

#include "tests/support/files.h"
#include "tests/support/matchers.h"

namespace couchsync::kafka {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pair;

constexpr char kBothWays[] = R"(name=shop
bootstrap.servers=broker:9092
topics=orders
sink-topics-to-databases-mapping=orders/shop/orders
topics-to-id-fields-mapping=orders/id
source-topics-to-databases-mapping=changes/shop/orders
)";

std::string SinkComplaint(const std::string& more) {
  return couchdb_agent::Message(ParseSinkConfig(kBothWays + more).status());
}

std::string SourceComplaint(const std::string& more) {
  return couchdb_agent::Message(ParseSourceConfig(kBothWays + more).status());
}

TEST(Properties, AreReadAsJavaReadsThem) {
  ASSERT_OK_AND_ASSIGN(const Properties read, ParseProperties("\xEF\xBB\xBF# note \\\r\n"
                                                              "! note\n\n"
                                                              "  a = 1  \r\n"
                                                              "b:x=y#z\n"
                                                              "c d\n"
                                                              "list=one,\\\r\n    two\n"
                                                              "e\\=f=\\u00e9\\t\\\\\n"
                                                              "empty\n"
                                                              "a=2\\"));
  EXPECT_THAT(read, ElementsAre(Pair("a", "2"), Pair("b", "x=y#z"), Pair("c", "d"),
                                Pair("e=f", "é\t\\"), Pair("empty", ""), Pair("list", "one,two")));
}

TEST(Properties, NameTheCauseWhenTheFileIsSomethingElse) {
  const auto complaint = [](std::string_view text) {
    return couchdb_agent::Message(ParseProperties(text).status());
  };
  EXPECT_THAT(complaint(R"({"name":"x"})"), HasSubstr("JSON"));
  EXPECT_THAT(complaint(std::string_view("a\0=\0", 4)), HasSubstr("UTF-8"));
  EXPECT_THAT(complaint("a=1\npassword=c:\\users"),
              AllOf(HasSubstr("line 2"), Not(HasSubstr("sers"))));
}

TEST(Properties, TakeSecretsFromFilesAndTheEnvironment) {
  const couchdb_agent::test::TempDir folder;
  setenv("KAFKA_TEST_SECRET", "${env:HOME}", 1);
  Properties file{{"a", "<${env:KAFKA_TEST_SECRET}>"},
                  {"b", "${file:" + folder.Write("plain", "s3 cret\n") + "}"},
                  {"c", "${file:" + folder.Write("many", "x=1\ny=2") + ":y}"},
                  {"d", "pa${ss}${"}};
  ASSERT_OK(ResolveReferences(file));
  EXPECT_THAT(file, ElementsAre(Pair("a", "<${env:HOME}>"), Pair("b", "s3 cret"), Pair("c", "2"),
                                Pair("d", "pa${ss}${")));
  EXPECT_THAT(SinkComplaint("password=${env:KAFKA_TEST_UNSET}"),
              AllOf(HasSubstr("password"), HasSubstr("KAFKA_TEST_UNSET")));
}

TEST(Config, TakesAFileWrittenForTheJavaConnector) {
  const std::string text = std::string(kBothWays) + R"(
connector.class=com.xebia.kafka.connect.couchdb.CouchDBSinkConnector
tasks.max=1
host=couch
ssl=true
username=
converter=org.apache.kafka.connect.json.JsonConverter
merger=com.xebia.kafka.connect.couchdb.merging.LatestWinsMerger
max-conflicting-docs-fetch-retries=7
databases-to-changes-since-mapping=shop/orders/now
max-source-batch-size=12
kafka.security.protocol=SSL
consumer.override.session.timeout.ms=9000
couchdb.shards=2)";
  ASSERT_OK_AND_ASSIGN(const SinkConfig sink, ParseSinkConfig(text));
  EXPECT_THAT(sink.routes, ElementsAre(FieldsAre("orders", "shop/orders", ElementsAre("id"))));
  EXPECT_THAT(
      sink.common.settings,
      ElementsAre(Pair("conflictRetries", "7"), Pair("enableTls", "true"), Pair("host", "couch"),
                  Pair("merger", "latest-wins"), Pair("shards", "2")));
  EXPECT_THAT(sink.common.consumer, Contains(Pair("session.timeout.ms", "9000")));
  EXPECT_THAT(sink.common.producer, ElementsAre(Pair("bootstrap.servers", "broker:9092"),
                                                Pair("security.protocol", "SSL")));
  ASSERT_OK_AND_ASSIGN(const SourceConfig source, ParseSourceConfig(text));
  EXPECT_THAT(source.routes, ElementsAre(FieldsAre("changes", "shop/orders", "now")));
  EXPECT_EQ(source.max_batch_size, 12);
}

TEST(Config, LeavesOutAMappedTopicThatIsNotAmongTheTopics) {
  ASSERT_OK_AND_ASSIGN(const SinkConfig sink, ParseSinkConfig(std::string(kBothWays) + R"(
sink-topics-to-databases-mapping=orders/a, lines/b
topics-to-id-fields-mapping=orders/shop+number, lines/id)"));
  EXPECT_THAT(sink.routes, ElementsAre(FieldsAre("orders", "a", ElementsAre("shop", "number"))));
  EXPECT_THAT(sink.ignored_topics, ElementsAre("lines"));
}

TEST(Config, RefusesEachMistakeByName) {
  EXPECT_THAT(SinkComplaint("topcis=a"), HasSubstr("unknown key \"topcis\""));
  EXPECT_THAT(SinkComplaint("name="), HasSubstr("name is missing"));
  EXPECT_THAT(SinkComplaint("bootstrap.servers="), HasSubstr("bootstrap.servers is missing"));
  EXPECT_THAT(SinkComplaint("topics=orders,lines"),
              HasSubstr("sink-topics-to-databases-mapping lacks the topic lines"));
  EXPECT_THAT(SinkComplaint("topics-to-id-fields-mapping=other/id"),
              HasSubstr("topics-to-id-fields-mapping lacks the topic orders"));
  EXPECT_THAT(SinkComplaint("topics-to-id-fields-mapping=orders:id"), HasSubstr("TOPIC/FIELD"));
  EXPECT_THAT(SinkComplaint("topics-to-id-fields-mapping=orders/a,orders/b"), HasSubstr("twice"));
  EXPECT_THAT(SinkComplaint("errors.deadletterqueue.topic.name=orders"), HasSubstr("sink reads"));
  EXPECT_THAT(SinkComplaint("errors.tolerance=all"), HasSubstr("nothing is dropped"));
  EXPECT_THAT(SinkComplaint("value.converter=io.AvroConverter"), HasSubstr("must be JSON"));
  EXPECT_THAT(SinkComplaint("value-format=avro"), HasSubstr("value-format"));
  EXPECT_THAT(SourceComplaint("source-topics-to-databases-mapping="), HasSubstr("is missing"));
  EXPECT_THAT(SourceComplaint("databases-to-changes-since-mapping=oders/now"), HasSubstr("oders"));
  EXPECT_THAT(SourceComplaint("max-source-batch-size=0"), HasSubstr("max-source-batch-size"));
  EXPECT_THAT(SourceComplaint("checkpoint-topic=changes"), HasSubstr("also takes documents"));
}

}  // namespace
}  // namespace couchsync::kafka
