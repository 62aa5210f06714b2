#include "client/lib/retry.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "absl/random/random.h"
#include "client/lib/call.h"

namespace couchsync {

using couchdb_agent::HasCode;

bool IsRecoverable(const absl::Status& failure) {
  const v1::Error error = couchdb_agent::ToError(failure);
  return error.retryable() || error.code() == v1::ERROR_CODE_NOT_CONFIGURED;
}

absl::Status Backoff::Wait(const absl::Status& failure, const std::stop_token& stop) {
  if (stop.stop_requested()) return StoppedError();
  if (!IsRecoverable(failure)) return failure;

  const auto now = std::chrono::steady_clock::now();
  if (!failing_since_) {
    failing_since_ = now;
    delay_ = options_.first_delay;
    // An agent may forget an idle pipeline at any time, which is no fault.
    if (HasCode(failure, v1::ERROR_CODE_NOT_CONFIGURED)) return absl::OkStatus();
  }
  if (now - *failing_since_ >= options_.deadline) return failure;
  if (options_.on_retry) options_.on_retry(failure);

  absl::BitGen random;
  std::chrono::milliseconds wait(absl::Uniform(random, delay_.count() / 2, delay_.count() + 1));
  if (HasCode(failure, v1::ERROR_CODE_AGENT_UNAVAILABLE)) {
    wait = std::max(wait, options_.settle_delay);
  }
  delay_ = std::min(delay_ * 2, options_.longest_delay);
  return SleepFor(wait, stop) ? absl::OkStatus() : StoppedError();
}

bool SleepFor(std::chrono::nanoseconds duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace couchsync
