#include "service/rpc/pipelines.h"

#include <fmt/format.h>
#include <google/protobuf/util/message_differencer.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "proto/support/settings.h"
#include "proto/support/status_macros.h"
#include "service/couch/address.h"
#include "service/couch/server.h"

namespace couchdb_agent::rpc {
namespace {

constexpr size_t kMaxPipelineIdBytes = 128;

absl::Status CheckNames(const v1::ConfigureRequest& request) {
  const auto invalid = [](std::string_view detail) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION, detail);
  };
  const std::string& id = request.pipeline_id();
  if (id.size() > kMaxPipelineIdBytes || std::ranges::any_of(id, absl::ascii_iscntrl)) {
    return invalid(fmt::format("pipelineId must have at most {} bytes and no control characters",
                               kMaxPipelineIdBytes));
  }
  const std::string type = absl::AsciiStrToUpper(request.agent_type());
  if (!type.empty() && type != "TARGET" && type != "SOURCE") {
    return invalid("agentType must be TARGET, SOURCE or empty");
  }
  if (!request.agent_tag().empty() && !absl::EqualsIgnoreCase(request.agent_tag(), "couchdb")) {
    return invalid("agentTag must be couchdb or empty");
  }
  return absl::OkStatus();
}

void ReplaceGivenParts(const v1::ConfigureRequest& given, v1::ConfigureRequest& whole) {
  whole.set_pipeline_id(std::string(PipelineId(given.pipeline_id())));
  if (given.has_host_credentials()) *whole.mutable_host_credentials() = given.host_credentials();
  if (given.has_custom_host_credentials()) {
    *whole.mutable_custom_host_credentials() = given.custom_host_credentials();
  }
  if (given.has_configuration()) *whole.mutable_configuration() = given.configuration();
  if (!given.entities().empty()) *whole.mutable_entities() = given.entities();
}

// The request's own credentials are compared too, because they tell a caller's connection from a
// pinned one that looks the same but has its password in a file.
bool SameConnection(const Pipeline& a, const Pipeline& b) {
  using google::protobuf::util::MessageDifferencer;
  return MessageDifferencer::Equals(a.request.host_credentials(), b.request.host_credentials()) &&
         MessageDifferencer::Equals(a.connection.custom, b.connection.custom) &&
         a.connection.settings.write_concurrency() == b.connection.settings.write_concurrency() &&
         a.connection.settings.compress_requests() == b.connection.settings.compress_requests();
}

// Two connections that share a node reach one cluster.
bool SameServer(const couch::ConnectionOptions& a, const couch::ConnectionOptions& b) {
  const std::vector<couch::Node> nodes = couch::ParseNodes(a.host).value();
  return std::ranges::find_first_of(nodes, couch::ParseNodes(b.host).value()) != nodes.end() &&
         couch::ParsePathPrefix(a.custom.path_prefix()) ==
             couch::ParsePathPrefix(b.custom.path_prefix());
}

bool WriterIsIdle(const Pipeline& pipeline) { return !pipeline.writer || pipeline.writer->Idle(); }

}  // namespace

absl::StatusOr<const Entity*> Pipeline::FindEntity(std::string_view name) const {
  if (const auto entity = entities.find(name); entity != entities.end()) return &entity->second;
  return MakeError(v1::ERROR_CODE_NOT_CONFIGURED,
                   fmt::format("Pipeline '{}' has no entity '{}'", request.pipeline_id(), name));
}

absl::StatusOr<std::shared_ptr<const Pipeline>> Pipelines::Configure(
    const v1::ConfigureRequest& request) {
  RETURN_IF_ERROR(CheckNames(request));
  // No lock is held over the login, so a Configure that was overtaken builds on the newer state.
  std::shared_ptr<const Pipeline> checked;
  while (true) {
    const std::shared_ptr<const Pipeline> current = Current(PipelineId(request.pipeline_id()));
    ASSIGN_OR_RETURN(const std::shared_ptr<Pipeline> next, Build(current.get(), request));
    if (next->client && !request.skip_connection_check() &&
        !(checked && SameConnection(*checked, *next))) {
      RETURN_IF_ERROR(couch::CheckLogin(*next->client));
      checked = next;
    }
    ASSIGN_OR_RETURN(const bool replaced, Replace(current.get(), next));
    if (replaced) {
      spdlog::info("configured pipeline '{}' with {} entities", next->request.pipeline_id(),
                   next->entities.size());
      return next;
    }
  }
}

