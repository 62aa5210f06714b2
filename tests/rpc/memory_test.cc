#include <grpcpp/create_channel.h>

#include <atomic>
#include <list>
#include <thread>

#include "tests/rpc/helpers.h"

namespace couchdb_agent::test {
namespace {

constexpr size_t kMiB = 1 << 20;

// A sanitizer's own memory swamps the agent's.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kSanitized = true;
#elif defined(__has_feature)
constexpr bool kSanitized = __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);
#else
constexpr bool kSanitized = false;
#endif

// Sends one batch over and over on a connection of its own, and reads no result.
class Pusher {
 public:
  Pusher(const Agent& agent, const std::string& writer) : stub_(Connect(agent)), writer_(writer) {}
  ~Pusher() { stream_.Cancel(); }

  void SendOnce(v1::WriteBatchRequest batch) {
    batch.set_writer_id(writer_);
    stream_.Send(batch);
    ASSERT_TRUE(stream_.Read());
  }

  void Push(v1::WriteBatchRequest batch, std::atomic<int>& sent) {
    batch.set_writer_id(writer_);
    thread_ = std::jthread([this, batch = std::move(batch), &sent] {
      while (stream_.Send(batch)) ++sent;
    });
  }

 private:
  static std::shared_ptr<grpc::Channel> Connect(const Agent& agent) {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    return grpc::CreateCustomChannel(agent.address(), grpc::InsecureChannelCredentials(),
                                     arguments);
  }

  Stub stub_;
  std::string writer_;
  WriteStream stream_{stub_};
  std::jthread thread_;
};

class MemoryTest : public ConfiguredAgentTest {
 protected:
  void Stall() {
    proxy.StopRecording();
    proxy.Inject("_bulk_docs", Fault::Hold(gate), FaultProxy::kAlways);
  }

  v1::WriteBatchRequest Sized(size_t bytes, const std::string& prefix) const {
    std::vector<v1::Change> changes;
    while (changes.size() < bytes / 8100) {
      changes.push_back(Keyed(fmt::format("{}-{}", prefix, changes.size()), 8000));
    }
    return Batch(changes);
  }

  // Waits until the agent takes nothing more and has nothing to do.
  void AwaitStandstill() {
    std::pair<int, double> last{-1, 0};
    ASSERT_TRUE(WaitUntil([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(700));
      const std::pair<int, double> now{sent, agent.process().CpuSeconds()};
      const bool still = now.first == last.first && now.second - last.second < 0.03;
      last = now;
      return still;
    }));
  }

  void ExpectPeakUnder(size_t mebibytes) {
    const size_t peak = agent.process().PeakRssBytes() / kMiB;
    std::cout << "peak memory: " << peak << " MiB\n";
    if (!kSanitized) {
      EXPECT_LT(peak, mebibytes);
    }
  }

  void ExpectOthersAreServed() {
    EXPECT_TRUE(IsServing(agent));
    EXPECT_EQ(Probe(agent, "/healthz"), 200);
    ASSERT_OK(agent.Configure(CouchDb::Shared().credentials(), db.name(), "pipeline_id: 'other'"));
    auto batch = Sized(kMiB, "other");
    batch.set_pipeline_id("other");
    WriteStream stream(agent.stub());
    for (int i = 0; i < 3; ++i) stream.Send(batch);
    EXPECT_THAT(stream.Finish(), SizeIs(3));
    EXPECT_OK(stream.status());
  }

  Gate gate;
  std::atomic<int> sent = 0;
  std::list<Pusher> pushers;
};

TEST_F(MemoryTest, ManyCallersPushTheLargestMessagesAtAStalledServer) {
  Stall();
  for (int i = 0; i < 24; ++i) {
    const std::string name = std::to_string(i);
    pushers.emplace_back(agent, name).Push(Sized(16 * kMiB, name), sent);
  }
  AwaitStandstill();
  EXPECT_GE(sent, 4);
  ExpectOthersAreServed();
  ExpectPeakUnder(256);
}

TEST_F(MemoryTest, ManyPipelinesPushTheLargestMessagesAtAStalledServer) {
  Stall();
  for (int i = 0; i < 24; ++i) {
    const std::string name = std::to_string(i);
    ASSERT_OK(agent.Configure(proxy.credentials(), db.name(), "pipeline_id: '" + name + "'"));
    auto batch = Sized(16 * kMiB, name);
    batch.set_pipeline_id(name);
    pushers.emplace_back(agent, name).Push(std::move(batch), sent);
  }
  AwaitStandstill();
  ExpectOthersAreServed();
  ExpectPeakUnder(256);
}

