#include "proto/support/limits.h"
#include "tests/rpc/helpers.h"

namespace couchdb_agent::test {
namespace {

using WriteBatchTest = ConfiguredAgentTest;

TEST_F(WriteBatchTest, ThousandsOfSmallBatchesCanBeInFlightAndAreAnsweredInOrder) {
  constexpr int kBatches = 5000;
  const Gate gate;
  proxy.Inject("_bulk_docs", Fault::Hold(gate), FaultProxy::kAlways);
  WriteStream stream(agent.stub());
  // Far more than the stream's window, so the sends only return if the agent reads on.
  for (int i = 0; i < kBatches; ++i) {
    ASSERT_TRUE(
        stream.Send(Batch({Keyed(std::to_string(i), 400)}, fmt::format("checkpoint: '{}'", i))));
  }
  gate.Open();
  const auto results = stream.Finish();
  EXPECT_OK(stream.status());
  ASSERT_THAT(results, SizeIs(kBatches));
  for (int i = 0; i < kBatches; ++i) ASSERT_EQ(results[i].checkpoint(), std::to_string(i));
  EXPECT_EQ(db.Info()["doc_count"], kBatches);
}

TEST_F(WriteBatchTest, AStreamWithoutBatchesEndsWell) {
  WriteStream stream(agent.stub());
  EXPECT_THAT(stream.Finish(), IsEmpty());
  EXPECT_OK(stream.status());
}

TEST_F(WriteBatchTest, AFailedResultIsTheLastAndBecomesTheStatus) {
  WriteStream stream(agent.stub());
  stream.Send(Batch({Keyed("a")}));
  stream.Send(BatchOf("nowhere", {Keyed("b")}, "checkpoint: 'second'"));
  stream.Send(Batch({Keyed("c")}));
  const auto results = stream.Finish();
  ASSERT_THAT(results, SizeIs(2));
  EXPECT_EQ(results[0].written(), 1);
  EXPECT_EQ(results[1].checkpoint(), "second");
  EXPECT_THAT(stream.status(), FailsWith(v1::ERROR_CODE_NOT_CONFIGURED, "'nowhere'"));
  EXPECT_EQ(stream.status(), Outcome(results[1]));
  EXPECT_THAT(db.Ids(), ElementsAre("a"));
}

TEST_F(WriteBatchTest, AStreamStaysWithItsFirstPipeline) {
  WriteStream stream(agent.stub());
  stream.Send(Batch({Keyed("a")}));
  stream.Send(Batch({Keyed("b")}, "pipeline_id: 'other'"));
  stream.Finish();
  EXPECT_THAT(stream.status(), FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "'other'"));
}

TEST_F(WriteBatchTest, ANewerStreamOfTheSameWriterEndsTheOlderOne) {
  WriteStream older(agent.stub());
  older.Send(Batch({Keyed("a")}, "writer_id: 'w'"));
  ASSERT_TRUE(older.Read());
  EXPECT_OK(Outcome(agent.Write(Batch({Keyed("b")}, "writer_id: 'w'"))));
  ASSERT_TRUE(older.Read());
  older.Finish();
  EXPECT_THAT(older.status(), FailsWith(v1::ERROR_CODE_CANCELLED));
}

TEST_F(WriteBatchTest, ADamagedMessageIsAnErrorAndNeverACleanEnd) {
  const std::string good = Batch({Keyed("a")}).SerializeAsString();
  for (const std::string& damaged : {good.substr(0, good.size() - 3), std::string("\xff\xff\xff"),
                                     std::string(4, '\0'), std::string("\x12\x02\xc3\x28")}) {
    std::vector<std::string> responses;
    EXPECT_THAT(CallWithBytes(agent, "WriteBatch", {good, damaged, good}, &responses),
                FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "not a valid WriteBatchRequest"));
    EXPECT_THAT(responses, SizeIs(2));
  }
  EXPECT_THAT(CallWithBytes(agent, "Configure", {"\xff"}),
              FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "not a valid ConfigureRequest"));
  EXPECT_THAT(CallWithBytes(agent, "Truncate", {}),
              FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "no request"));
}