absl::StatusOr<std::shared_ptr<const Pipeline>> Pipelines::Find(std::string_view id) {
  id = PipelineId(id);
  std::shared_ptr<const Pipeline> pipeline = Current(id);
  if (pipeline && pipeline->client) return pipeline;
  return MakeError(v1::ERROR_CODE_NOT_CONFIGURED,
                   pipeline ? fmt::format("Pipeline '{}' has no hostCredentials", id)
                            : fmt::format("The agent has no pipeline '{}'", id));
}

bool Pipelines::Idle() {
  base::MutexLock lock(mutex_);
  return std::ranges::all_of(slots_,
                             [](const auto& slot) { return WriterIsIdle(*slot.second.pipeline); });
}

std::shared_ptr<const Pipeline> Pipelines::Current(std::string_view id) {
  base::MutexLock lock(mutex_);
  const auto slot = slots_.find(id);
  if (slot == slots_.end()) return nullptr;
  slot->second.last_use = ++uses_;
  return slot->second.pipeline;
}

absl::StatusOr<std::shared_ptr<Pipeline>> Pipelines::Build(
    const Pipeline* current, const v1::ConfigureRequest& request) const {
  auto next = std::make_shared<Pipeline>();
  if (current != nullptr) next->request = current->request;
  next->lease = current != nullptr ? current->lease : std::make_shared<char>();
  ReplaceGivenParts(request, next->request);
  RETURN_IF_ERROR(ResolveSettings(*next->request.mutable_configuration()));
  ASSIGN_OR_RETURN(const mapping::EntityMappers mappers, mapping::MapEntities(next->request));
  for (const auto& [name, mapper] : mappers) {
    ASSIGN_OR_RETURN(auto merger, dependencies_.mergers.Find(mapper->settings()));
    next->entities[name] = {mapper, std::move(merger)};
  }
  next->metrics = dependencies_.metrics.Pipeline(next->request.pipeline_id());
  RETURN_IF_ERROR(Connect(current, *next));
  return next;
}

absl::Status Pipelines::Connect(const Pipeline* current, Pipeline& next) const {
  ASSIGN_OR_RETURN(auto connection, dependencies_.policy.Choose(next.request));
  const bool was_connected = current != nullptr && current->client;
  if (!connection) {
    if (!was_connected) return absl::OkStatus();
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                     "hostCredentials is empty, and the agent has no pinned connection");
  }
  next.connection = *std::move(connection);
  next.connection.settings = next.request.configuration();
  next.connection.metrics = next.metrics;
  if (was_connected && SameConnection(*current, next)) {
    next.client = current->client;
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(next.client, couch::Connect(dependencies_.transport, next.connection));
  return absl::OkStatus();
}

absl::StatusOr<bool> Pipelines::Replace(const Pipeline* current,
                                        const std::shared_ptr<Pipeline>& next) {
  base::MutexLock lock(mutex_);
  const auto slot = slots_.find(next->request.pipeline_id());
  if (current != (slot == slots_.end() ? nullptr : slot->second.pipeline.get())) return false;
  if (current == nullptr && slots_.size() >= max_pipelines_) RETURN_IF_ERROR(Evict());

  // The writer holds the order of the writes under way, so it outlives every reconfiguration.
  write::Target target{next->client, next->request.configuration()};
  if (current != nullptr && current->writer) {
    if (!current->writer->Idle() && !SameServer(current->connection, next->connection)) {
      return MakeError(v1::ERROR_CODE_AGENT_BUSY,
                       "The pipeline still has writes or a truncate for its earlier server",
                       "Let them finish or cancel them, or use another pipelineId.");
    }
    next->writer = current->writer;
    next->writer->Retarget(std::move(target));
  } else if (next->client) {
    next->writer = write::Writer::Create(dependencies_.resources, next->metrics, std::move(target));
  }
  slots_[next->request.pipeline_id()] = {next, ++uses_};
  return true;
}

absl::Status Pipelines::Evict() {
  auto oldest = slots_.end();
  for (auto slot = slots_.begin(); slot != slots_.end(); ++slot) {
    const auto& [pipeline, last_use] = slot->second;
    const bool held = pipeline.use_count() > 1 || pipeline->lease.use_count() > 1;
    if (held || !WriterIsIdle(*pipeline)) continue;
    if (oldest == slots_.end() || last_use < oldest->second.last_use) oldest = slot;
  }
  if (oldest == slots_.end()) {
    return MakeError(
        v1::ERROR_CODE_AGENT_BUSY,
        fmt::format("All {} pipelines that maxPipelines allows are in use", max_pipelines_));
  }
  spdlog::info("evicted idle pipeline '{}'", oldest->first);
  slots_.erase(oldest);
  return absl::OkStatus();
}

}  // namespace couchdb_agent::rpc
