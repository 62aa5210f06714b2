#include "client/lib/retry.h"

#include <gtest/gtest.h>

#include "tests/support/matchers.h"

namespace couchdb_agent::test {
namespace {

using couchsync::Backoff;
using std::chrono::milliseconds;

TEST(BackoffTest, AFailureThatNoRetryHelpsIsReturnedAsItIs) {
  const absl::Status failure = MakeError(v1::ERROR_CODE_AUTHENTICATION_FAILED, "401");
  EXPECT_EQ(Backoff({}).Wait(failure, {}), failure);
}

TEST(BackoffTest, ProgressStartsANewDeadline) {
  Backoff backoff({.deadline = milliseconds(1), .first_delay = milliseconds(10)});
  const absl::Status failure = MakeError(v1::ERROR_CODE_SERVER_ERROR, "503");
  EXPECT_OK(backoff.Wait(failure, {}));
  EXPECT_EQ(backoff.Wait(failure, {}), failure);
  backoff.Reset();
  EXPECT_OK(backoff.Wait(failure, {}));
}

TEST(BackoffTest, ALostAgentIsGivenTimeToSettle) {
  Backoff backoff({.first_delay = milliseconds(0), .settle_delay = milliseconds(100)});
  const auto start = std::chrono::steady_clock::now();
  EXPECT_OK(backoff.Wait(MakeError(v1::ERROR_CODE_AGENT_UNAVAILABLE, "gone"), {}));
  EXPECT_GE(std::chrono::steady_clock::now() - start, milliseconds(100));
}

TEST(BackoffTest, AStopRequestEndsTheWait) {
  std::stop_source stop;
  Backoff backoff({.first_delay = std::chrono::hours(10),
                   .on_retry = [&](const absl::Status&) { stop.request_stop(); }});
  EXPECT_THAT(backoff.Wait(MakeError(v1::ERROR_CODE_SERVER_ERROR, "503"), stop.get_token()),
              FailsWith(v1::ERROR_CODE_CANCELLED));
}

}  // namespace
}  // namespace couchdb_agent::test
