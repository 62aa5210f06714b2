#include "client/lib/writer.h"

#include <atomic>
#include <thread>
#include <vector>

#include "tests/client/fixture.h"

namespace couchdb_agent::test {
namespace {

using couchsync::Writer;
using testing::ElementsAre;

class WriterTest : public LibraryTest {
 protected:
  using LibraryTest::LibraryTest;

  // `results_` may be read after a Flush.
  couchsync::WriterOptions Collect() {
    return {.on_result = [this](const v1::WriteBatchResponse& result) {
      results_.push_back(result);
      return absl::OkStatus();
    }};
  }

  v1::WriteBatchRequest Row(const std::string& id, int value = 0, size_t padding = 0) const {
    return BatchOf(db_.name(),
                   {Upsert(fmt::format(R"({{"id":"{}","v":{}{:{}}}})", id, value, "", padding))},
                   fmt::format(R"(checkpoint: "{}")", value));
  }

  std::vector<v1::WriteBatchResponse> results_;
};

TEST_F(WriterTest, ThousandsOfSmallBatchesAreAcknowledgedInOrder) {
  ASSERT_OK_AND_ASSIGN(const auto pipeline, Open());
  Writer writer(*pipeline, Collect());
  constexpr int kBatches = 3000;
  for (int i = 0; i < kBatches; ++i) ASSERT_OK(writer.Write(Row(std::to_string(i % 100), i)));
  ASSERT_OK(writer.Flush());

  ASSERT_EQ(results_.size(), kBatches);
  for (int i = 0; i < kBatches; ++i) ASSERT_EQ(results_[i].checkpoint(), std::to_string(i));
  EXPECT_EQ(db_.Body("99")["v"], kBatches - 1);
  EXPECT_EQ(writer.unacknowledged_bytes(), 0);
}

TEST_F(WriterTest, ALoneBatchLeavesWithoutAFlush) {
  ASSERT_OK_AND_ASSIGN(const auto pipeline, Open());
  Writer writer(*pipeline);
  for (const char* id : {"a", "b"}) {
    ASSERT_OK(writer.Write(Row(id)));
    EXPECT_TRUE(WaitUntil([&] { return !db_.Get(id).is_null(); }));
  }
}

TEST_F(WriterTest, AFullWindowHoldsTheCallerBack) {
  ASSERT_OK_AND_ASSIGN(const auto pipeline, Open());
  const Gate gate;
  proxy_.Inject("_bulk_docs", Fault::Hold(gate), FaultProxy::kAlways);
  Writer writer(*pipeline, {.window_bytes = 25'000});
  std::atomic<int> queued = 0;
  std::jthread caller([&] {
    while (queued < 10 && writer.Write(Row(std::to_string(queued), 0, 10'000)).ok()) ++queued;
  });

  EXPECT_TRUE(WaitUntil([&] { return queued >= 2 && gate.arrivals() > 0; }));
  EXPECT_EQ(queued, 2);
  gate.Open();
  caller.join();
  ASSERT_OK(writer.Flush());
  EXPECT_EQ(db_.Ids().size(), 10);
}

TEST_F(WriterTest, WhatAKilledAgentLeftUnacknowledgedIsReplayed) {
  ASSERT_OK_AND_ASSIGN(const auto pipeline, Open());
  Writer writer(*pipeline, Collect());
  ASSERT_OK(writer.Write(Row("a", 1)));
  ASSERT_OK(writer.Flush());
  const Gate gate;
  proxy_.Inject("_bulk_docs", Fault::HoldReply(gate));
  ASSERT_OK(writer.Write(BatchOf(db_.name(), {Insert(R"({"id":"b","v":2})")})));
  ASSERT_TRUE(gate.WaitForArrivals());
  ASSERT_OK(writer.Write(Row("b", 3)));

  RestartAgent();
  gate.Open();
  ASSERT_OK(writer.Flush());

  ASSERT_EQ(results_.size(), 3);
  EXPECT_THAT(results_[1].refused(), testing::IsEmpty());
  EXPECT_EQ(db_.Body("b")["v"], 3);
}

TEST_F(WriterTest, OnlyABatchThatWasSentBeforeIsMarkedAsAReplay) {
  db_.PutAll({{"a", {{"v", 0}}}, {"b", {{"v", 0}}}});
  ASSERT_OK_AND_ASSIGN(const auto pipeline, Open());
  Writer writer(*pipeline, Collect());
  proxy_.Inject("_bulk_docs", Fault::Answer(503));
  for (const char* row : {R"({"id":"a"})", R"({"id":"b"})"}) {
    ASSERT_OK(writer.Write(BatchOf(db_.name(), {Insert(row)}, "continue_on_refusal: true")));
    ASSERT_OK(writer.Flush());
  }
  EXPECT_EQ(results_.at(0).doubtful_size(), 1);
  EXPECT_EQ(results_.at(1).refused_size(), 1);
}

TEST_F(WriterTest, ADuplicateIsRefusedByAnAgentThatHadToBeConfiguredFirst) {
  db_.PutAll({{"a", {{"v", 0}}}});
  ASSERT_OK_AND_ASSIGN(const auto pipeline, Open());
  RestartAgent();
  // Once the channel has found the new agent, no batch can be lost on the way to the old one.
  ASSERT_TRUE(WaitUntil([&] {
    return couchdb_agent::HasCode(pipeline->TestConnection().status(),
                                  v1::ERROR_CODE_NOT_CONFIGURED);
  }));
  Writer writer(*pipeline, Collect());
  ASSERT_OK(
      writer.Write(BatchOf(db_.name(), {Insert(R"({"id":"a"})")}, "continue_on_refusal: true")));
  ASSERT_OK(writer.Flush());
  EXPECT_EQ(results_.at(0).refused_size(), 1);
}

TEST_F(WriterTest, AnAgentThatRestartedWhileIdleIsConfiguredAgain) {
  ASSERT_OK_AND_ASSIGN(const auto pipeline, Open());
  const Database added = CouchDb::Shared().Unique();
  Writer writer(*pipeline);
  ASSERT_OK(writer.Write(Row("a")));
  ASSERT_OK(pipeline->AddEntity(EntityOf(added)));
  ASSERT_OK(writer.Write(BatchOf(added.name(), {Upsert(R"({"id":"x"})")})));
  ASSERT_OK(writer.Flush());

  RestartAgent();
  ASSERT_OK(writer.Write(BatchOf(added.name(), {Upsert(R"({"id":"y"})")})));
  ASSERT_OK(writer.Flush());
  EXPECT_THAT(added.Ids(), ElementsAre("x", "y"));
}

TEST_F(WriterTest, RetriesEndAtTheDeadline) {
  std::atomic<int> retries = 0;
  ASSERT_OK_AND_ASSIGN(const auto pipeline, Open({.deadline = Duration(300),
                                                  .on_retry = [&](const auto&) { ++retries; }}));
  proxy_.Inject("_bulk_docs", Fault::Answer(503), FaultProxy::kAlways);
  Writer writer(*pipeline, Collect());
  ASSERT_OK(writer.Write(Row("a")));

  EXPECT_THAT(writer.Flush(), FailsWith(v1::ERROR_CODE_SERVER_ERROR));
  EXPECT_GT(retries, 0);
  EXPECT_THAT(results_, testing::IsEmpty());
}

TEST_F(WriterTest, ABatchThatFailsForGoodIsReportedAndEndsTheWriter) {
  ASSERT_OK_AND_ASSIGN(const auto pipeline, Open());
  Writer writer(*pipeline, Collect());
  ASSERT_OK(writer.Write(Row("_reserved")));

  EXPECT_THAT(writer.Flush(), FailsWith(v1::ERROR_CODE_DOCUMENTS_REJECTED));
  EXPECT_EQ(results_.at(0).refused_size(), 1);
  EXPECT_THAT(writer.Write(Row("a")), FailsWith(v1::ERROR_CODE_DOCUMENTS_REJECTED));
  EXPECT_TRUE(WaitUntil([&] { return writer.ended().stop_requested(); }));
}

TEST_F(WriterTest, AFailureOfTheCallbackEndsTheWriter) {
  ASSERT_OK_AND_ASSIGN(const auto pipeline, Open());
  Writer writer(*pipeline, {.on_result = [](const auto&) { return absl::DataLossError("full"); }});
  ASSERT_OK(writer.Write(Row("a")));
  EXPECT_EQ(writer.Flush(), absl::DataLossError("full"));
}

TEST_F(WriterTest, TruncateComesAfterEarlierWritesAndBeforeLaterOnes) {
  ASSERT_OK_AND_ASSIGN(const auto pipeline, Open());
  Writer writer(*pipeline);
  ASSERT_OK(writer.Write(Row("before")));
  EXPECT_THAT(writer.Truncate(db_.name()), IsOkAndHolds(EqualsProto("deleted: 1")));
  ASSERT_OK(writer.Write(Row("after")));
  ASSERT_OK(writer.Flush());
  EXPECT_THAT(db_.Ids(), ElementsAre("after"));
}

TEST_F(WriterTest, CancelWakesAFlush) {
  ASSERT_OK_AND_ASSIGN(const auto pipeline, Open());
  const Gate gate;
  proxy_.Inject("_bulk_docs", Fault::Hold(gate));
  Writer writer(*pipeline);
  ASSERT_OK(writer.Write(Row("a")));
  const std::jthread canceller([&] {
    EXPECT_TRUE(gate.WaitForArrivals());
    writer.Cancel();
  });
  EXPECT_THAT(writer.Flush(), FailsWith(v1::ERROR_CODE_CANCELLED));
}

TEST_F(WriterTest, ABatchThatCannotBeSentIsTurnedDownAndTheWriterGoesOn) {
  ASSERT_OK_AND_ASSIGN(const auto pipeline, Open());
  Writer writer(*pipeline);
  EXPECT_THAT(writer.Write(Row("big", 0, pipeline->max_batch_bytes())),
              FailsWith(v1::ERROR_CODE_TOO_LARGE));
  EXPECT_THAT(writer.Write(BatchOf("unknown", {})),
              FailsWith(v1::ERROR_CODE_NOT_CONFIGURED, "unknown"));
  ASSERT_OK(writer.Write(Row("a")));
  ASSERT_OK(writer.Flush());
  EXPECT_THAT(db_.Ids(), ElementsAre("a"));
}

}  // namespace
}  // namespace couchdb_agent::test
