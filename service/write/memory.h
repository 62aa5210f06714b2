#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/node_hash_map.h"
#include "service/base/mutex.h"
#include "service/couch/documents.h"

namespace couchdb_agent::write {

// The revisions that the agent wrote last, some with their bodies, in bounded memory. Thread-safe.
//
// An entry is used only after the server has confirmed that it is still the document's one leaf.
// Unchecked, it could be a revision that a replicated one has since beaten, and CouchDB would take
// a write on that losing branch without a conflict.
class Memory {
 public:
  explicit Memory(size_t bytes) : generation_bytes_(bytes / 2) {}

  // A key space that holds nothing yet, for one database.
  uint64_t NewSpace();

  // An empty `revision.body` remembers the revision alone.
  void Put(uint64_t space, std::string_view id, couch::Revision revision);

  // Removes the entry, since the caller is about to outdate it.
  std::optional<couch::Revision> Take(uint64_t space, std::string_view id);

 private:
  using Entries = absl::node_hash_map<std::pair<uint64_t, std::string>, couch::Revision>;

  const size_t generation_bytes_;
  base::Mutex mutex_;
  uint64_t spaces_ ABSL_GUARDED_BY(mutex_) = 0;
  // When the young entries fill half of the bound, they replace the old ones.
  Entries young_ ABSL_GUARDED_BY(mutex_);
  Entries old_ ABSL_GUARDED_BY(mutex_);
  size_t young_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace couchdb_agent::write
