#include <atomic>

#include "absl/strings/escaping.h"
#include "tests/couch/fixture.h"
#include "tests/support/nginx.h"

namespace couchdb_agent::couch {
namespace {

class Failures : public ClientTest {
 protected:
  // The outcome of a write whose first attempt meets `fault`.
  Outcome WriteThrough(const Fault& fault, std::string_view more = {}) {
    proxy_.ClearRequests();
    proxy_.Inject("_bulk_docs", fault);
    return Proxied(more)->Call(WriteOf(db_, "a"));
  }

  const Database db_ = couch_.Create();
};

TEST_F(Failures, ABusyServerIsTriedAgain) {
  for (const int status : {408, 429, 500, 502, 503, 504}) {
    const Outcome outcome = WriteThrough(Fault::Answer(status));
    EXPECT_OK(outcome.status);
    EXPECT_EQ(outcome.uncertain, status != 429) << status;
    EXPECT_EQ(proxy_.Count("_bulk_docs"), 2) << status;
  }
}

TEST_F(Failures, AFinalStatusGetsItsTitleAfterOneAttempt) {
  for (const auto& [status, code] :
       std::map<int, v1::ErrorCode>{{400, v1::ERROR_CODE_REQUEST_REJECTED},
                                    {401, v1::ERROR_CODE_AUTHENTICATION_FAILED},
                                    {403, v1::ERROR_CODE_PERMISSION_DENIED},
                                    {404, v1::ERROR_CODE_DATABASE_NOT_FOUND},
                                    {409, v1::ERROR_CODE_DOCUMENT_CONFLICT},
                                    {413, v1::ERROR_CODE_TOO_LARGE},
                                    {507, v1::ERROR_CODE_SERVER_ERROR}}) {
    const Outcome outcome = WriteThrough(Fault::Answer(status, R"({"error":"e","reason":"why"})"));
    EXPECT_THAT(outcome.status, FailsWith(code, "e: why"));
    EXPECT_EQ(outcome.http_status, status);
    EXPECT_EQ(outcome.uncertain, status >= 500);
    EXPECT_EQ(proxy_.Count("_bulk_docs"), 1);
  }
}

TEST_F(Failures, PagesAreNotDumpedAndReasonsAreCut) {
  const auto message = [&](const std::string& body) {
    const Outcome outcome = WriteThrough(Fault::Answer(502, body), kNoRetries);
    EXPECT_THAT(outcome.status, FailsWith(v1::ERROR_CODE_SERVER_ERROR, "HTTP 502"));
    return Message(outcome.status);
  };
  EXPECT_THAT(message("<html>" + std::string(1 << 20, 'x')), Not(HasSubstr("html")));
  std::string long_reason = "\n";
  for (int i = 0; i < 2000; ++i) long_reason += "é";
  const std::string cut = message(Json{{"reason", long_reason}}.dump());
  EXPECT_THAT(cut, HasSubstr("é..."));
  EXPECT_THAT(cut, Not(HasSubstr("\n")));
  EXPECT_LT(cut.size(), 600);
  for (const std::string& secret :
       {std::string(test::kAdminPassword),
        absl::Base64Escape(std::string(test::kAdminUser) + ":" + test::kAdminPassword)}) {
    EXPECT_THAT(message(Json{{"reason", "saw " + secret}}.dump()), Not(HasSubstr(secret)));
  }
}

// The first goes out again inside libcurl, which must not hide it.
TEST_F(Failures, ALostOrCutReplyIsRetriedAndUncertain) {
  for (const Fault& fault : {Fault::DropReply(), Fault::CutReply()}) {
    const Outcome outcome = WriteThrough(fault);
    EXPECT_OK(outcome.status);
    EXPECT_TRUE(outcome.uncertain);
    EXPECT_EQ(proxy_.Count("_bulk_docs"), 2);
  }
}

TEST_F(Failures, ARequestTimesOut) {
  proxy_.Inject("_bulk_docs", Fault::HoldReply({}));
  const Outcome outcome = Proxied(R"(
      host_credentials { disable_auth: true }
      custom_host_credentials { request_timeout_milliseconds: 500 retry_timeout_milliseconds: 0 })")
                              ->Call(WriteOf(db_, "a"));
  EXPECT_THAT(outcome.status,
              FailsWith(v1::ERROR_CODE_SERVER_UNREACHABLE, "requestTimeoutMilliseconds"));
  EXPECT_TRUE(outcome.uncertain);
}

TEST_F(Failures, ALongPollMayOutlastTheRequestTimeout) {
  db_.Call("PUT", "/_security", Json::object());
  const auto client = Proxied(R"(
      host_credentials { disable_auth: true }
      custom_host_credentials { request_timeout_milliseconds: 1 retry_timeout_milliseconds: 0 })");
  EXPECT_OK(client
                ->Call({.path = "/" + db_.name() + "/_changes?feed=longpoll&timeout=100",
                        .purpose = Purpose::kFeed,
                        .held_for = absl::Minutes(1)})
                .status);
}

TEST_F(Failures, OnlyARetryableErrorOfTheReaderIsRetried) {
  int reads = 0;
  const Outcome outcome = Direct()->Call(
      {.path = "/_up", .read = [&](Reply& reply) {
         EXPECT_GE(reply.body.capacity(), reply.body.size() + 32);
         return MakeError(++reads < 3 ? v1::ERROR_CODE_SERVER_ERROR : v1::ERROR_CODE_INTERNAL,
                          "no");
       }});
  EXPECT_THAT(outcome.status, FailsWith(v1::ERROR_CODE_INTERNAL));
  EXPECT_EQ(reads, 3);
}

TEST_F(Failures, AReplyPastItsLimitIsTooLarge) {
  const Outcome outcome = Direct()->Call({.path = "/_up", .max_reply_bytes = 10});
  EXPECT_THAT(outcome.status, FailsWith(v1::ERROR_CODE_TOO_LARGE));
  EXPECT_EQ(outcome.http_status, 200);
}

TEST_F(Failures, A413IsHeardEvenIfTheServerHangsUpDuringTheUpload) {
  const CouchDb strict("[chttpd]\nmax_http_request_size = 4096");
  const test::Nginx nginx({.server_port = couch_.port(),
                           .directives = "client_max_body_size 4k; lingering_close off;"});
  strict.Open(db_.name()).Create();
  Request write = WriteOf(db_, "a");
  write.body.append(12 << 20, ' ');
  for (const int port : {strict.port(), nginx.port()}) {
    const auto client =
        ClientFor(test::AdminCredentials(port), "configuration { compress_requests: false }");
    for (int i = 0; i < 10; ++i) {
      const Outcome outcome = client->Call(write);
      ASSERT_THAT(outcome.status, FailsWith(v1::ERROR_CODE_TOO_LARGE));
      EXPECT_EQ(outcome.http_status, 413);
    }
  }
}

TEST_F(Failures, ALoadFinishesAtFiveRequestsASecond) {
  proxy_.SetScript(test::RateLimit(5));
  const auto client = Proxied();
  std::vector<std::future<Outcome>> writes(12);
  for (int i = 0; i < 12; ++i) writes[i] = SendAsync(*client, WriteOf(db_, std::to_string(i)));
  for (auto& write : writes) EXPECT_OK(write.get().status);
  EXPECT_EQ(db_.Ids().size(), 12);
}

}  // namespace
}  // namespace couchdb_agent::couch
