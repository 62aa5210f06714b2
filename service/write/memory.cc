#include "service/write/memory.h"

#include <fmt/compile.h>

#include <algorithm>
#include <charconv>

#include "absl/hash/hash.h"

namespace couchdb_agent::write {
namespace {

constexpr size_t kHalfHashDigits = 16;

template <typename Number>
bool ReadWhole(std::string_view text, int base, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc() && end == text.end();
}

size_t HashOfId(uint64_t space, std::string_view id) {
  return absl::HashOf(space, absl::string_view(id.data(), id.size()));
}

size_t RememberedBytes(std::string_view id, const couch::Revision& revision) {
  constexpr size_t kNodeAndAllocations = 176;
  return kNodeAndAllocations + id.size() + revision.rev.size() + revision.body.capacity();
}

}  // namespace

Memory::Memory(size_t bytes)
    : bucket_count_(std::max<size_t>(bytes / 4 / sizeof(Bucket), 1)),
      generation_bytes_(bytes / 8 * 3) {}

uint64_t Memory::NewSpace() {
  base::MutexLock lock(mutex_);
  // Not before a database is written to: most commands of couchsync never do.
  buckets_.resize(bucket_count_);
  return ++spaces_;
}

void Memory::Put(uint64_t space, Writes writes) {
  std::vector<Slot> slots;
  slots.reserve(writes.size());
  base::MutexLock lock(mutex_);
  for (auto& write : writes) {
    const std::string_view id = write.first;
    Remembered& remembered = write.second;
    if (!remembered.revision.body.empty()) {
      PutBody({space, std::string(id)}, std::move(remembered));
    } else if (const std::optional<Slot> slot = Pack(HashOfId(space, id), remembered)) {
      __builtin_prefetch(&BucketOf(slot->id_hash));
      slots.push_back(*slot);
    }
  }
  for (const Slot& slot : slots) {
    Bucket& bucket = BucketOf(slot.id_hash);
    auto* const lost = std::ranges::find(bucket.begin(), bucket.end() - 1, 0U, &Slot::generation);
    std::copy_backward(bucket.begin(), lost, lost + 1);
    bucket.front() = slot;
  }
}

std::vector<std::optional<Remembered>> Memory::Take(uint64_t space, couch::Ids ids) {
  std::vector<size_t> hashes(ids.size());
  std::vector<std::optional<Remembered>> taken(ids.size());
  base::MutexLock lock(mutex_);
  for (size_t i = 0; i < ids.size(); ++i) {
    hashes[i] = HashOfId(space, ids[i]);
    __builtin_prefetch(&BucketOf(hashes[i]));
  }
  for (size_t i = 0; i < ids.size(); ++i) {
    Bucket& bucket = BucketOf(hashes[i]);
    auto* const found = std::ranges::find(bucket, hashes[i], &Slot::id_hash);
    if (found != bucket.end()) {
      const Slot slot = std::exchange(*found, {});
      taken[i] = {
          {fmt::format(FMT_COMPILE("{}-{:016x}{:016x}"), slot.generation, slot.high, slot.low)},
          slot.epoch};
    } else if (!young_.empty() || !old_.empty()) {
      taken[i] = TakeBody({space, std::string(ids[i])});
    }
  }
  return taken;
}

// Nothing for a revision that is not a number, a dash and 32 hexadecimal digits.
std::optional<Memory::Slot> Memory::Pack(size_t id_hash, const Remembered& remembered) {
  const std::string_view rev = remembered.revision.rev;
  const size_t dash = rev.find('-');
  Slot slot{.id_hash = id_hash, .epoch = remembered.epoch};
  const bool usual = dash != rev.npos && rev.size() == dash + 1 + 2 * kHalfHashDigits &&
                     ReadWhole(rev.substr(0, dash), 10, slot.generation) &&
                     ReadWhole(rev.substr(dash + 1, kHalfHashDigits), 16, slot.high) &&
                     ReadWhole(rev.substr(dash + 1 + kHalfHashDigits), 16, slot.low);
  return usual ? std::optional(slot) : std::nullopt;
}

Memory::Bucket& Memory::BucketOf(size_t id_hash) { return buckets_[id_hash % buckets_.size()]; }

void Memory::PutBody(Bodies::key_type key, Remembered remembered) {
  const size_t bytes = RememberedBytes(key.second, remembered.revision);
  if (bytes > generation_bytes_) return;
  if (young_bytes_ + bytes > generation_bytes_) {
    old_ = std::exchange(young_, {});
    young_bytes_ = 0;
  }
  young_bytes_ += bytes;
  young_.insert_or_assign(std::move(key), std::move(remembered));
}

std::optional<Remembered> Memory::TakeBody(const Bodies::key_type& key) {
  if (auto entry = young_.extract(key)) {
    young_bytes_ -= RememberedBytes(key.second, entry.mapped().revision);
    return std::move(entry.mapped());
  }
  if (auto entry = old_.extract(key)) return std::move(entry.mapped());
  return std::nullopt;
}

}  // namespace couchdb_agent::write
