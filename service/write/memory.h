#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "service/base/mutex.h"
#include "service/couch/documents.h"
#include "service/write/audit.h"

namespace couchdb_agent::write {

// What the agent wrote last to a document that had no other live revision.
struct Remembered {
  // An empty body was not kept.
  couch::Revision revision;
  // When it was known to have no other.
  Audit::Epoch epoch = 0;
};

// The agent's last writes, in bounded memory: a quarter for revisions alone, and the rest for those
// with a body. Thread-safe.
//
// An entry is used only after `_revs_diff` or an Audit has shown that it still holds. Unchecked, it
// could be a revision that a replicated one has since beaten, and CouchDB would take a write on
// that losing branch without a conflict.
class Memory {
 public:
  using Writes = std::vector<std::pair<std::string_view, Remembered>>;

  explicit Memory(size_t bytes);

  // A key space that holds nothing yet, for one database.
  uint64_t NewSpace();

  // Each id must have been taken since it was last put.
  void Put(uint64_t space, Writes writes);

  // Removes the entries, since the caller is about to outdate them. One without a body is found by
  // a hash of its id, so it is fit only for a write, which the server checks.
  std::vector<std::optional<Remembered>> Take(uint64_t space, couch::Ids ids);

 private:
  // Every write leaves one, so they are packed, and need no allocation.
  struct Slot {
    size_t id_hash = 0;
    uint64_t high = 0;
    uint64_t low = 0;
    // 0 in a free slot.
    uint32_t generation = 0;
    Audit::Epoch epoch = 0;
  };
  // The newest first; the last is forgotten for another.
  using Bucket = std::array<Slot, 4>;
  using Bodies = absl::node_hash_map<std::pair<uint64_t, std::string>, Remembered>;

  static std::optional<Slot> Pack(size_t id_hash, const Remembered& remembered);
  Bucket& BucketOf(size_t id_hash) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void PutBody(Bodies::key_type key, Remembered remembered) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::optional<Remembered> TakeBody(const Bodies::key_type& key)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const size_t bucket_count_;
  const size_t generation_bytes_;
  base::Mutex mutex_;
  uint64_t spaces_ ABSL_GUARDED_BY(mutex_) = 0;
  std::vector<Bucket> buckets_ ABSL_GUARDED_BY(mutex_);
  // When the young bodies fill half of their bound, they replace the old ones.
  Bodies young_ ABSL_GUARDED_BY(mutex_);
  Bodies old_ ABSL_GUARDED_BY(mutex_);
  size_t young_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace couchdb_agent::write