TEST_F(MemoryTest, IdleStreamsAllWakeUpWithTheLargestMessages) {
  std::vector<v1::WriteBatchRequest> batches;
  for (int i = 0; i < 24; ++i) {
    const std::string name = std::to_string(i);
    pushers.emplace_back(agent, name).SendOnce(Batch({}));
    batches.push_back(Sized(16 * kMiB, name));
  }
  Stall();
  auto batch = batches.begin();
  for (Pusher& pusher : pushers) pusher.Push(std::move(*batch++), sent);
  AwaitStandstill();
  ExpectOthersAreServed();
  ExpectPeakUnder(256);
}

TEST_F(MemoryTest, NearlyAllStreamsPushOrdinaryBatchesAtAStalledServer) {
  Stall();
  for (int i = 0; i < 120; ++i) {
    const std::string name = std::to_string(i);
    pushers.emplace_back(agent, name).Push(Sized(kMiB, name), sent);
  }
  AwaitStandstill();
  EXPECT_GE(sent, 50);
  ExpectOthersAreServed();
  ExpectPeakUnder(256);
}

TEST_F(MemoryTest, ResultsThatAreNotReadStopTheStream) {
  auto batch = Batch({});
  batch.set_checkpoint(std::string(60'000, 'c'));
  pushers.emplace_back(agent, "deaf").Push(batch, sent);
  AwaitStandstill();
  EXPECT_GE(sent, 50);
  ExpectPeakUnder(100);
}

TEST_F(MemoryTest, AStreamGoesOnOnceItsResultsAreRead) {
  auto batch = Batch({});
  batch.set_checkpoint(std::string(60'000, 'c'));
  WriteStream stream(agent.stub());
  constexpr int kBatches = 1500;
  std::jthread sender([&] {
    while (sent < kBatches && stream.Send(batch)) ++sent;
  });
  AwaitStandstill();
  EXPECT_LT(sent, kBatches);
  for (int i = 0; i < kBatches; ++i) ASSERT_TRUE(stream.Read());
}

TEST_F(MemoryTest, AFeedThatIsNotReadStopsAskingCouchDb) {
  Documents documents;
  for (int i = 0; i < 200; ++i) documents[std::to_string(i)] = {{"pad", std::string(200'000, 'x')}};
  db.PutAll(documents);
  grpc::ClientContext context;
  const auto feed = agent.stub().ReadChanges(
      &context, FromText<v1::ReadChangesRequest>("max_batch_size: 1 entity: '" + db.name() + "'"));
  v1::ReadChangesResponse response;
  ASSERT_TRUE(feed->Read(&response));
  AwaitStandstill();
  EXPECT_LT(proxy.Count("_changes"), 190);
  context.TryCancel();
  EXPECT_FALSE(feed->Finish().ok());
}

TEST_F(MemoryTest, AMessageThatSwellsWhenParsedCostsOnlyItsRow) {
  // Six million absent values in one row: 12 MB on the wire, and 240 MB once parsed.
  std::string values;
  for (int i = 0; i < 6'000'000; ++i) values += std::string_view("\x0a\x00", 2);
  v1::Change change;
  change.GetReflection()->MutableUnknownFields(&change)->AddLengthDelimited(
      v1::Change::kRowFieldNumber, values);
  const auto result = agent.Write(Batch({change, Keyed("a")}, "continue_on_refusal: true"));
  EXPECT_EQ(result.written(), 1);
  ASSERT_THAT(result.refused(), SizeIs(1));
  EXPECT_EQ(result.refused(0).code(), v1::REFUSAL_CODE_TOO_LARGE);
  ExpectPeakUnder(150);
}

TEST_F(MemoryTest, ABatchThatSwellsIntoJsonIsRefused) {
  auto batch = Batch({}, "columns {name: 'id'}");
  auto change = FromText<v1::Change>("operation: OPERATION_UPSERT row {values {integer: 1}}");
  for (int i = 0; i < 20; ++i) {
    batch.add_columns()->set_name(std::string(1000, static_cast<char>('a' + i)));
    change.mutable_row()->add_values()->set_null(true);
  }
  for (int i = 0; i < 20'000; ++i) *batch.add_changes() = change;
  EXPECT_THAT(Outcome(agent.Write(batch)), FailsWith(v1::ERROR_CODE_TOO_LARGE, "fewer rows"));
  ExpectPeakUnder(150);
}

}  // namespace
}  // namespace couchdb_agent::test
