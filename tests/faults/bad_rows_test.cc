// One bad row never costs its neighbours, and a strict server only slows a load down.

#include "tests/faults/scene.h"
#include "tests/support/nginx.h"

namespace couchdb_agent::test {
namespace {

using testing::ElementsAre;

constexpr char kGoOn[] = "continue_on_refusal: true";
constexpr char kNoNegatives[] =
    "function(doc) { if (doc.n < 0) throw({forbidden: 'n must not be negative'}); }";

using BadRows = Scene;

TEST_F(BadRows, HugeRowAmongSmallOnesIsTheOnlyOneRefused) {
  std::vector<v1::Change> rows = Rows(1000);
  rows[500] = Upsert(R"({"id":"huge","text":")" + std::string(9'000'000, 'x') + "\"}");
  const v1::WriteBatchResponse result = Write(rows, kGoOn);
  ASSERT_THAT(result, RefusesOnly(500, v1::REFUSAL_CODE_TOO_LARGE, ""));
  EXPECT_EQ(result.refused(0).id(), "huge");
  EXPECT_EQ(db_.Ids().size(), 999U);
}

TEST_F(BadRows, RowOverALowerDocumentLimitIsFoundInsideItsRequest) {
  const CouchDb strict("[couchdb]\nmax_document_size = 2000");
  ASSERT_OK(agent_.Configure(strict.credentials(), db_.name()));
  std::vector<v1::Change> rows = Rows(100);
  rows[37] = Upsert(R"({"id":"large","text":")" + std::string(3000, 'x') + "\"}");
  EXPECT_THAT(Write(rows, kGoOn), RefusesOnly(37, v1::REFUSAL_CODE_TOO_LARGE, ""));
  EXPECT_EQ(strict.Open(db_.name()).Ids().size(), 99U);
}

TEST_F(BadRows, RequestsShrinkToAProxysBodyLimit) {
  const Nginx nginx(
      {.server_port = CouchDb::Shared().port(), .directives = "client_max_body_size 8k;"});
  ASSERT_OK(agent_.Configure(AdminCredentials(nginx.port()), db_.name(),
                             "configuration { compress_requests: false }"));
  // The second time, the lookups are too large as well.
  EXPECT_THAT(Write(Rows(1000, 100)), IsAcknowledged());
  EXPECT_THAT(Write(Rows(1000, 101), "snapshot: true"), IsAcknowledged());
  EXPECT_EQ(db_.Ids().size(), 1000U);
  EXPECT_EQ(db_.Body("row999").value("text", "").size(), 102U);
  EXPECT_THAT(agent_.Truncate(db_.name()), IsOkAndHolds(EqualsProto("deleted: 1000")));
}

TEST_F(BadRows, RequestsShrinkToTheServersBodyLimit) {
  const CouchDb strict("[chttpd]\nmax_http_request_size = 16384");
  for (const std::string compress : {"true", "false"}) {
    ASSERT_OK(agent_.Configure(strict.credentials(), compress,
                               "configuration { compress_requests: " + compress + " }"));
    std::vector<v1::Change> rows = Rows(1000, 200);
    EXPECT_THAT(agent_.Write(BatchOf(compress, rows)), IsAcknowledged());
    EXPECT_EQ(strict.Open(compress).Ids().size(), 1000U);
  }
}

TEST_F(BadRows, ReservedKeyIsRefusedAlone) {
  for (const char* id : {"_x", "_design/evil", "_local/hidden"}) {
    EXPECT_THAT(Write({Upsert(Row("a", 1)), Upsert(Row(id, 1)), Upsert(Row("b", 1))}, kGoOn),
                RefusesOnly(1, v1::REFUSAL_CODE_INVALID_KEY, "_"));
  }
  EXPECT_THAT(db_.Ids(), ElementsAre("a", "b"));
  EXPECT_EQ(db_.Request("GET", "/_local/hidden").status, 404);
}

