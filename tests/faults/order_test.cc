// Order, cancellation and acknowledgement, with the proxy holding the request that matters.

#include <algorithm>
#include <functional>
#include <future>

#include "tests/faults/scene.h"

namespace couchdb_agent::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Order : public Scene {
 protected:
  // Sends the batch and returns once its write is held before the server.
  void SendAndHold(WriteStream& stream, const v1::WriteBatchRequest& batch) {
    proxy_.Inject("_bulk_docs", Fault::Hold(gate_));
    ASSERT_TRUE(stream.Send(batch));
    ASSERT_TRUE(gate_.WaitForArrivals());
  }

  int WritesOf(std::string_view text) const {
    return std::ranges::count_if(proxy_.Requests("_bulk_docs"), [&](const ProxiedRequest& request) {
      return request.body.find(text) != std::string::npos;
    });
  }

  // The held insert has no revision, so CouchDB would take it after the replay's delete.
  void ExpectReplayOutlastsHeldWrite(WriteStream& replay) {
    ASSERT_TRUE(replay.Send(Batch({Insert(Row("a", 1))}, "writer_id: 'hub' replay: true")));
    ASSERT_TRUE(replay.Send(Batch({Delete(Row("a", 1))})));
    SendMarker(replay, "marker");
    gate_.Open();
    EXPECT_THAT(replay.Finish(), ElementsAre(IsAcknowledged(), IsAcknowledged(), IsAcknowledged()));
    ASSERT_TRUE(WaitUntil([&] { return proxy_.in_flight() == 0; }));
    EXPECT_THAT(db_.Ids(), ElementsAre("marker"));
  }

  Gate gate_;
};

TEST_F(Order, AnIdWaitsForItsEarlierWriteWhileOthersGoOn) {
  WriteStream stream(agent_.stub());
  SendAndHold(stream, Batch({Upsert(Row("a", 1))}, "checkpoint: 'first'"));
  ASSERT_TRUE(stream.Send(Batch({Upsert(Row("a", 2))}, "checkpoint: 'second'")));
  SendMarker(stream, "marker");
  EXPECT_THAT(db_.Ids(), ElementsAre("marker"));
  gate_.Open();
  const std::vector<v1::WriteBatchResponse> results = stream.Finish();
  ASSERT_THAT(results, ElementsAre(IsAcknowledged(), IsAcknowledged(), IsAcknowledged()));
  EXPECT_EQ(results[0].checkpoint(), "first");
  EXPECT_EQ(results[1].checkpoint(), "second");
  EXPECT_EQ(db_.Body("a"), RowJson("a", 2));
}

TEST_F(Order, HeldWriteOfACancelledStreamCannotOverwriteTheReplay) {
  WriteStream broken(agent_.stub());
  SendAndHold(broken, Batch({Insert(Row("a", 1))}, "writer_id: 'hub'"));
  broken.Cancel();
  WriteStream replay(agent_.stub());
  ExpectReplayOutlastsHeldWrite(replay);
}

TEST_F(Order, HeldWriteOfASupersededStreamCannotOverwriteTheReplay) {
  WriteStream stale(agent_.stub());
  SendAndHold(stale, Batch({Insert(Row("a", 1))}, "writer_id: 'hub'"));
  WriteStream replay(agent_.stub());
  ExpectReplayOutlastsHeldWrite(replay);
  EXPECT_THAT(stale.Finish(), ElementsAre(FailedWith(v1::ERROR_CODE_CANCELLED)));
}

TEST_F(Order, CancelledStreamStartsNoNewRequest) {
  WriteStream stream(agent_.stub());
  // The held write then fails, so both a retry and a queued change are waiting to be sent.
  proxy_.Inject("_bulk_docs", {.hold = gate_, .answer = HttpReply{503}});
  ASSERT_TRUE(stream.Send(Batch({Upsert(Row("a", 111))})));
  ASSERT_TRUE(gate_.WaitForArrivals());
  ASSERT_TRUE(stream.Send(Batch({Upsert(Row("a", 222))})));
  SendMarker(stream, "marker");
  const auto has_open_batch = [&] {
    return agent_.Metric("couchdb_agent_oldest_batch_age_seconds") > 0;
  };
  ASSERT_TRUE(WaitUntil(has_open_batch));
  stream.Cancel();
  ASSERT_TRUE(WaitUntil(std::not_fn(has_open_batch)));
  gate_.Open();

  // This one is acknowledged only after all that was ahead of it for the id.
  EXPECT_THAT(Write({Merge(R"({"id":"a","later":true})")}), IsAcknowledged());
  EXPECT_EQ(WritesOf(R"("n":111)"), 1);
  EXPECT_EQ(WritesOf(R"("n":222)"), 0);
  EXPECT_EQ(db_.Body("a"), Json({{"id", "a"}, {"later", true}}));
}

