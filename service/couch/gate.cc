#include "service/couch/gate.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace couchdb_agent::couch {
namespace {

constexpr absl::Duration kFirstSpacing = absl::Milliseconds(20);
constexpr absl::Duration kLongestSpacing = absl::Seconds(1);
// Each answer that is not 429 shortens the spacing by this factor, so under a steady limit about
// one request in eight is refused.
constexpr double kSpeedUp = 0.9;

}  // namespace

void Gate::Enter(Waiter waiter) {
  {
    base::MutexLock lock(mutex_);
    const auto place =
        waiter.retry ? std::ranges::find(waiting_, false, &Waiter::retry) : waiting_.end();
    waiting_.insert(place, std::make_shared<Waiter>(std::move(waiter)));
  }
  Admit();
}

void Gate::Leave(Pass pass, int http_status) {
  {
    base::MutexLock lock(mutex_);
    --admitted_;
    // Attempts from before the last slowdown say nothing about the present rate.
    if (pass == slowdowns_ && http_status == 429) {
      ++slowdowns_;
      spacing_ = std::clamp(spacing_ * 2, kFirstSpacing, kLongestSpacing);
    } else if (pass == slowdowns_ && http_status != 0) {
      spacing_ = spacing_ > absl::Milliseconds(1) ? spacing_ * kSpeedUp : absl::ZeroDuration();
    }
  }
  Admit();
}

void Gate::Admit() {
  while (true) {
    std::shared_ptr<Waiter> next;
    Pass pass = 0;
    {
      base::MutexLock lock(mutex_);
      if (waiting_.empty()) return;
      if (paused_ || admitted_ >= limit_) {
        if (!std::exchange(polling_, true)) Schedule(kAbandonPoll, &Gate::AdmitAbandoned);
        return;
      }
      next = std::move(waiting_.front());
      waiting_.pop_front();
      ++admitted_;
      pass = slowdowns_;
      paused_ = spacing_ > absl::ZeroDuration();
      if (paused_) Schedule(spacing_, &Gate::EndPause);
    }
    next->admit(pass);
  }
}

void Gate::EndPause() {
  {
    base::MutexLock lock(mutex_);
    paused_ = false;
  }
  Admit();
}

void Gate::AdmitAbandoned() {
  std::vector<std::shared_ptr<Waiter>> waiters;
  {
    base::MutexLock lock(mutex_);
    waiters.assign(waiting_.begin(), waiting_.end());
    polling_ = false;
  }
  for (const std::shared_ptr<Waiter>& waiter : waiters) {
    if (!waiter->abandoned()) continue;
    Pass pass = 0;
    {
      base::MutexLock lock(mutex_);
      if (std::erase(waiting_, waiter) == 0) continue;
      ++admitted_;
      pass = slowdowns_;
    }
    waiter->admit(pass);
  }
  Admit();
}

void Gate::Schedule(absl::Duration delay, void (Gate::*step)()) {
  transport_->After(delay, [weak = weak_from_this(), step] {
    if (const std::shared_ptr<Gate> gate = weak.lock()) std::invoke(step, gate);
  });
}

}  // namespace couchdb_agent::couch
