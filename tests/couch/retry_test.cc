// The retry loop's timing, on a clock that only moves when nothing is left to do.

#include <map>
#include <optional>

#include "tests/couch/fixture.h"

namespace couchdb_agent::couch {
namespace {

class ScriptedTransport final : public Transport {
 public:
  void Start(Exchange exchange, std::function<void(Response)> done) override {
    Response response{.ending = Ending::kAbandoned};
    if (!exchange.abandoned || !exchange.abandoned()) {
      urls.push_back(exchange.url);
      times.push_back(now_ - absl::UnixEpoch());
      response = script(exchange);
    }
    After(absl::Milliseconds(1), [done, response] { done(response); });
  }
  void After(absl::Duration delay, std::function<void()> task) override {
    tasks_.emplace(now_ + delay, std::move(task));
  }
  absl::Time Now() const override { return now_; }
  void Shutdown() override {}

  void Run() {
    while (!tasks_.empty()) {
      const auto next = tasks_.extract(tasks_.begin());
      now_ = next.key();
      next.mapped()();
    }
  }

  std::function<Response(const Exchange&)> script;
  std::vector<std::string> urls;
  std::vector<absl::Duration> times;

 private:
  absl::Time now_;
  std::multimap<absl::Time, std::function<void()>> tasks_;
};

Response Answering(int status, absl::Duration retry_after = {}) {
  return {.reply = {status}, .retry_after = retry_after, .times_sent = 1};
}

class Retry : public testing::Test {
 protected:
  std::shared_ptr<Client> Scripted(std::string_view more = {}) {
    return *Connect(transport_, OptionsFor(test::FromText<v1::HostCredentials>("host: 'a'"), more));
  }
  Outcome Run(Client& client, Request request = {}) {
    std::future<Outcome> outcome = SendAsync(client, std::move(request));
    transport_->Run();
    return outcome.get();
  }
  void AlwaysGive(const Response& response) {
    transport_->script = [response](const Exchange&) { return response; };
  }

  const std::shared_ptr<ScriptedTransport> transport_ = std::make_shared<ScriptedTransport>();
  std::vector<absl::Duration>& times_ = transport_->times;
};

TEST_F(Retry, WaitsGrowUntilTheDeadlineAndTheLastFailureIsReported) {
  AlwaysGive(Answering(503));
  const Outcome outcome = Run(*Scripted());
  EXPECT_THAT(outcome.status, FailsWith(v1::ERROR_CODE_SERVER_ERROR, "503"));
  EXPECT_EQ(outcome.http_status, 503);
  ASSERT_THAT(times_, testing::SizeIs(testing::AllOf(testing::Gt(15), testing::Lt(35))));
  EXPECT_LT(times_[1], absl::Milliseconds(102));
  EXPECT_GT(times_[8] - times_[7], absl::Seconds(2));
  EXPECT_EQ(absl::ToInt64Seconds(times_.back()), 60);
}

TEST_F(Retry, BackoffIsJitteredAndCapped) {
  std::set<absl::Duration> waits;
  for (int i = 0; i < 100; ++i) waits.insert(Backoff(1000));
  EXPECT_GT(waits.size(), 50);
  EXPECT_GE(*waits.begin(), absl::Milliseconds(2500));
  EXPECT_LE(*waits.rbegin(), absl::Seconds(5));
}

TEST_F(Retry, RetryAfterIsWaitedOut) {
  transport_->script = [&](const Exchange&) {
    return times_.size() == 1 ? Answering(429, absl::Seconds(20)) : Answering(200);
  };
  EXPECT_OK(Run(*Scripted()).status);
  EXPECT_GE(times_.at(1), absl::Seconds(20));
}

TEST_F(Retry, RetryAfterPastTheDeadlineFailsAtOnce) {
  AlwaysGive(Answering(429, absl::Hours(1)));
  EXPECT_THAT(Run(*Scripted()).status, FailsWith(v1::ERROR_CODE_SERVER_OVERLOADED));
  EXPECT_EQ(times_.size(), 1);
}

TEST_F(Retry, FailFastTriesEachNodeOnceInOrderAndNamesThemAll) {
  AlwaysGive({.ending = Ending::kUnreachable});
  const Outcome outcome = Run(*Scripted("host_credentials { additional_hosts: 'b,c:1' }"),
                              {.path = "/x", .fail_fast = true});
  EXPECT_THAT(transport_->urls, ElementsAre("http://a:5984/x", "http://b:5984/x", "http://c:1/x"));
  EXPECT_THAT(outcome.status, FailsWith(v1::ERROR_CODE_SERVER_UNREACHABLE, "a:5984"));
  EXPECT_THAT(Message(outcome.status), HasSubstr("c:1"));
  EXPECT_FALSE(outcome.uncertain);
}

TEST_F(Retry, FailFastStillWaitsForARateLimit) {
  transport_->script = [&](const Exchange&) { return Answering(times_.size() < 3 ? 429 : 200); };
  EXPECT_OK(Run(*Scripted(), {.fail_fast = true}).status);
}

TEST_F(Retry, ARefusedCertificateIsNotTriedAgain) {
  AlwaysGive({.ending = Ending::kUntrusted});
  const Outcome outcome = Run(*Scripted("host_credentials { additional_hosts: 'b' }"));
  EXPECT_EQ(times_.size(), 2);
  EXPECT_FALSE(ToError(outcome.status).retryable());
}

TEST_F(Retry, AbandoningEndsTheWait) {
  AlwaysGive(Answering(503, absl::Seconds(30)));
  const auto elapsed = [&] { return transport_->Now() - absl::UnixEpoch(); };
  const Outcome outcome =
      Run(*Scripted(), {.abandoned = [&] { return elapsed() > absl::Seconds(1); }});
  EXPECT_THAT(outcome.status, FailsWith(v1::ERROR_CODE_CANCELLED));
  EXPECT_TRUE(outcome.uncertain);
  EXPECT_EQ(times_.size(), 1);
  EXPECT_LT(elapsed(), absl::Seconds(2));
}

TEST_F(Retry, ALongLoadRunsNearARateLimitAndSpeedsUpWhenItIsLifted) {
  constexpr int kRequests = 3000;
  absl::Duration gap = absl::Milliseconds(200);
  absl::Time last_served = absl::InfinitePast();
  transport_->script = [&](const Exchange&) {
    if (transport_->Now() < last_served + gap) return Answering(429);
    last_served = transport_->Now();
    return Answering(201);
  };
  const std::shared_ptr<Client> client = Scripted();
  const auto time_load = [&] {
    const absl::Time start = transport_->Now();
    int unsent = kRequests;
    std::function<void(const Outcome&)> send_next = [&](const Outcome& previous) {
      EXPECT_OK(previous.status);
      if (unsent-- > 0) client->Send({}, send_next);
    };
    for (int i = 0; i < 32; ++i) send_next({});
    transport_->Run();
    return transport_->Now() - start;
  };
  EXPECT_LT(time_load(), kRequests * gap * 1.7);
  EXPECT_LT(times_.size(), kRequests * 1.3);
  gap = absl::ZeroDuration();
  EXPECT_LT(time_load(), absl::Seconds(10));
}

}  // namespace
}  // namespace couchdb_agent::couch
