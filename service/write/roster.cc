#include "service/write/roster.h"

#include <algorithm>

namespace couchdb_agent::write {

uint64_t Roster::Join(std::shared_ptr<Ledger> ledger) {
  base::MutexLock lock(mutex_);
  streams_.emplace(++joined_, std::move(ledger));
  return joined_;
}

void Roster::Leave(uint64_t stream) {
  base::MutexLock lock(mutex_);
  streams_.erase(stream);
  const uint64_t oldest = streams_.empty() ? joined_ + 1 : streams_.begin()->first;
  std::erase_if(owners_, [&](const auto& owner) { return owner.second < oldest; });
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
