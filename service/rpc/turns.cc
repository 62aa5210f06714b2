#include "service/rpc/turns.h"

#include <utility>

namespace couchdb_agent::rpc {

void Turns::Reserve(size_t bytes, absl::Duration lapse, std::function<void(Turn)> granted) {
  {
    base::MutexLock lock(mutex_);
    waiters_.push_back({bytes, lapse, std::move(granted)});
  }
  Grant();
}

Turns::Turn Turns::Seize(size_t bytes) {
  base::MutexLock lock(mutex_);
  return Begin({bytes, absl::InfiniteDuration()});
}

void Turns::Grant() {
  base::MutexLock lock(mutex_);
  // A waiter may hand its turn straight back; the loop that is running then serves the next.
  if (std::exchange(granting_, true)) return;
  while (!waiters_.empty() && Fits(waiters_.front().bytes)) {
    Waiter waiter = std::move(waiters_.front());
    waiters_.pop_front();
    Turn turn = Begin(waiter);
    mutex_.unlock();
    std::exchange(waiter.granted, nullptr)(std::move(turn));
    mutex_.lock();
  }
  granting_ = false;
  if (!waiters_.empty()) LookAgainSoon();
}

bool Turns::Fits(size_t bytes) const {
  const absl::Time now = clock_.Now();
  size_t reserved = 0;
  for (const Reservation& reservation : reservations_) {
    if (reservation.lapses_at > now) reserved += reservation.bytes;
  }
  return reserved == 0 || reserved + bytes <= allowance_;
}

Turns::Turn Turns::Begin(const Waiter& waiter) {
  const auto reservation =
      reservations_.insert(reservations_.end(), {waiter.bytes, clock_.Now() + waiter.lapse});
  return {this, [this, reservation](void*) {
            {
              base::MutexLock lock(mutex_);
              reservations_.erase(reservation);
            }
            Grant();
          }};
}

void Turns::LookAgainSoon() {
  if (std::exchange(timer_set_, true)) return;
  clock_.After(absl::Milliseconds(20), [this] {
    {
      base::MutexLock lock(mutex_);
      timer_set_ = false;
    }
    Grant();
  });
}

}  // namespace couchdb_agent::rpc
