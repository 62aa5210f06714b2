#include <atomic>
#include <random>
#include <thread>

#include "tests/kafka/connector.h"

namespace couchdb_agent::test {
namespace {

// Keeps updating, deleting and creating documents with awkward ids and shapes.
void Churn(const Database& database, unsigned seed, std::atomic<int>& changes,
           const std::stop_token& stop) {
  std::mt19937 random(seed);
  constexpr std::array kIdForms{"{}", "\"{}\"", "{{\"_id\":\"{}\"}}", "a::{}", "é/{}"};
  for (; !stop.stop_requested(); ++changes) {
    const std::string id = fmt::format(fmt::runtime(kIdForms[random() % 5]), random() % 20);
    const Json n = changes.load();
    if (random() % 3 == 0 && !database.Get(id).is_null()) {
      database.Delete(id);
    } else if (random() % 4 == 0) {
      database.Put(id, {{"op", "d"}, {"before", {{"n", n}}}, {"source", {{"table", "t"}}}});
    } else if (random() % 4 == 0) {
      database.Put(id, {{"schema", {{"type", "struct"}}}, {"payload", {{"n", n}}}});
    } else {
      database.Put(id, {{"n", n}});
    }
    std::this_thread::sleep_for(Duration(10));
  }
}

class RoundTripTest : public ConnectorTest, public ::testing::WithParamInterface<const char*> {};

TEST_P(RoundTripTest, EndsEqualAlthoughEachProcessIsKilledAndASecondSinkJoins) {
  const unsigned seed = ::testing::UnitTest::GetInstance()->random_seed();
  SCOPED_TRACE(fmt::format("--gtest_random_seed={}", seed));
  topic_ = kafka_.CreateTopic(4);
  const Database origin = CouchDb::Shared().Create("q=4");
  const std::string sink_config =
      fmt::format("topics-to-id-fields-mapping={}/_id\nkafka.partition.assignment.strategy={}",
                  topic_, GetParam());
  std::atomic<int> changes = 0;
  std::jthread churn([&](const std::stop_token& stop) { Churn(origin, seed, changes, stop); });
  const auto await_progress = [&](Connector& sink) {
    const int64_t before = Committed();
    return sink.Await([&] { return Committed() > before + 20; });
  };

  Connector first_source = StartSource(origin, "max-source-batch-size=5");
  Connector first_sink = StartSink(sink_config);
  ASSERT_TRUE(await_progress(first_sink));
  first_source.process().Kill();
  Connector source = StartSource(origin);

  Connector second_sink = StartSink(sink_config);
  ASSERT_TRUE(second_sink.AwaitLog("Took 2 partitions"));
  ASSERT_TRUE(await_progress(second_sink));

  // The kill finds records that are taken and not stored.
  const Gate gate;
  proxy_.Inject("POST /" + db_.name(), {.hold = gate, .close = true}, 2);
  ASSERT_TRUE(gate.WaitForArrivals(2));
  first_sink.process().Kill();
  second_sink.process().Kill();
  churn = {};
  gate.Open();

  Connector sink = StartSink(sink_config);
  const Documents expected = origin.All();
  ASSERT_GT(expected.size(), 10);
  ASSERT_TRUE(sink.Await([&] { return db_.All() == expected; }));
  EXPECT_EQ(source.Stop(), 0);
  const int64_t records = std::ssize(kafka_.Read(topic_));
  ASSERT_TRUE(sink.Await([&] { return Committed() == records; }));
  EXPECT_EQ(sink.Stop(), 0);
  EXPECT_EQ(db_.All(), expected);
}

INSTANTIATE_TEST_SUITE_P(Rebalancing, RoundTripTest,
                         ::testing::Values("range", "cooperative-sticky"));

}  // namespace
}  // namespace couchdb_agent::test
