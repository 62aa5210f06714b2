#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "couchdb/agent/v1/write.pb.h"
#include "service/base/mutex.h"
#include "service/metrics/metrics.h"
#include "service/write/audit.h"
#include "service/write/batch.h"
#include "service/write/row.h"

namespace couchdb_agent::write {

class Ledger;

// A batch whose result has not been given yet.
struct OpenBatch {
  // Whether its rows may start no further request. Any thread may ask.
  bool stopped() const;

  std::shared_ptr<Ledger> ledger;
  int64_t sequence = 0;
  BatchOptions options;
  absl::Time admitted;
  Moment moment = 0;
  // Null for a batch that is not counted.
  metrics::DatabaseMetrics* metrics = nullptr;

  // Guarded by the ledger's mutex.
  size_t unfinished_rows = 0;
  v1::WriteBatchResponse result;
};

// The account of one stream: turns the verdicts of rows into results, in batch order, and stops
// every later batch once one has failed. Thread-safe.
class Ledger : public std::enable_shared_from_this<Ledger> {
 public:
  using OnResult = std::function<void(v1::WriteBatchResponse)>;

  explicit Ledger(OnResult on_result) : on_result_(std::move(on_result)) {}

  // Opens the next batch, which ends with the last of its `rows`. `result` is what is known of it
  // so far, and may hold refusals or an error.
  std::shared_ptr<OpenBatch> Open(v1::WriteBatchResponse result, const BatchOptions& options,
                                  size_t rows, metrics::DatabaseMetrics* metrics);

  // Counts a row of this stream that has its verdict.
  void Record(const Row& row);

  // Gives a row of this stream up, which fails its batch. `cause` is the batch's error, unless the
  // batch was stopped already.
  void Drop(const Row& row, const absl::Status& cause);

  // Gives the results that are ready. The caller holds no lock.
  void Deliver();

  // Stops every batch. A failed `status` is given as the last result, by the next Deliver.
  void Close(const absl::Status& status);

  // Whether the batch with this sequence number is stopped.
  bool Stops(int64_t sequence) const { return sequence >= first_stopped_; }
  bool stopping() const { return first_stopped_ != kNever; }

  // True once for each time that more batches were stopped, whose queued rows can then be dropped.
  bool TakeNewlyStopped() { return newly_stopped_.exchange(false); }

  // When the oldest unacknowledged batch was admitted.
  absl::Time oldest() const;

 private:
  static constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

  void StopFrom(int64_t sequence) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::optional<v1::WriteBatchResponse> NextResult() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const OnResult on_result_;
  std::atomic<int64_t> first_stopped_ = kNever;
  std::atomic<bool> newly_stopped_ = false;

  mutable base::Mutex mutex_;
  int64_t opened_ ABSL_GUARDED_BY(mutex_) = 0;
  std::deque<std::shared_ptr<OpenBatch>> batches_ ABSL_GUARDED_BY(mutex_);
  std::optional<v1::WriteBatchResponse> last_word_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  bool delivering_ ABSL_GUARDED_BY(mutex_) = false;
};

inline bool OpenBatch::stopped() const { return ledger->Stops(sequence); }

// The result of a batch before any row is written: its checkpoint, ids and refusals.
v1::WriteBatchResponse BlankResult(const Batch& batch);

// The error for rows that were refused: up to 10 of them, and how many there are.
absl::Status RefusalError(const google::protobuf::RepeatedPtrField<v1::Refusal>& refused);

// How many documents an error names.
inline constexpr int kMaxNamedIds = 10;

}  // namespace couchdb_agent::write
