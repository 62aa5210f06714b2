#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>

#include "absl/status/status.h"

namespace couchsync {

// How long a caller keeps trying after a failure that a retry can help.
struct RetryOptions {
  // Counted from the first failure since the last progress.
  std::chrono::milliseconds deadline = std::chrono::minutes(2);
  std::chrono::milliseconds first_delay{100};
  std::chrono::milliseconds longest_delay{5000};
  // The least wait after losing the agent. A request that it left at CouchDB lands in this time,
  // and so cannot overwrite the replay.
  std::chrono::milliseconds settle_delay{1000};
  // Told of each failure that will be retried, on the thread that retries.
  std::function<void(const absl::Status&)> on_retry;
};

// Whether another attempt, after configuring again, can get past `failure`.
bool IsRecoverable(const absl::Status& failure);

// The waits between the attempts at one job. For one thread.
class Backoff {
 public:
  explicit Backoff(RetryOptions options) : options_(std::move(options)) {}

  // Waits and returns OK if `failure` deserves another attempt, and otherwise returns the status
  // to give up with.
  absl::Status Wait(const absl::Status& failure, const std::stop_token& stop);

  // Notes progress: the next failure starts a new deadline.
  void Reset() { failing_since_.reset(); }

 private:
  const RetryOptions options_;
  std::optional<std::chrono::steady_clock::time_point> failing_since_;
  std::chrono::milliseconds delay_{0};
};

// Sleeps, and returns false as soon as a stop is requested.
bool SleepFor(std::chrono::nanoseconds duration, const std::stop_token& stop);

}  // namespace couchsync
