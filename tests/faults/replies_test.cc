// Replies that are lost, doubtful or only partly good.

#include "tests/faults/model/bulk_faults.h"
#include "tests/faults/scene.h"

namespace couchdb_agent::test {
namespace {

constexpr char kBelowQuorumMetric[] = "couchdb_agent_below_quorum_total";
constexpr char kShortRetries[] = "custom_host_credentials { retry_timeout_milliseconds: 300 }";

class Replies : public Scene {
 protected:
  // Gives the next `times` writes the fault that `make` derives from each.
  void BreakWrites(Script make, int times = 1) {
    proxy_.SetScript([make = std::move(make), times](const ProxiedRequest& request) mutable {
      return request.Matches("_bulk_docs") && times-- > 0 ? make(request) : Fault::Pass();
    });
  }
};

TEST_F(Replies, LostReplyToAnInsertGivesNoFalseDuplicate) {
  proxy_.Inject("_bulk_docs", Fault::DropReply());
  // CouchDB spells these numbers differently when it gives them back.
  EXPECT_THAT(Write({Insert(R"({"id":"a","price":1.10,"big":1E+3})")}), IsAcknowledged());
  EXPECT_THAT(db_.Get("a").value("_rev", ""), testing::StartsWith("1-"));
}

TEST_F(Replies, LostReplyToAnInsertAndItsPatchGivesNoFalseDuplicate) {
  proxy_.Inject("_bulk_docs", Fault::DropReply());
  EXPECT_THAT(Write({Insert(Row("a", 1)), Merge(Row("a", 2))}), IsAcknowledged());
  EXPECT_EQ(db_.Body("a"), RowJson("a", 2));
}

TEST_F(Replies, LostReplyDoesNotHideATrueDuplicate) {
  db_.Put("a", RowJson("a", 0));
  proxy_.Inject("_bulk_docs", Fault::DropReply());
  EXPECT_THAT(Write({Insert(Row("b", 1)), Insert(Row("a", 1))}, "continue_on_refusal: true"),
              RefusesOnly(1, v1::REFUSAL_CODE_ALREADY_EXISTS, ""));
  EXPECT_EQ(db_.Body("a"), RowJson("a", 0));
}

TEST_F(Replies, UnreadableRepliesAreNeverASuccess) {
  Configure(kShortRetries);
  for (const char* body : {"", "[]", "{}", "<html>OK</html>", R"([{"ok":true,"id":"a")", "[{}]",
                           R"([{"ok":true,"id":"other","rev":"1-abc"}])"}) {
    proxy_.Heal();
    proxy_.Inject("_bulk_docs", Fault::Answer(201, body), FaultProxy::kAlways);
    EXPECT_THAT(Write({Upsert(Row("a", 1))}), FailedWith(v1::ERROR_CODE_SERVER_ERROR)) << body;
  }
}

TEST_F(Replies, ReplyLaterThanTheTimeoutIsRetried) {
  Configure("custom_host_credentials { request_timeout_milliseconds: 1000 }");
  proxy_.Inject("_bulk_docs", Fault::HoldReply(Gate()));
  EXPECT_THAT(Write({Insert(Row("a", 1))}), IsAcknowledged());
  EXPECT_EQ(db_.Body("a"), RowJson("a", 1));
}

TEST_F(Replies, WriteBelowQuorumIsReadBackAndCounted) {
  proxy_.Inject("_bulk_docs", BelowQuorum());
  EXPECT_THAT(Write({Insert(Row("a", 1)), Insert(Row("b", 1))}), IsAcknowledged());
  EXPECT_TRUE(proxy_.Requests().back().Matches("_bulk_get"));
  EXPECT_EQ(agent_.Metric(kBelowQuorumMetric), 2);
}

TEST_F(Replies, WriteBelowQuorumThatTheReadDoesNotFindIsWrittenAgain) {
  db_.Put("changed", RowJson("changed", 0));
  db_.Put("deleted", RowJson("deleted", 0));
  BreakWrites(BelowQuorumAndLost, 2);
  EXPECT_THAT(Write({Insert(Row("new", 1)), Upsert(Row("changed", 1)), Delete(Row("deleted", 0))}),
              IsAcknowledged());
  EXPECT_EQ(db_.All(), Documents({{"changed", RowJson("changed", 1)}, {"new", RowJson("new", 1)}}));
}

TEST_F(Replies, WriteBelowQuorumIsNotAcknowledgedWithoutTheRead) {
  Configure(kShortRetries);
  proxy_.SetScript([written = false](const ProxiedRequest& request) mutable {
    if (written) return Fault::Answer(503);
    written = request.Matches("_bulk_docs");
    return written ? BelowQuorum() : Fault::Pass();
  });
  EXPECT_THAT(Write({Insert(Row("a", 1))}), FailedWith(v1::ERROR_CODE_SERVER_ERROR));
}

TEST_F(Replies, ServerErrorWithSomeDocumentsStoredIsCompleted) {
  BreakWrites(
      [](const auto& request) { return PartlyStored(request, 500, "internal_server_error"); });
  EXPECT_THAT(Write({Insert(Row("a", 1)), Insert(Row("b", 1)), Insert(Row("c", 1))}),
              IsAcknowledged());
  EXPECT_THAT(db_.Ids(), testing::ElementsAre("a", "b", "c"));
}

TEST_F(Replies, FullDiskFailsTheBatchAndBlamesNoRow) {
  Configure(kShortRetries);
  BreakWrites(
      [](const auto& request) { return PartlyStored(request, 201, "insufficient_storage"); },
      FaultProxy::kAlways);
  const v1::WriteBatchResponse result = Write(Rows(3), "continue_on_refusal: true");
  EXPECT_THAT(result, FailedWith(v1::ERROR_CODE_SERVER_ERROR));
  EXPECT_TRUE(result.error().retryable());
  EXPECT_EQ(result.refused_size(), 0);
}

}  // namespace
}  // namespace couchdb_agent::test
