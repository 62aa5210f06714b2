#include "service/metrics/http_server.h"

#include <curl/curl.h>
#include <gmock/gmock.h>

#include <atomic>
#include <utility>

#include "proto/support/error.h"

namespace couchdb_agent::metrics {
namespace {

using ::testing::HasSubstr;
using ::testing::Pair;

size_t AppendBody(char* data, size_t /*one*/, size_t size, std::string* body) {
  body->append(data, size);
  return size;
}

class HttpServerTest : public testing::Test {
 protected:
  void SetUp() override {
    auto server = HttpServer::Start("127.0.0.1:0", {.metrics = [] { return "rate 100%s\n"; },
                                                    .ready = [this] { return ready_.load(); }});
    ASSERT_TRUE(server.ok()) << server.status();
    server_ = *std::move(server);
    address_ = "127.0.0.1:" + std::to_string(server_->port());
  }

  std::pair<long, std::string> Ask(const std::string& path, const char* method = "GET") {
    const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
    std::pair<long, std::string> answer;
    curl_easy_setopt(curl.get(), CURLOPT_URL, ("http://" + address_ + path).c_str());
    curl_easy_setopt(curl.get(), CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(curl.get(), CURLOPT_PROXY, "");
    curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, AppendBody);
    curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &answer.second);
    EXPECT_EQ(curl_easy_perform(curl.get()), CURLE_OK);
    curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &answer.first);
    return answer;
  }

  std::atomic<bool> ready_ = true;
  std::unique_ptr<HttpServer> server_;
  std::string address_;
};

TEST_F(HttpServerTest, ServesTheMetricsAsGiven) {
  EXPECT_THAT(Ask("/metrics?a=b"), Pair(200, "rate 100%s\n"));
}

TEST_F(HttpServerTest, StaysAliveWhileNotReady) {
  EXPECT_EQ(Ask("/readyz").first, 200);
  ready_ = false;
  EXPECT_EQ(Ask("/readyz").first, 503);
  EXPECT_EQ(Ask("/healthz").first, 200);
}

TEST_F(HttpServerTest, ServesNothingElse) {
  EXPECT_THAT(Ask("/"), Pair(404, HasSubstr("/metrics")));
  EXPECT_EQ(Ask("/metrics", "DELETE").first, 405);
}

TEST_F(HttpServerTest, ATakenPortIsAnErrorUntilItIsGivenUp) {
  const absl::Status taken = HttpServer::Start(address_, {}).status();
  EXPECT_THAT(Message(taken), HasSubstr(address_));
  EXPECT_EQ(Ask("/healthz").first, 200);
  server_.reset();
  EXPECT_TRUE(HttpServer::Start(address_, {}).ok());
}

TEST_F(HttpServerTest, RefusesAnythingButOneHostAndPort) {
  for (const char* address :
       {"", "0", ":0", "127.0.0.1", "127.0.0.1:0s", "127.0.0.1:0,127.0.0.1:0", "127.0.0.1:99999"}) {
    EXPECT_TRUE(
        HasCode(HttpServer::Start(address, {}).status(), v1::ERROR_CODE_INVALID_CONFIGURATION))
        << address;
  }
}

}  // namespace
}  // namespace couchdb_agent::metrics
