#include "service/metrics/metrics.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "prometheus/counter.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"
#include "prometheus/text_serializer.h"

namespace couchdb_agent::metrics {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
using prometheus::Labels;
using prometheus::MetricFamily;
using prometheus::Registry;

// Finds or adds a family. Its `Add(labels)` does the same for a series.
template <typename Builder>
auto& Declare(Builder builder, Registry& registry, const std::string& name, const char* help) {
  return builder.Name("couchdb_agent_" + name).Help(help).Register(registry);
}

Family<Counter>& Counters(Registry& registry, const std::string& name, const char* help) {
  return Declare(prometheus::BuildCounter(), registry, name + "_total", help);
}

Family<Gauge>& Gauges(Registry& registry, const std::string& name, const char* help) {
  return Declare(prometheus::BuildGauge(), registry, name, help);
}

Family<Histogram>& Latencies(Registry& registry, const std::string& name, const char* help) {
  return Declare(prometheus::BuildHistogram(), registry, name + "_duration_seconds", help);
}

Histogram::BucketBoundaries LatencyBuckets() {
  return {0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120};
}

// A counter for each value of one more label. All exist from the start, because Prometheus cannot
// see the first increase of a series that appears with it.
template <typename Enum>
class CounterSet {
 public:
  CounterSet(Family<Counter>& family, Labels labels, const std::string& label,
             const std::map<Enum, std::string>& values) {
    for (const auto& [key, value] : values) {
      labels[label] = value;
      counters_[key] = &family.Add(labels);
    }
  }

  void Add(Enum key, int64_t amount) const { counters_.at(key)->Increment(amount); }

 private:
  std::map<Enum, Counter*> counters_;
};

enum class Operation { kWrite, kDelete, kUnchanged, kSkip, kTruncate, kRead };

std::map<v1::RefusalCode, std::string> RefusalReasons() {
  std::map<v1::RefusalCode, std::string> reasons;
  for (int number = v1::RefusalCode_MIN + 1; number <= v1::RefusalCode_MAX; ++number) {
    const auto code = static_cast<v1::RefusalCode>(number);
    reasons[code] =
        absl::AsciiStrToLower(absl::StripPrefix(v1::RefusalCode_Name(code), "REFUSAL_CODE_"));
  }
  return reasons;
}

// Statuses that have a meaning of their own keep it. A proxy may invent any other.
std::string StatusLabel(int status) {
  constexpr std::array kKept = {202, 401, 403, 404, 408, 409, 412, 413, 429};
  if (status < 100 || status > 599) return "none";
  if (std::ranges::count(kKept, status) > 0) return std::to_string(status);
  return std::to_string(status / 100) + "xx";
}

}  // namespace

struct DatabaseMetrics::Series {
  Registry& registry;
  const Labels labels;

  CounterSet<Operation> documents{
      Counters(registry, "documents", "Documents by what was done with them."),
      labels,
      "operation",
      {{Operation::kWrite, "write"},
       {Operation::kDelete, "delete"},
       {Operation::kUnchanged, "unchanged"},
       {Operation::kSkip, "skip"},
       {Operation::kTruncate, "truncate"},
       {Operation::kRead, "read"}}};
  CounterSet<Operation> bytes{
      Counters(registry, "document_bytes", "JSON sent to or read from CouchDB, uncompressed."),
      labels,
      "operation",
      {{Operation::kWrite, "write"}, {Operation::kDelete, "delete"}, {Operation::kRead, "read"}}};
  CounterSet<v1::RefusalCode> refusals{Counters(registry, "refusals", "Rows that were refused."),
                                       labels, "reason", RefusalReasons()};
  CounterSet<Lookup> lookups{
      Counters(registry, "lookups", "Documents by where their stored state came from."),
      labels,
      "source",
      {{Lookup::kSkipped, "skipped"},
       {Lookup::kRemembered, "remembered"},
       {Lookup::kRevisions, "revisions"},
       {Lookup::kBodies, "bodies"}}};
  CounterSet<bool> batches{Counters(registry, "batches", "Batches that ended."),
                           labels,
                           "result",
                           {{false, "acknowledged"}, {true, "failed"}}};
  Counter& conflicts =
      Counters(registry, "conflicts", "Documents that CouchDB answered with a conflict.")
          .Add(labels);
  Counter& conflict_retries =
      Counters(registry, "conflict_retries", "Documents written again after a conflict.")
          .Add(labels);
  Counter& below_quorum =
      Counters(registry, "below_quorum", "Documents stored on fewer copies than the quorum.")
          .Add(labels);
  Histogram& batch_latency = Latencies(registry, "batch", "From a batch's arrival to its result.")
                                 .Add(labels, LatencyBuckets());
};

DatabaseMetrics::DatabaseMetrics(Registry& registry, const Labels& labels)
    : series_(new Series{registry, labels}) {}

DatabaseMetrics::~DatabaseMetrics() = default;

void DatabaseMetrics::BatchFinished(const v1::WriteBatchResponse& result, absl::Duration latency) {
  series_->documents.Add(Operation::kWrite, result.written());
  series_->documents.Add(Operation::kDelete, result.deleted());
  series_->documents.Add(Operation::kUnchanged, result.unchanged());
  series_->documents.Add(Operation::kSkip, result.skipped());
  for (const v1::Refusal& refusal : result.refused()) {
    const bool named =
        refusal.code() != v1::REFUSAL_CODE_UNSPECIFIED && v1::RefusalCode_IsValid(refusal.code());
    series_->refusals.Add(named ? refusal.code() : v1::REFUSAL_CODE_REJECTED, 1);
  }
  series_->batches.Add(result.has_error(), 1);
  series_->batch_latency.Observe(absl::ToDoubleSeconds(latency));
}

