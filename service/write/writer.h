#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/write.pb.h"
#include "service/base/mutex.h"
#include "service/base/thread_pool.h"
#include "service/metrics/metrics.h"
#include "service/write/batch.h"
#include "service/write/budget.h"
#include "service/write/database.h"
#include "service/write/ledger.h"
#include "service/write/memory.h"
#include "service/write/roster.h"
#include "service/write/stream.h"

namespace couchdb_agent::write {

// What all pipelines share. It outlives them.
struct Resources {
  base::ThreadPool& cpu;
  // A truncate waits for other jobs of this pool, so it needs more than two threads a pipeline.
  base::ThreadPool& blocking;
  Budget& budget;
  Memory& memory;
};

// The writes of one pipeline: hands its `writeConcurrency` requests to its databases in turn, and
// makes a truncate a barrier. Thread-safe, and callbacks run outside its lock. It holds the order
// of each id, so it must outlive the pipeline's reconfiguration.
class Writer : public std::enable_shared_from_this<Writer> {
 public:
  using OnTruncated = std::function<void(absl::StatusOr<v1::TruncateResponse>)>;

  static std::shared_ptr<Writer> Create(Resources resources,
                                        std::shared_ptr<metrics::PipelineMetrics> metrics,
                                        Target target);
  ~Writer();

  // Applies to every row that has not been sent yet, so only an idle writer may change its server.
  void Retarget(Target target);

  // `on_result` gets each batch's result in order, one call at a time. One with an error is the
  // last; a stream that a newer one has replaced gets such a result even with no batch open. A call
  // may still be running when Stream::Cancel returns.
  // `number` is from Roster::NextNumber.
  std::shared_ptr<Stream> OpenStream(uint64_t number, std::string writer_id,
                                     Ledger::OnResult on_result);

  // A barrier for the database from the moment of this call. Once `abandoned` says true, it deletes
  // no further page: its caller may have filled the database again by another way.
  void Truncate(const std::string& database, std::function<bool()> abandoned, OnTruncated done);

  // Nothing is queued or in flight.
  bool Idle() const;

 private:
  friend class Stream;
  struct Lane;
  struct Run;

  Writer(Resources resources, std::shared_ptr<metrics::PipelineMetrics> metrics, Target target);

  // Queues a batch, behind every truncate or, for a truncate's own deletes, before them.
  enum class Position : uint8_t { kLast, kFirst };
  void Admit(Ledger& ledger, Batch batch, Position position);

  Lane& LaneOf(const std::string& database) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Starts whatever can start, now that `lane` has changed.
  void Schedule(Lane& lane) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool StartNext(Lane& lane) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // Whether the next round waits for the rest of a burst, and the timer that ends the wait.
  bool Gathers(Lane& lane) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void OnGatherTick(Lane& lane, size_t scattered_before);

  void Open(Lane& lane, const Target& target);
  void Step(const std::shared_ptr<Run>& run);
  void GiveBack(Lane& lane, std::vector<Claim> claims, bool run_ended);
  void RunTruncate(Lane& lane, const Target& target, const std::function<bool()>& abandoned);
  std::future<v1::WriteBatchResponse> DeleteForTruncate(const std::string& database,
                                                        std::vector<std::string> ids);

  // Frees rows that were recorded, and reports to their streams.
  void Retire(Rows rows);
  // Drops the queued rows of a stream that has stopped, and gives it its results.
  void Report(Ledger& ledger);

  const Resources resources_;
  const std::shared_ptr<metrics::PipelineMetrics> metrics_;
  Budget::Account account_;
  Roster roster_;

  mutable base::Mutex mutex_;
  std::shared_ptr<const Target> target_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::unique_ptr<Lane>> lanes_ ABSL_GUARDED_BY(mutex_);
  // The lanes that have work, in the order of their next turn.
  std::deque<Lane*> turns_ ABSL_GUARDED_BY(mutex_);
  int running_ ABSL_GUARDED_BY(mutex_) = 0;
  int truncating_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace couchdb_agent::write
