#include "service/couch/transport.h"

#include <curl/curl.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "service/base/mutex.h"
#include "service/couch/transfer.h"

namespace couchdb_agent::couch {
namespace {

// libcurl's default follows the count of running transfers, so a lull would close connections.
constexpr long kMaxKeptConnections = 512;

CURLM* NewMulti() {
  [[maybe_unused]] static const CURLcode initialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURLM* multi = curl_multi_init();
  curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, kMaxKeptConnections);
  return multi;
}

// Callbacks are moved to the pool whole, never destroyed on the loop's thread: one may hold the
// last reference to the transport, whose destructor joins that thread.
class CurlTransport final : public Transport {
 public:
  explicit CurlTransport(base::ThreadPool& cpu) : cpu_(cpu) {}
  ~CurlTransport() override { Stop(); }

  void Start(Exchange exchange, std::function<void(Response)> done) override {
    auto transfer = std::make_shared<Transfer>(std::move(exchange), std::move(done));
    {
      base::MutexLock lock(mutex_);
      if (stopping_) return Finish(std::move(transfer), Ending::kShutDown);
      arrived_.push_back(std::move(transfer));
    }
    curl_multi_wakeup(multi_.get());
  }

  void After(absl::Duration delay, std::function<void()> task) override {
    {
      base::MutexLock lock(mutex_);
      if (stopping_ || delay <= absl::ZeroDuration()) return cpu_.Post(std::move(task));
      timers_.emplace(Now() + delay, std::move(task));
    }
    curl_multi_wakeup(multi_.get());
  }

  absl::Time Now() const override {
    return absl::UnixEpoch() +
           absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
  }

  void Shutdown() override { Stop(); }

 private:
  void Stop() {
    std::call_once(stopped_, [this] {
      {
        base::MutexLock lock(mutex_);
        stopping_ = true;
      }
      curl_multi_wakeup(multi_.get());
      thread_.join();
    });
  }

  void Loop() {
    while (AddArrived()) {
      int still_running = 0;
      curl_multi_perform(multi_.get(), &still_running);
      FinishEnded();
      const absl::Time wake = std::min(FinishAbandoned(), FireTimers(Now()));
      const absl::Duration wait = std::clamp(wake - Now(), absl::ZeroDuration(), absl::Minutes(1));
      const auto milliseconds = absl::ToInt64Milliseconds(absl::Ceil(wait, absl::Milliseconds(1)));
      curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(milliseconds), nullptr);
    }
    while (!running_.empty()) Finish(Remove(running_.begin()->first), Ending::kShutDown);
    FireTimers(absl::InfiniteFuture());
  }

  // False once the loop is to stop.
  bool AddArrived() {
    std::vector<std::shared_ptr<Transfer>> arrived;
    bool stopping = false;
    {
      base::MutexLock lock(mutex_);
      arrived.swap(arrived_);
      stopping = stopping_;
    }
    for (std::shared_ptr<Transfer>& transfer : arrived) {
      CURL* handle = transfer->handle();
      if (transfer->Abandoned()) {
        Finish(std::move(transfer), Ending::kAbandoned);
      } else if (curl_multi_add_handle(multi_.get(), handle) != CURLM_OK) {
        Finish(std::move(transfer), CURLE_FAILED_INIT);
      } else {
        running_.emplace(handle, std::move(transfer));
      }
    }
    return !stopping;
  }

  void FinishEnded() {
    int left = 0;
    while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &left)) {
      // Removing the handle frees the message.
      const CURLcode result = message->data.result;
      Finish(Remove(message->easy_handle), result);
    }
  }

  // Returns when to look again.
  absl::Time FinishAbandoned() {
    const auto watched = [](const auto& entry) { return entry.second->MayBeAbandoned(); };
    if (std::ranges::none_of(running_, watched)) return absl::InfiniteFuture();
    if (Now() < next_poll_) return next_poll_;
    for (auto next = running_.begin(); next != running_.end();) {
      const auto& [handle, transfer] = *next++;
      if (transfer->Abandoned()) Finish(Remove(handle), Ending::kAbandoned);
    }
    return next_poll_ = Now() + kAbandonPoll;
  }

  // Returns when the next one is due.
  absl::Time FireTimers(absl::Time now) {
    base::MutexLock lock(mutex_);
    while (!timers_.empty() && timers_.begin()->first <= now) {
      cpu_.Post(std::move(timers_.extract(timers_.begin()).mapped()));
    }
    return timers_.empty() ? absl::InfiniteFuture() : timers_.begin()->first;
  }

  std::shared_ptr<Transfer> Remove(CURL* handle) {
    curl_multi_remove_handle(multi_.get(), handle);
    return std::move(running_.extract(handle).mapped());
  }

  template <typename Result>
  void Finish(std::shared_ptr<Transfer> transfer, Result result) {
    transfer->End(result);
    cpu_.Post([transfer = std::move(transfer)] { transfer->Deliver(); });
  }

  base::ThreadPool& cpu_;
  const std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{NewMulti(),
                                                                     curl_multi_cleanup};
  base::Mutex mutex_;
  std::vector<std::shared_ptr<Transfer>> arrived_ ABSL_GUARDED_BY(mutex_);
  std::multimap<absl::Time, std::function<void()>> timers_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::once_flag stopped_;

  // The loop's own.
  std::unordered_map<CURL*, std::shared_ptr<Transfer>> running_;
  absl::Time next_poll_;

  std::thread thread_{[this] { Loop(); }};
};

}  // namespace

std::shared_ptr<Transport> StartTransport(base::ThreadPool& cpu) {
  return std::make_shared<CurlTransport>(cpu);
}

}  // namespace couchdb_agent::couch