TEST_F(BadRows, RowThatWouldMakeCouchDbRefuseTheRequestIsRefusedAlone) {
  for (const char* bad :
       {R"({"id":"x","n":1e400})", R"({"id":"x","text":"\ud800"})", R"({"id":"x","_field":1})"}) {
    const v1::WriteBatchResponse result =
        Write({Upsert(Row("a", 1)), Upsert(bad), Upsert(Row("b", 1))}, kGoOn);
    ASSERT_EQ(result.refused_size(), 1) << bad << result.DebugString();
    EXPECT_EQ(result.refused(0).index(), 1);
    EXPECT_THAT(db_.Ids(), ElementsAre("a", "b"));
    ASSERT_OK(agent_.Truncate(db_.name()));
  }
}

TEST_F(BadRows, ValidationFunctionRefusesOneRowWithItsReason) {
  db_.SetValidator(kNoNegatives);
  EXPECT_THAT(Write({Upsert(Row("a", 1)), Upsert(Row("b", -1)), Upsert(Row("c", 1))}, kGoOn),
              RefusesOnly(1, v1::REFUSAL_CODE_FORBIDDEN, "n must not be negative"));
  EXPECT_THAT(db_.Ids(), ElementsAre("_design/validator", "a", "c"));
}

TEST_F(BadRows, RefusedRowDoesNotCostAnEarlierChangeOfItsDocument) {
  db_.SetValidator(kNoNegatives);
  EXPECT_THAT(
      Write({Upsert(Row("a", 1)), Merge(Row("a", -1)), Merge(R"({"id":"a","m":2})")}, kGoOn),
      RefusesOnly(1, v1::REFUSAL_CODE_FORBIDDEN, "negative"));
  EXPECT_EQ(db_.Body("a"), Json({{"id", "a"}, {"n", 1}, {"m", 2}}));
}

TEST_F(BadRows, PlainKeyInAPartitionedDatabaseIsToldTheRule) {
  const Database partitioned = CouchDb::Shared().Create("q=2&partitioned=true");
  ASSERT_OK(agent_.Configure(proxy_.credentials(), partitioned.name()));
  const v1::WriteBatchRequest batch =
      BatchOf(partitioned.name(),
              {Upsert(Row("eu:1", 1)), Upsert(Row("42", 1)), Upsert(Row("us:1", 1))}, kGoOn);
  EXPECT_THAT(agent_.Write(batch), RefusesOnly(1, v1::REFUSAL_CODE_INVALID_KEY, "partition:id"));
  EXPECT_THAT(partitioned.Ids(), ElementsAre("eu:1", "us:1"));
}

TEST_F(BadRows, LoadSlowsDownToFiveRequestsASecond) {
  Configure("configuration { write_batch_size: 10 }");
  proxy_.SetScript(RateLimit(5));
  EXPECT_THAT(Write(Rows(100), "snapshot: true"), IsAcknowledged());
  EXPECT_EQ(db_.Ids().size(), 100U);
}

TEST_F(BadRows, RefusedLoginOrAccessStopsAtOnceWithTheRemedy) {
  for (const auto& [status, code] : {std::pair(401, v1::ERROR_CODE_AUTHENTICATION_FAILED),
                                     std::pair(403, v1::ERROR_CODE_PERMISSION_DENIED)}) {
    proxy_.Heal();
    proxy_.ClearRequests();
    proxy_.Inject("_bulk_docs", Fault::Answer(status), FaultProxy::kAlways);
    const v1::WriteBatchResponse result = Write(Rows(3), kGoOn);
    EXPECT_THAT(result, FailedWith(code));
    EXPECT_FALSE(result.error().retryable());
    EXPECT_NE(result.error().remedy(), "");
    EXPECT_EQ(proxy_.Count("_bulk_docs"), 1);
  }
}

}  // namespace
}  // namespace couchdb_agent::test