TEST_F(WriteBatchTest, AChangeThatDoesNotDecodeIsRefusedAloneUnderItsOwnIndex) {
  std::vector<v1::Change> changes;
  changes.reserve(600);
  for (int i = 0; i < 600; ++i) changes.push_back(Keyed(std::to_string(i), 1000));
  changes[250] = Keyed("NOT-UTF8");
  changes[251] = Keyed("_reserved");
  v1::Value* nested = changes[500].mutable_row()->add_values();
  for (int depth = 0; depth < 60; ++depth) nested = nested->mutable_array()->add_values();
  std::string bytes =
      Batch(changes, "continue_on_refusal: true return_ids: true").SerializeAsString();
  bytes[bytes.find("NOT-UTF8")] = '\xff';

  std::vector<std::string> responses;
  ASSERT_OK(CallWithBytes(agent, "WriteBatch", {bytes}, &responses));
  v1::WriteBatchResponse result;
  ASSERT_TRUE(result.ParseFromString(responses.at(0)));
  EXPECT_EQ(result.written(), 597);
  ASSERT_THAT(result.refused(), SizeIs(3));
  EXPECT_EQ(result.refused(0).index(), 250);
  EXPECT_THAT(result.refused(0).reason(), HasSubstr("UTF-8"));
  EXPECT_EQ(result.refused(1).index(), 251);
  EXPECT_EQ(result.refused(1).code(), v1::REFUSAL_CODE_INVALID_KEY);
  EXPECT_EQ(result.refused(2).index(), 500);
  EXPECT_EQ(result.ids(599), "599");
}

TEST_F(WriteBatchTest, MapsNestAsDeepAsTheManualSays) {
  auto batch = Batch({FromText<v1::Change>("operation: OPERATION_UPSERT row {values {text: 'a'}}")},
                     "columns {name: 'id'} columns {name: 'deep'}");
  v1::Value* value = batch.mutable_changes(0)->mutable_row()->add_values()->mutable_unchanged();
  for (int depth = 0; depth < 32; ++depth) {
    value = value->mutable_map()->add_entries()->mutable_value();
  }
  value->set_integer(1);
  EXPECT_THAT(agent.Write(batch), EqualsProto("written: 1"));
}

TEST_F(WriteBatchTest, WhatPassesALimitIsRefusedByName) {
  EXPECT_THAT(Outcome(agent.Write(Batch({Keyed("a", kDefaultMaxMessageBytes)}))),
              FailsWith(v1::ERROR_CODE_TOO_LARGE, "maxMessageBytes"));
  EXPECT_THAT(Outcome(agent.Write(Batch(std::vector<v1::Change>(kMaxBatchChanges + 1)))),
              FailsWith(v1::ERROR_CODE_TOO_LARGE, "changes"));
  auto batch = Batch({Keyed("a")});
  batch.set_checkpoint(std::string(65537, 'c'));
  EXPECT_THAT(Outcome(agent.Write(batch)), FailsWith(v1::ERROR_CODE_TOO_LARGE, "checkpoint"));
  EXPECT_THAT(db.Ids(), IsEmpty());
}

TEST_F(WriteBatchTest, ALongErrorStillReachesTheCaller) {
  std::string name;
  for (int i = 0; i < 20000; ++i) name += "é";
  EXPECT_THAT(agent.Truncate(name), FailsWith(v1::ERROR_CODE_NOT_CONFIGURED, "éé..."));
}

TEST_F(WriteBatchTest, CompressedMessagesAreRefused) {
  grpc::ClientContext context;
  context.set_compression_algorithm(GRPC_COMPRESS_GZIP);
  v1::ListTypesResponse response;
  EXPECT_EQ(agent.stub().ListTypes(&context, {}, &response).error_code(), grpc::UNIMPLEMENTED);
}

class StreamLimitTest : public ConfiguredAgentTest {
 protected:
  StreamLimitTest() : ConfiguredAgentTest({.flags = {"--max-streams", "2"}}) {}
};

TEST_F(StreamLimitTest, AStreamTooManyIsBusyUntilAnotherIsCancelled) {
  WriteStream first(agent.stub());
  WriteStream second(agent.stub());
  first.Send(Batch({Keyed("a")}, "writer_id: 'a'"));
  second.Send(Batch({Keyed("b")}, "writer_id: 'b'"));
  ASSERT_TRUE(first.Read() && second.Read());
  EXPECT_THAT(Outcome(agent.Write(Batch({Keyed("c")}))),
              FailsWith(v1::ERROR_CODE_AGENT_BUSY, "maxStreams"));
  EXPECT_OK(agent.Configure({}));
  first.Cancel();
  EXPECT_TRUE(WaitUntil([&] { return agent.Write(Batch({Keyed("c")})).written() == 1; }));
}

}  // namespace
}  // namespace couchdb_agent::test