void DatabaseMetrics::BytesWritten(int64_t bytes) { series_->bytes.Add(Operation::kWrite, bytes); }

void DatabaseMetrics::BytesDeleted(int64_t bytes) { series_->bytes.Add(Operation::kDelete, bytes); }

void DatabaseMetrics::Conflicts(int64_t documents) { series_->conflicts.Increment(documents); }

void DatabaseMetrics::ConflictRetries(int64_t documents) {
  series_->conflict_retries.Increment(documents);
}

void DatabaseMetrics::BelowQuorum(int64_t documents) { series_->below_quorum.Increment(documents); }

void DatabaseMetrics::LookedUp(Lookup source, int64_t documents) {
  series_->lookups.Add(source, documents);
}

void DatabaseMetrics::Truncated(int64_t documents) {
  series_->documents.Add(Operation::kTruncate, documents);
}

void DatabaseMetrics::ChangesRead(int64_t documents, int64_t bytes) {
  series_->documents.Add(Operation::kRead, documents);
  series_->bytes.Add(Operation::kRead, bytes);
}

struct PipelineMetrics::Series {
  Registry& registry;
  const Labels& labels;

  Family<Counter>& requests =
      Counters(registry, "http_requests", "HTTP attempts at CouchDB, by the answer's status.");
  Family<Histogram>& request_latency =
      Latencies(registry, "http_request", "The time of one HTTP attempt at CouchDB.");
  Counter& retries =
      Counters(registry, "http_retries", "HTTP requests that were sent again.").Add(labels);
  Counter& failovers =
      Counters(registry, "failovers", "Moves to another CouchDB node.").Add(labels);
  Gauge& queued_bytes =
      Gauges(registry, "queued_bytes", "Bytes of batches that have no result yet.").Add(labels);
  Gauge& oldest_batch_age =
      Gauges(registry, "oldest_batch_age_seconds", "The age of the oldest batch without a result.")
          .Add(labels);
};

PipelineMetrics::PipelineMetrics(std::string_view pipeline_id)
    : labels_{{"pipeline", std::string(pipeline_id)}}, series_(new Series{registry_, labels_}) {}

PipelineMetrics::~PipelineMetrics() = default;

DatabaseMetrics& PipelineMetrics::Database(std::string_view database) {
  base::MutexLock lock(databases_mutex_);
  if (databases_.size() >= kMaxLabelledDatabases && !databases_.contains(database)) {
    database = kOtherDatabases;
  }
  if (auto found = databases_.find(database); found != databases_.end()) return found->second;
  Labels labels = labels_;
  labels["database"] = database;
  return databases_.try_emplace(std::string(database), registry_, labels).first->second;
}

void PipelineMetrics::RequestFinished(std::string_view purpose, int http_status,
                                      absl::Duration latency) {
  Labels labels = labels_;
  labels["purpose"] = purpose;
  series_->request_latency.Add(labels, LatencyBuckets()).Observe(absl::ToDoubleSeconds(latency));
  labels["status"] = StatusLabel(http_status);
  series_->requests.Add(labels).Increment();
}

void PipelineMetrics::RequestRetried() { series_->retries.Increment(); }

void PipelineMetrics::FailedOver() { series_->failovers.Increment(); }

void PipelineMetrics::WatchBacklog(std::function<Backlog()> backlog) {
  base::MutexLock lock(backlog_mutex_);
  backlog_.swap(backlog);
}

std::vector<MetricFamily> PipelineMetrics::Collect() {
  base::MutexLock lock(backlog_mutex_);
  const Backlog backlog = backlog_ ? backlog_() : Backlog{};
  series_->queued_bytes.Set(backlog.queued_bytes);
  series_->oldest_batch_age.Set(absl::ToDoubleSeconds(backlog.oldest_batch_age));
  return registry_.Collect();
}

Metrics::Metrics(int64_t budget_bytes) {
  Gauges(registry_, "build_info", "Always 1; the label names the running release.")
      .Add({{"version", METRICS_BUILD_VERSION}})
      .Set(1);
  Gauges(registry_, "budget_bytes",
         "The memory budget. A pipeline may queue three quarters of what the others leave free.")
      .Add({})
      .Set(budget_bytes);
}

std::shared_ptr<PipelineMetrics> Metrics::Pipeline(std::string_view pipeline_id) {
  base::MutexLock lock(mutex_);
  std::erase_if(pipelines_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<PipelineMetrics>& slot = pipelines_[std::string(pipeline_id)];
  std::shared_ptr<PipelineMetrics> pipeline = slot.lock();
  if (!pipeline) slot = pipeline = std::make_shared<PipelineMetrics>(pipeline_id);
  return pipeline;
}

std::vector<std::shared_ptr<PipelineMetrics>> Metrics::LivePipelines() const {
  std::vector<std::shared_ptr<PipelineMetrics>> live;
  base::MutexLock lock(mutex_);
  for (const auto& [id, slot] : pipelines_) {
    if (auto pipeline = slot.lock()) live.push_back(std::move(pipeline));
  }
  return live;
}

std::string Metrics::Render() const {
  // The text format wants each family once, with the series of all pipelines together.
  std::vector<MetricFamily> families = registry_.Collect();
  for (const auto& pipeline : LivePipelines()) {
    for (MetricFamily& family : pipeline->Collect()) {
      const auto same = std::ranges::find(families, family.name, &MetricFamily::name);
      if (same == families.end()) {
        families.push_back(std::move(family));
      } else {
        std::ranges::move(family.metric, std::back_inserter(same->metric));
      }
    }
  }
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace couchdb_agent::metrics
