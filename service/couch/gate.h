#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <utility>

#include "absl/time/time.h"
#include "service/base/mutex.h"
#include "service/couch/transport.h"

namespace couchdb_agent::couch {

// Admits a client's attempts: at most `limit` at a time, and spaced out while the server answers
// 429. Backoff alone would not do, since fresh requests would keep taking the turn of one that
// waits until its deadline passed. Thread-safe; callbacks run outside the lock.
class Gate : public std::enable_shared_from_this<Gate> {
 public:
  // Tells which rate an attempt was admitted under.
  using Pass = int64_t;

  struct Waiter {
    // An abandoned waiter is admitted out of turn, as it will send nothing.
    std::function<bool()> abandoned;
    std::function<void(Pass)> admit;
    // A retry goes before first attempts.
    bool retry = false;
  };

  Gate(std::shared_ptr<Transport> transport, int limit)
      : transport_(std::move(transport)), limit_(limit) {}

  // `admit` may be called inside this call.
  void Enter(Waiter waiter);

  // Once for each admission. `http_status` is 0 without an answer.
  void Leave(Pass pass, int http_status);

 private:
  void Admit();
  void EndPause();
  void AdmitAbandoned();
  void Schedule(absl::Duration delay, void (Gate::*step)());

  const std::shared_ptr<Transport> transport_;
  const int limit_;
  base::Mutex mutex_;
  std::deque<std::shared_ptr<Waiter>> waiting_ ABSL_GUARDED_BY(mutex_);
  int admitted_ ABSL_GUARDED_BY(mutex_) = 0;
  // The pause after each admission.
  absl::Duration spacing_ ABSL_GUARDED_BY(mutex_);
  Pass slowdowns_ ABSL_GUARDED_BY(mutex_) = 0;
  bool paused_ ABSL_GUARDED_BY(mutex_) = false;
  bool polling_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace couchdb_agent::couch
