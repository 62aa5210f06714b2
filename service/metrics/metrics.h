#pragma once

// The Prometheus series. Every method may be called from any thread.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "couchdb/agent/v1/write.pb.h"
#include "prometheus/registry.h"
#include "proto/support/error.h"
#include "service/base/mutex.h"

namespace couchdb_agent::metrics {

// A pipeline's further databases share one label, which no database can have as its name.
inline constexpr size_t kMaxLabelledDatabases = 100;
inline constexpr char kOtherDatabases[] = "(other)";

// Where the state of a stored document came from before it was written.
enum class Lookup {
  // Nowhere: it went out without a revision.
  kSkipped,
  // The agent's memory of its own last write.
  kRemembered,
  // `_revs_diff`.
  kRevisions,
  // `_bulk_get`.
  kBodies,
};

// The series of one database of one pipeline.
class DatabaseMetrics {
 public:
  DatabaseMetrics(prometheus::Registry& registry, const prometheus::Labels& labels);
  ~DatabaseMetrics();

  // A batch ended: counts its rows by outcome, its refusals by reason, and its latency.
  void BatchFinished(const v1::WriteBatchResponse& result, absl::Duration latency);
  // JSON that was sent to `_bulk_docs`, before compression.
  void BytesWritten(int64_t bytes);
  void BytesDeleted(int64_t bytes);
  // Documents that CouchDB answered with a conflict.
  void Conflicts(int64_t documents);
  // Documents that were looked up and written again after one.
  void ConflictRetries(int64_t documents);
  // Documents stored on fewer copies than asked for (202), and checked by a read.
  void BelowQuorum(int64_t documents);
  void LookedUp(Lookup source, int64_t documents);
  void Truncated(int64_t documents);
  // Changes that were read from the database's feed.
  void ChangesRead(int64_t documents, int64_t bytes);

 private:
  struct Series;
  const std::unique_ptr<Series> series_;
};

// What a pipeline holds at the moment of a scrape.
struct Backlog {
  int64_t queued_bytes = 0;
  absl::Duration oldest_batch_age;
};

// The series of one pipeline. They are removed when the last owner lets go.
class PipelineMetrics {
 public:
  explicit PipelineMetrics(std::string_view pipeline_id);
  ~PipelineMetrics();

  // The reference lives as long as this object.
  DatabaseMetrics& Database(std::string_view database);
  // One HTTP attempt ended; `http_status` is 0 without an answer. `purpose` is one of a few words.
  void RequestFinished(std::string_view purpose, int http_status, absl::Duration latency);
  void RequestRetried();
  void FailedOver();
  // `backlog` is called at each scrape, until it is replaced or this object goes. Replacing it
  // waits for a call in progress, so hold no lock that `backlog` takes.
  void WatchBacklog(std::function<Backlog()> backlog);

  std::vector<prometheus::MetricFamily> Collect();

 private:
  struct Series;

  const prometheus::Labels labels_;
  // One registry per pipeline, so that its series go with it.
  prometheus::Registry registry_;
  const std::unique_ptr<Series> series_;
  base::Mutex databases_mutex_;
  std::map<std::string, DatabaseMetrics, std::less<>> databases_ ABSL_GUARDED_BY(databases_mutex_);
  base::Mutex backlog_mutex_;
  std::function<Backlog()> backlog_ ABSL_GUARDED_BY(backlog_mutex_);
};

// All series of one agent.
class Metrics {
 public:
  explicit Metrics(int64_t budget_bytes);
  // The same object for the same id, while anyone holds it.
  std::shared_ptr<PipelineMetrics> Pipeline(std::string_view pipeline_id);
  // The text that a scrape gets.
  std::string Render() const;

 private:
  std::vector<std::shared_ptr<PipelineMetrics>> LivePipelines() const;

  prometheus::Registry registry_;
  mutable base::Mutex mutex_;
  std::map<std::string, std::weak_ptr<PipelineMetrics>> pipelines_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace couchdb_agent::metrics
