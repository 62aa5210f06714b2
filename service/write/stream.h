#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "service/write/batch.h"
#include "service/write/ledger.h"

namespace couchdb_agent::write {

class Writer;

// One caller's sequence of batches, from Writer::OpenStream. Write and Fail are called in stream
// order, one at a time; the rest may be called from any thread. None blocks.
class Stream {
 public:
  Stream(std::shared_ptr<Writer> writer, uint64_t number, std::string writer_id,
         Ledger::OnResult on_result);
  ~Stream() { Cancel(); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  void Write(Batch batch);

  // Stands for a batch that could not be translated: its failed result comes in its turn.
  void Fail(std::string checkpoint, const absl::Status& status);

  // Calls `read_more`, possibly at once, when the budget has room. A stream that stops drops it.
  void WhenRoom(std::function<void()> read_more);
  bool HasRoom() const;

  // Drops what is queued and starts no new request. An id whose write is in flight stays claimed
  // until the answer comes, so that write cannot overtake a replay.
  void Cancel();

 private:
  const std::shared_ptr<Writer> writer_;
  const std::string writer_id_;
  const std::shared_ptr<Ledger> ledger_;
  const uint64_t number_;
};

}  // namespace couchdb_agent::write
