#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <memory>

#include "absl/time/time.h"
#include "service/base/mutex.h"
#include "service/couch/transport.h"

namespace couchdb_agent::rpc {

// Bounds the bytes that some step of the work holds at once, by making it wait its turn.
// Thread-safe.
class Turns {
 public:
  // Ends when its last copy goes, unless it has lapsed.
  using Turn = std::shared_ptr<void>;

  // `clock` is shut down, and every turn has ended, before this object goes.
  Turns(size_t allowance_bytes, couch::Transport& clock)
      : allowance_(allowance_bytes), clock_(clock) {}

  // Calls `granted`, possibly at once, when `bytes` fit beside the turns under way. Turns are
  // granted in the order in which they were asked for. After `lapse` a turn no longer counts.
  void Reserve(size_t bytes, absl::Duration lapse, std::function<void(Turn)> granted);

  // A turn that neither waits nor lapses, for bytes that are already here.
  Turn Seize(size_t bytes);

 private:
  struct Waiter {
    size_t bytes;
    absl::Duration lapse;
    std::function<void(Turn)> granted;
  };
  struct Reservation {
    size_t bytes;
    absl::Time lapses_at;
  };

  void Grant();
  bool Fits(size_t bytes) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Turn Begin(const Waiter& waiter) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void LookAgainSoon() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const size_t allowance_;
  couch::Transport& clock_;
  base::Mutex mutex_;
  std::deque<Waiter> waiters_ ABSL_GUARDED_BY(mutex_);
  std::list<Reservation> reservations_ ABSL_GUARDED_BY(mutex_);
  bool granting_ ABSL_GUARDED_BY(mutex_) = false;
  bool timer_set_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace couchdb_agent::rpc
