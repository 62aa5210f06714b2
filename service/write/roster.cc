#include "service/write/roster.h"

#include <algorithm>
#include <atomic>

namespace couchdb_agent::write {
namespace {

// For how many more streams an owner that has left is remembered.
constexpr uint64_t kRememberedStreams = 1024;

}  // namespace

uint64_t Roster::NextNumber() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

void Roster::Join(uint64_t stream, std::shared_ptr<Ledger> ledger) {
  base::MutexLock lock(mutex_);
  streams_.emplace(stream, std::move(ledger));
}

void Roster::Leave(uint64_t stream) {
  base::MutexLock lock(mutex_);
  if (streams_.erase(stream) == 0) return;
  for (auto next = owners_.begin(); next != owners_.end();) {
    const auto owner = next++;
    if (owner->second + kRememberedStreams < stream && !streams_.contains(owner->second)) {
      owners_.erase(owner);
    }
  }
}

std::shared_ptr<Ledger> Roster::Take(uint64_t stream, const std::string& writer_id,
                                     const std::string& entity) {
  base::MutexLock lock(mutex_);
  uint64_t& owner = owners_[{writer_id, entity}];
  if (owner == stream) return nullptr;
  const auto loser = streams_.find(std::min(owner, stream));
  owner = std::max(owner, stream);
  return loser == streams_.end() ? nullptr : loser->second;
}

absl::Time Roster::OldestBatch() const {
  base::MutexLock lock(mutex_);
  absl::Time oldest = absl::InfiniteFuture();
  for (const auto& [number, ledger] : streams_) oldest = std::min(oldest, ledger->oldest());
  return oldest;
}

}  // namespace couchdb_agent::write
