#include "service/feed/feed.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <deque>
#include <iterator>
#include <utility>

#include "proto/support/limits.h"
#include "proto/support/status_macros.h"
#include "service/base/mutex.h"
#include "service/feed/pager.h"

namespace couchdb_agent::feed {
namespace {

constexpr int kDefaultBatchChanges = 1000;
constexpr int kDefaultHeartbeatMilliseconds = 10'000;
// CouchDB holds a long poll no longer than this.
constexpr int kMaxHeartbeatMilliseconds = 60'000;

absl::StatusOr<int> OrDefault(std::string_view name, int value, int fallback, int max) {
  if (value >= 0 && value <= max) return value == 0 ? fallback : value;
  return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                   fmt::format("{} is {}, and must be from 0 to {}", name, value, max));
}

absl::StatusOr<v1::ReadChangesRequest> WithDefaults(v1::ReadChangesRequest request) {
  ASSIGN_OR_RETURN(const int batch, OrDefault("maxBatchSize", request.max_batch_size(),
                                              kDefaultBatchChanges, kMaxBatchChanges));
  ASSIGN_OR_RETURN(const int heartbeat,
                   OrDefault("heartbeatMilliseconds", request.heartbeat_milliseconds(),
                             kDefaultHeartbeatMilliseconds, kMaxHeartbeatMilliseconds));
  request.set_max_batch_size(batch);
  request.set_heartbeat_milliseconds(heartbeat);
  if (request.since().empty()) request.set_since("0");
  simdjson::dom::parser parser;
  if (!request.selector().empty() && !parser.parse(request.selector()).is_object()) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION, "The selector is not a JSON object",
                     R"(Give a Mango selector, such as {"type":"order"}.)");
  }
  return request;
}

// Hands out one page while the pager fetches the next.
class ReadAheadFeed : public Feed, public std::enable_shared_from_this<ReadAheadFeed> {
 public:
  explicit ReadAheadFeed(std::shared_ptr<Pager> pager) : pager_(std::move(pager)) {}
  ~ReadAheadFeed() override { pager_->Abandon(); }

  void Next(std::function<void(Result)> done) override {
    {
      base::MutexLock lock(mutex_);
      waiting_ = std::move(done);
    }
    Advance();
  }

  void Cancel() override {
    pager_->Abandon();
    {
      base::MutexLock lock(mutex_);
      ready_.clear();
      end_ = MakeError(v1::ERROR_CODE_CANCELLED, "The feed was closed");
    }
    Advance();
  }

 private:
  void Arrived(absl::StatusOr<Pager::Fetched> page) {
    {
      base::MutexLock lock(mutex_);
      fetching_ = false;
      if (end_) return;
      if (page.ok()) {
        newest_page_ = page->responses.size();
        std::ranges::move(page->responses, std::back_inserter(ready_));
      }
      if (!page.ok() || page->last) end_ = page.status();
    }
    Advance();
  }

  void Advance() {
    std::function<void(Result)> done;
    Result result = std::nullopt;
    bool fetch = false;
    {
      base::MutexLock lock(mutex_);
      if (waiting_ && !ready_.empty()) {
        done = std::exchange(waiting_, nullptr);
        result = std::move(ready_.front());
        ready_.pop_front();
      } else if (waiting_ && end_) {
        done = std::exchange(waiting_, nullptr);
        if (!end_->ok()) result = *end_;
      }
      fetch = !end_ && !fetching_ && ready_.size() <= newest_page_;
      fetching_ |= fetch;
    }
    if (fetch) {
      pager_->Fetch([feed = weak_from_this()](absl::StatusOr<Pager::Fetched> page) {
        if (const auto self = feed.lock()) self->Arrived(std::move(page));
      });
    }
    if (done) done(std::move(result));
  }

  const std::shared_ptr<Pager> pager_;
  base::Mutex mutex_;
  std::deque<v1::ReadChangesResponse> ready_ ABSL_GUARDED_BY(mutex_);
  // How many responses the last page gave. Any more in `ready_` are of the page before it.
  size_t newest_page_ ABSL_GUARDED_BY(mutex_) = 0;
  bool fetching_ ABSL_GUARDED_BY(mutex_) = false;
  // What comes after `ready_`.
  std::optional<absl::Status> end_ ABSL_GUARDED_BY(mutex_);
  std::function<void(Result)> waiting_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<std::shared_ptr<Feed>> Feed::Open(Origin origin,
                                                 const v1::ReadChangesRequest& request) {
  ASSIGN_OR_RETURN(v1::ReadChangesRequest checked, WithDefaults(request));
  return std::make_shared<ReadAheadFeed>(
      std::make_shared<Pager>(std::move(origin), std::move(checked)));
}

}  // namespace couchdb_agent::feed
