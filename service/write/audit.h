#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "service/base/mutex.h"
#include "service/couch/databases.h"

namespace couchdb_agent::write {

// Orders the events of this process: each call gives a later moment than all before it.
using Moment = uint64_t;
Moment NextMoment();

// Shows with one request that no one else has written to a database with one copy, so that the
// revisions which the agent remembers need no lookup each. It does no I/O. Thread-safe.
//
// The server counts every change of a document. If that count has grown by exactly the writes that
// were confirmed to us before we asked, there was no other. Any other count proves nothing, since
// one of our own may be on its way back, and the caller then looks its documents up.
//
// A proof covers the rows that were admitted before it was asked for. A foreign write that comes
// later is concurrent with those, and may be taken to follow them.
class Audit {
 public:
  // A stretch of time that begins with a known count.
  using Epoch = uint32_t;

  struct Question {
    Moment moment = 0;
    Epoch epoch = 0;
    int64_t confirmed = 0;
    int64_t writes_ended = 0;
  };

  // Begins an epoch. No write may have been in flight since `info` was asked for.
  void Restart(const couch::DatabaseInfo& info);

  // Around each request that writes. `changed` must not exceed the documents that it changed.
  void WriteBegan();
  void WriteEnded(size_t changed);

  // Before and after a request for the database's description. A wrong count that our own writes
  // cannot explain begins an epoch.
  Question Ask() const;
  void Answer(const Question& question, const couch::DatabaseInfo& info);

  struct Proof {
    // No one else wrote from the start of `epoch` until `moment`.
    Epoch epoch = 0;
    Moment moment = 0;
  };
  Proof proof() const;

 private:
  void Begin(const couch::DatabaseInfo& info) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable base::Mutex mutex_;
  Proof proof_ ABSL_GUARDED_BY(mutex_);
  std::string instance_ ABSL_GUARDED_BY(mutex_);
  // The count at the start of the epoch, plus our confirmed changes.
  int64_t confirmed_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t writes_begun_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t writes_ended_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace couchdb_agent::write
