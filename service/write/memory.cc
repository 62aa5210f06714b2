#include "service/write/memory.h"

namespace couchdb_agent::write {
namespace {

size_t RememberedBytes(std::string_view id, const couch::Revision& revision) {
  constexpr size_t kNodeAndAllocations = 176;
  return kNodeAndAllocations + id.size() + revision.rev.size() + revision.body.capacity();
}

}  // namespace

uint64_t Memory::NewSpace() {
  base::MutexLock lock(mutex_);
  return ++spaces_;
}

void Memory::Put(uint64_t space, std::string_view id, couch::Revision revision) {
  const size_t bytes = RememberedBytes(id, revision);
  if (bytes > generation_bytes_) return;
  base::MutexLock lock(mutex_);
  if (young_bytes_ + bytes > generation_bytes_) {
    old_ = std::exchange(young_, {});
    young_bytes_ = 0;
  }
  young_bytes_ += bytes;
  young_.insert_or_assign({space, std::string(id)}, std::move(revision));
}

std::optional<couch::Revision> Memory::Take(uint64_t space, std::string_view id) {
  base::MutexLock lock(mutex_);
  if (young_.empty() && old_.empty()) return std::nullopt;
  const Entries::key_type key(space, id);
  if (auto entry = young_.extract(key)) {
    young_bytes_ -= RememberedBytes(id, entry.mapped());
    return std::move(entry.mapped());
  }
  if (auto entry = old_.extract(key)) return std::move(entry.mapped());
  return std::nullopt;
}

}  // namespace couchdb_agent::write
