#pragma once

#include <prometheus/counter.h>

#include <deque>
#include <future>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "client/kafka/group_member.h"
#include "client/kafka/producer.h"
#include "client/kafka/sink_batch.h"
#include "client/lib/writer.h"

namespace couchsync::kafka {

// The batches that a sink has taken and not finished. A batch's offsets are marked done, in order,
// once the agent has acknowledged it and Kafka has confirmed its dead letters. For one thread,
// which never waits for CouchDB. Destroying it drops what is unfinished, and stops writing it.
class Ledger {
 public:
  struct Parts {
    Pipeline& pipeline;
    GroupMember& member;
    Monitor& monitor;
    // Without one, a refused record is a failure.
    Producer* dead_letters = nullptr;
    std::string dead_letter_topic;
    std::stop_token stop;
  };

  explicit Ledger(Parts parts);
  ~Ledger() { writer_.Cancel(); }

  // Starts writing `batch`.
  absl::Status Submit(SinkBatch batch);

  // Finishes the batches that can be finished. After a failure, nothing more may be asked of it.
  absl::Status Settle();

  bool empty() const { return pending_.empty(); }
  // No further record should be taken just now.
  bool full() const;

 private:
  struct Pending {
    SinkBatch batch;
    std::future<absl::Status> truncated;
    // Set once the agent has answered.
    std::optional<Delivery> letters;
  };

  // Whether the agent is done with the oldest batch; if so, its refusals are complete.
  absl::StatusOr<bool> TakeResult(Pending& oldest);
  absl::Status SendDeadLetters(const SinkBatch& batch, const Delivery& letters);
  void MarkDone(const SinkBatch& batch, size_t entries);
  void Count(const std::string& topic, const char* outcome, size_t records);

  const Parts parts_;
  prometheus::Family<prometheus::Counter>& records_;
  std::mutex mutex_;
  std::deque<v1::WriteBatchResponse> results_;  // Guarded by `mutex_`.
  Writer writer_;
  std::deque<Pending> pending_;
  size_t pending_bytes_ = 0;
  // A pending refusal will stop the sink.
  bool doomed_ = false;
};

}  // namespace couchsync::kafka
