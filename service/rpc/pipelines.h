#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/admin.pb.h"
#include "service/base/mutex.h"
#include "service/couch/connect.h"
#include "service/mapping/entity_mapper.h"
#include "service/metrics/metrics.h"
#include "service/rpc/connection_policy.h"
#include "service/write/merger.h"
#include "service/write/writer.h"

namespace couchdb_agent::rpc {

struct Entity {
  std::shared_ptr<const mapping::EntityMapper> mapper;
  std::shared_ptr<const write::Merger> merger;
};

// A pipeline as one Configure left it. It never changes: the next Configure makes another.
struct Pipeline {
  // Every part that has been given so far, with the defaults of `configuration` filled in.
  v1::ConfigureRequest request;
  std::map<std::string, Entity, std::less<>> entities;
  std::shared_ptr<metrics::PipelineMetrics> metrics;
  // These three are empty until there is a server to talk to.
  couch::ConnectionOptions connection;
  std::shared_ptr<couch::Client> client;
  std::shared_ptr<write::Writer> writer;
  // Shared by every version of the pipeline, so its count tells whether a call still holds one.
  std::shared_ptr<const char> lease;

  absl::StatusOr<const Entity*> FindEntity(std::string_view name) const;
};

// The pipelines of an agent, by id. Thread-safe.
class Pipelines {
 public:
  struct Dependencies {
    write::Resources resources;
    std::shared_ptr<couch::Transport> transport;
    metrics::Metrics& metrics;
    const write::Mergers& mergers;
    const ConnectionPolicy& policy;
  };

  Pipelines(Dependencies dependencies, size_t max_pipelines)
      : dependencies_(std::move(dependencies)), max_pipelines_(max_pipelines) {}

  // Applies the request whole, or changes nothing. Blocks while it checks the login.
  absl::StatusOr<std::shared_ptr<const Pipeline>> Configure(const v1::ConfigureRequest& request);

  // A pipeline that has a server. It is not evicted while the result is held.
  absl::StatusOr<std::shared_ptr<const Pipeline>> Find(std::string_view id);

  // Whether no pipeline has a write queued or in flight.
  bool Idle();

 private:
  struct Slot {
    std::shared_ptr<const Pipeline> pipeline;
    uint64_t last_use = 0;
  };

  std::shared_ptr<const Pipeline> Current(std::string_view id);
  absl::StatusOr<std::shared_ptr<Pipeline>> Build(const Pipeline* current,
                                                  const v1::ConfigureRequest& request) const;
  absl::Status Connect(const Pipeline* current, Pipeline& next) const;
  // False if another Configure came between.
  absl::StatusOr<bool> Replace(const Pipeline* current, const std::shared_ptr<Pipeline>& next);
  absl::Status Evict() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Dependencies dependencies_;
  const size_t max_pipelines_;
  base::Mutex mutex_;
  std::map<std::string, Slot, std::less<>> slots_ ABSL_GUARDED_BY(mutex_);
  uint64_t uses_ ABSL_GUARDED_BY(mutex_) = 0;
};

// The id that a call means by `pipeline_id`.
inline std::string_view PipelineId(std::string_view pipeline_id) {
  return pipeline_id.empty() ? "default" : pipeline_id;
}

}  // namespace couchdb_agent::rpc
