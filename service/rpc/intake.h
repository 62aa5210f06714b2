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

// Makes streams take turns at receiving large messages. gRPC takes a whole message in as soon as a
// read is started, before the write budget can count it, so a hundred streams that all found room
// would otherwise buffer a hundred messages at once.
//
// A read cannot be withdrawn, and nothing tells an idle caller from one that is sending. A turn
// therefore lapses after a while, so that idle streams do not keep the others out. Thread-safe.
class Intake {
 public:
  // Ends when its last copy goes, unless it has lapsed.
  using Turn = std::shared_ptr<void>;

  // `clock` is shut down, and the intake's turns have ended, before the intake goes.
  Intake(size_t allowance_bytes, couch::Transport& clock)
      : allowance_(allowance_bytes), clock_(clock) {}

  // Calls `granted`, possibly at once, when `bytes` fit beside the turns under way. Turns are
  // granted in the order in which they were asked for.
  void Reserve(size_t bytes, absl::Duration lapse, std::function<void(Turn)> granted);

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