TEST_F(Order, SupersededStreamStartsNoNewRequest) {
  WriteStream stale(agent_.stub());
  SendAndHold(stale, Batch({Upsert(Row("a", 1))}, "writer_id: 'hub'"));
  ASSERT_TRUE(stale.Send(Batch({Upsert(Row("a", 222))})));
  SendMarker(stale, "marker");

  EXPECT_THAT(Write({Upsert(Row("b", 1))}, "writer_id: 'hub'"), IsAcknowledged());
  stale.Send(Batch({Upsert(Row("late", 1))}));
  gate_.Open();
  EXPECT_THAT(stale.Finish(), ElementsAre(FailedWith(v1::ERROR_CODE_CANCELLED)));
  EXPECT_THAT(Write({Merge(R"({"id":"a"})")}, "writer_id: 'hub'"), IsAcknowledged());
  EXPECT_EQ(WritesOf(R"("n":222)"), 0);
  EXPECT_THAT(db_.Ids(), ElementsAre("a", "b", "marker"));
}

TEST_F(Order, NothingIsAcknowledgedAfterAFailedBatch) {
  WriteStream stream(agent_.stub());
  proxy_.Inject("_bulk_docs", {.hold = gate_, .answer = HttpReply{403}});
  ASSERT_TRUE(stream.Send(Batch({Upsert(Row("a", 1))})));
  ASSERT_TRUE(gate_.WaitForArrivals());
  SendMarker(stream, "stored");
  gate_.Open();
  EXPECT_THAT(stream.Finish(), ElementsAre(FailedWith(v1::ERROR_CODE_PERMISSION_DENIED)));
}

TEST_F(Order, RefusedRowEndsTheStreamUnlessTheCallerGoesOn) {
  db_.Put("taken", RowJson("taken", 0));
  const auto results_with = [&](std::string_view options) {
    WriteStream stream(agent_.stub());
    stream.Send(Batch({Insert(Row("taken", 1))}, options));
    stream.Send(Batch({Upsert(Row("next", 1))}));
    return stream.Finish();
  };
  EXPECT_THAT(results_with(""), ElementsAre(FailedWith(v1::ERROR_CODE_DOCUMENT_ALREADY_EXISTS)));
  EXPECT_THAT(results_with("continue_on_refusal: true"),
              ElementsAre(RefusesOnly(0, v1::REFUSAL_CODE_ALREADY_EXISTS, ""), IsAcknowledged()));
}

TEST_F(Order, TruncateRemovesTheWriteThatWasInFlight) {
  WriteStream stream(agent_.stub());
  SendAndHold(stream, Batch({Upsert(Row("a", 1))}));
  auto truncate = std::async(std::launch::async, [&] { return agent_.Truncate(db_.name()); });
  // A truncate that did not wait would finish at once, the database being empty.
  EXPECT_EQ(truncate.wait_for(Duration(300)), std::future_status::timeout);
  gate_.Open();
  EXPECT_THAT(truncate.get(), IsOkAndHolds(EqualsProto("deleted: 1")));
  EXPECT_THAT(stream.Finish(), ElementsAre(IsAcknowledged()));
  EXPECT_THAT(db_.Ids(), IsEmpty());
}

TEST_F(Order, WriteDuringATruncateSurvivesIt) {
  db_.Put("old", RowJson("old", 1));
  proxy_.Inject("_all_docs", Fault::Hold(gate_));
  auto truncate = std::async(std::launch::async, [&] { return agent_.Truncate(db_.name()); });
  EXPECT_TRUE(gate_.WaitForArrivals());
  auto write = std::async(std::launch::async, [&] { return Write({Upsert(Row("new", 1))}); });
  EXPECT_EQ(write.wait_for(Duration(300)), std::future_status::timeout);
  gate_.Open();
  EXPECT_OK(truncate.get());
  EXPECT_THAT(write.get(), IsAcknowledged());
  EXPECT_THAT(db_.Ids(), ElementsAre("new"));
}

TEST_F(Order, KeyChangeKeepsTheOldDocumentUntilTheNewOneIsStored) {
  db_.Put("old", RowJson("old", 1));
  db_.SetValidator("function(doc) { if (doc.n < 0) throw({forbidden: 'negative'}); }");
  v1::Change move = Upsert(Row("new", -1));
  move.set_operation(v1::OPERATION_UPDATE);
  move.set_old_document(Row("old", 1));
  EXPECT_THAT(Write({move}, "continue_on_refusal: true"),
              RefusesOnly(0, v1::REFUSAL_CODE_FORBIDDEN, "negative"));
  EXPECT_EQ(db_.All(), Documents({{"old", RowJson("old", 1)}}));
}

}  // namespace
}  // namespace couchdb_agent::test
