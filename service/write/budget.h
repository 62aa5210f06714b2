#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "service/base/mutex.h"

namespace couchdb_agent::write {

// The one bound on the rows that a process holds. Thread-safe.
//
// A pipeline may fill three quarters of what the others leave free, so one whose server has stalled
// does not stop the rest.
class Budget {
 public:
  // One pipeline's share. It must be empty when it goes.
  class Account {
   public:
    explicit Account(Budget& budget) : budget_(budget) {}

    // Always succeeds, since the bytes are already in memory.
    void Charge(size_t bytes);
    void Release(size_t bytes);
    size_t used() const;
    bool HasRoom() const;

    // Calls `task`, possibly at once, when this account has room, unless `owner` is forgotten.
    void WhenRoom(const void* owner, std::function<void()> task);
    void Forget(const void* owner);

   private:
    friend class Budget;

    Budget& budget_;
    size_t used_ = 0;  // Guarded by the budget's mutex.
  };

  explicit Budget(size_t bytes) : capacity_(bytes) {}

  size_t used() const;

 private:
  struct Waiter {
    const Account* account;
    const void* owner;
    std::function<void()> task;
  };

  bool HasRoom(const Account& account) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::vector<Waiter> TakeWaiters(const std::function<bool(const Waiter&)>& pick)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const size_t capacity_;
  mutable base::Mutex mutex_;
  size_t used_ ABSL_GUARDED_BY(mutex_) = 0;
  std::vector<Waiter> waiters_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace couchdb_agent::write
