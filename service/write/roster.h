#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "absl/time/time.h"
#include "service/base/mutex.h"
#include "service/write/ledger.h"

namespace couchdb_agent::write {

// The open streams of a pipeline, and which of a writer's streams owns each entity. Thread-safe.
//
// A caller can lose its connection and replay on a new stream before the agent notices. The old
// stream's remaining batches would then overwrite newer data, so the newer stream always wins.
class Roster {
 public:
  // A number greater than any before. A stream takes it when its call arrives, which can be long
  // before its first batch does.
  static uint64_t NextNumber();

  void Join(uint64_t stream, std::shared_ptr<Ledger> ledger);
  void Leave(uint64_t stream);

  // Has `stream` take the entity, and returns the stream that lost it: an older one that is still
  // open, this one if a newer one has been there, or null.
  std::shared_ptr<Ledger> Take(uint64_t stream, const std::string& writer_id,
                               const std::string& entity);

  // When the oldest unacknowledged batch was admitted; the infinite future if there is none.
  absl::Time OldestBatch() const;

 private:
  mutable base::Mutex mutex_;
  std::map<uint64_t, std::shared_ptr<Ledger>> streams_ ABSL_GUARDED_BY(mutex_);
  // By writer and entity. The latest owners that have left are kept, for older streams to lose to.
  std::map<std::pair<std::string, std::string>, uint64_t> owners_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace couchdb_agent::write
