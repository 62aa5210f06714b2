#include "service/write/budget.h"

#include <utility>

namespace couchdb_agent::write {

void Budget::Account::Charge(size_t bytes) {
  base::MutexLock lock(budget_.mutex_);
  used_ += bytes;
  budget_.used_ += bytes;
}

void Budget::Account::Release(size_t bytes) {
  std::vector<Waiter> ready;
  {
    base::MutexLock lock(budget_.mutex_);
    used_ -= bytes;
    budget_.used_ -= bytes;
    ready = budget_.TakeWaiters([this](const Waiter& waiter) ABSL_NO_THREAD_SAFETY_ANALYSIS {
      return budget_.HasRoom(*waiter.account);
    });
  }
  for (const Waiter& waiter : ready) waiter.task();
}

size_t Budget::Account::used() const {
  base::MutexLock lock(budget_.mutex_);
  return used_;
}

bool Budget::Account::HasRoom() const {
  base::MutexLock lock(budget_.mutex_);
  return budget_.HasRoom(*this);
}

void Budget::Account::WhenRoom(const void* owner, std::function<void()> task) {
  {
    base::MutexLock lock(budget_.mutex_);
    if (!budget_.HasRoom(*this)) {
      budget_.waiters_.push_back({this, owner, std::move(task)});
      return;
    }
  }
  task();
}

void Budget::Account::Forget(const void* owner) {
  // Declared first, since a task's destructor may call back.
  std::vector<Waiter> forgotten;
  base::MutexLock lock(budget_.mutex_);
  forgotten = budget_.TakeWaiters([&](const Waiter& waiter) { return waiter.owner == owner; });
}

size_t Budget::used() const {
  base::MutexLock lock(mutex_);
  return used_;
}

bool Budget::HasRoom(const Account& account) const {
  if (used_ < capacity_ && account.used_ < 3 * (capacity_ - used_)) return true;
  // A message is charged after it was read, so a stalled pipeline's last one can overdraw.
  return account.used_ < capacity_ / 32 && used_ < capacity_ * 3 / 2;
}

std::vector<Budget::Waiter> Budget::TakeWaiters(const std::function<bool(const Waiter&)>& pick) {
  std::vector<Waiter> taken;
  for (Waiter& waiter : std::exchange(waiters_, {})) {
    (pick(waiter) ? taken : waiters_).push_back(std::move(waiter));
  }
  return taken;
}

}  // namespace couchdb_agent::write
