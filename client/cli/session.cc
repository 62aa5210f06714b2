#include "client/cli/session.h"

#include <chrono>
#include <optional>
#include <utility>

#include "client/cli/console.h"
#include "client/cli/exit_code.h"
#include "client/cli/signal_watcher.h"
#include "grpc/support/log.h"
#include "proto/support/status_macros.h"
#include "service/rpc/agent.h"
#include "spdlog/sinks/stdout_sinks.h"
#include "spdlog/spdlog.h"

namespace couchsync::cli {
namespace {

// Whatever a user must know reaches the command as a status, so the log is for diagnosis only.
void SetUpLog(bool verbose) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("couchsync"));
  spdlog::set_level(verbose ? spdlog::level::info : spdlog::level::critical);
  gpr_set_log_function([](gpr_log_func_args* entry) { spdlog::warn("gRPC: {}", entry->message); });
}

}  // namespace

struct Session::Parts {
  SignalWatcher signals;
  std::unique_ptr<couchdb_agent::rpc::Agent> embedded;
  std::optional<Agent> agent;
};

Session::Session(ConnectionFlags flags)
    : flags_(std::move(flags)), parts_(std::make_unique<Parts>()) {
  SetUpLog(flags_.verbose);
}

Session::~Session() = default;

absl::StatusOr<Agent> Session::Connect(const std::map<std::string, std::string>& mergers) {
  if (parts_->agent) return *parts_->agent;
  if (flags_.agent.address.empty()) {
    ASSIGN_OR_RETURN(parts_->embedded, couchdb_agent::rpc::Agent::Embed({.mergers = mergers}));
    parts_->agent.emplace(parts_->embedded->InProcessChannel());
  } else {
    ASSIGN_OR_RETURN(parts_->agent, Agent::Connect(flags_.agent));
  }
  return *parts_->agent;
}

absl::StatusOr<std::unique_ptr<Pipeline>> Session::Open(const std::string& label,
                                                        std::vector<v1::Entity> entities) {
  ASSIGN_OR_RETURN(auto request, MakeConfiguration(flags_, label, std::move(entities)));
  return Open(std::move(request));
}

absl::StatusOr<std::unique_ptr<Pipeline>> Session::Open(v1::ConfigureRequest request) {
  ASSIGN_OR_RETURN(Agent agent, Connect());
  const bool has_path =
      request.has_host_credentials() && !request.custom_host_credentials().path_prefix().empty();
  anonymous_ = request.host_credentials().disable_auth();
  RetryOptions retry;
  retry.deadline = std::chrono::seconds(flags_.retry_seconds);
  retry.on_retry = [](const absl::Status& failure) {
    const v1::Error error = couchdb_agent::ToError(failure);
    Note("Trying again after " + error.title() + ": " + error.detail());
  };
  auto pipeline = Pipeline::Open(std::move(agent), std::move(request), std::move(retry), stop());
  if (couchdb_agent::HasCode(pipeline.status(), v1::ERROR_CODE_INVALID_CONFIGURATION)) {
    return AsUsageError(pipeline.status());
  }
  if (has_path && couchdb_agent::HasCode(pipeline.status(), v1::ERROR_CODE_DATABASE_NOT_FOUND)) {
    Note("The URL should name the server alone; the database goes in --db.");
  }
  return pipeline;
}

std::string Session::RenderMetrics() const {
  return parts_->embedded ? parts_->embedded->RenderMetrics() : "";
}

std::stop_token Session::stop() const { return parts_->signals.token(); }

}  // namespace couchsync::cli
