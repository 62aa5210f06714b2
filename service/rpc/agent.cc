#include "service/rpc/agent.h"

#include <fmt/format.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "proto/support/settings.h"
#include "proto/support/status_macros.h"
#include "service/metrics/http_server.h"
#include "service/rpc/keep_awake.h"
#include "service/rpc/listener.h"
#include "service/rpc/logging.h"
#include "service/rpc/service.h"
#include "service/rpc/token.h"
#include "service/write/memory.h"

namespace couchdb_agent::rpc {
namespace {

using namespace std::chrono_literals;

void BoundBuffers(const MemoryLimits& limits, grpc::ServerBuilder& builder) {
  // Probing would widen every stream's window to many megabytes, which callers then fill.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kStreamWindowBytes);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, kStreamWindowBytes);
  // A few unread bytes keep the whole chunk that they arrived in.
  builder.AddChannelArgument(GRPC_ARG_TCP_MAX_READ_CHUNK_SIZE, kStreamWindowBytes);
  // gRPC checks a size only once it holds the message, so the calls do it, with a better error.
  builder.SetMaxReceiveMessageSize(static_cast<int>(limits.translated_bytes));
  // It would inflate a compressed message to any size.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  // Only reflection, which is a blocking service, takes these threads.
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(limits.network_bytes).SetMaxThreads(64));
}

void WatchPeers(grpc::ServerBuilder& builder) {
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
}

}  // namespace

class Agent::Parts {
 public:
  Parts(AgentConfig config, ConnectionPolicy policy)
      : config_(std::move(config)), policy_(std::move(policy)) {}

  // With no listener, it serves only the in-process channel.
  static absl::StatusOr<std::unique_ptr<Agent>> Start(const AgentConfig& config,
                                                      const Listener* listener) {
    RouteLibraryLogs();
    if (!config.token_file().empty()) RETURN_IF_ERROR(CheckTokenFile(config.token_file()));
    ASSIGN_OR_RETURN(ConnectionPolicy policy, ConnectionPolicy::Create(config));
    auto parts = std::make_unique<Parts>(config, std::move(policy));
    RETURN_IF_ERROR(parts->CheckPinnedConnection());
    for (const auto& [name, path] : config.mergers()) {
      RETURN_IF_ERROR(parts->mergers_.Load(name, path));
    }
    if (!config.metrics_listen().empty()) RETURN_IF_ERROR(parts->ServeMetrics());
    RETURN_IF_ERROR(parts->ServeCalls(listener));
    return std::unique_ptr<Agent>(new Agent(std::move(parts)));
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): logging throws only when memory has run out.
  ~Parts() {
    keep_awake_ = {};
    if (server_) {
      for (const auto& call : calls_.Close()) call->End(ShuttingDown());
      // A moment for the last results to leave, but not for a health watch to end by itself.
      WaitUntil(1s, [this] { return calls_.Empty(); });
      server_->Shutdown(std::chrono::system_clock::now() + (config_.has_listen() ? 250ms : 0ms));
    }
    transport_->Shutdown();
    // Each pool gives the other work, until the writers have failed all that they held.
    do {
      cpu_.WaitUntilIdle();
      blocking_.WaitUntilIdle();
      cpu_.WaitUntilIdle();
    } while (!WaitUntil(10ms, [this] { return Quiet(); }));
  }

  std::shared_ptr<grpc::Channel> InProcessChannel() {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    return server_->InProcessChannel(arguments);
  }

  std::string RenderMetrics() const { return metrics_.Render(); }

  void Drain() {
    for (const auto& call : calls_.Close()) call->Drain();
    server_->GetHealthCheckService()->Shutdown();
    ready_ = false;
    const std::chrono::seconds timeout(config_.drain_timeout_seconds());
    if (!WaitUntil(timeout, [this] { return Quiet(); })) {
      spdlog::warn("the drain timed out after {} s; callers replay what was not acknowledged",
                   timeout.count());
    }
  }

 private:
  bool Quiet() { return calls_.Empty() && pipelines_.Idle(); }

  template <typename Condition>
  static bool WaitUntil(std::chrono::milliseconds timeout, Condition condition) {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    while (!condition()) {
      if (std::chrono::steady_clock::now() >= deadline) return false;
      std::this_thread::sleep_for(2ms);
    }
    return true;
  }

  // Reads its files and checks its settings, but lets the agent start while CouchDB is down.
  absl::Status CheckPinnedConnection() {
    ASSIGN_OR_RETURN(auto pinned, policy_.Choose({}));
    if (!pinned) return absl::OkStatus();
    RETURN_IF_ERROR(ResolveSettings(pinned->settings));
    pinned->metrics = metrics_.Pipeline(PipelineId({}));
    return couch::Connect(transport_, *std::move(pinned)).status();
  }

  absl::Status ServeMetrics() {
    const std::string& address = config_.metrics_listen();
    ASSIGN_OR_RETURN(
        http_, metrics::HttpServer::Start(address, {.metrics = [this] { return RenderMetrics(); },
                                                    .ready = [this] { return ready_.load(); }}));
    spdlog::info("serving metrics on {}:{}", address.substr(0, address.rfind(':')), http_->port());
    return absl::OkStatus();
  }

  absl::Status ServeCalls(const Listener* listener) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    BoundBuffers(limits_, builder);
    WatchPeers(builder);
    builder.RegisterService(&service_);
    int port = 0;
    if (listener != nullptr) {
      // Two agents that shared a port would each get some of an entity's writes.
      builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
      builder.AddListeningPort(fmt::format("{}:{}", listener->host, listener->port),
                               listener->credentials, &port);
    }
    server_ = builder.BuildAndStart();
    if (!server_) {
      return MakeError(v1::ERROR_CODE_AGENT_UNAVAILABLE,
                       fmt::format("The agent cannot listen on {}", config_.listen()),
                       "Give --listen an address of this machine and a port that is not taken.");
    }
    server_->GetHealthCheckService()->SetServingStatus(kServiceName, true);
    keep_awake_ = KeepAwake(InProcessChannel());
    ready_ = true;
    if (listener != nullptr) spdlog::info("listening for gRPC on {}:{}", listener->host, port);
    return absl::OkStatus();
  }

  const AgentConfig config_;
  const ConnectionPolicy policy_;
  const size_t budget_bytes_ = config_.memory_budget_bytes();
  const size_t max_streams_ = config_.max_streams();
  const MemoryLimits limits_{budget_bytes_, static_cast<size_t>(config_.max_message_bytes()),
                             max_streams_};
  write::Mergers mergers_;
  metrics::Metrics metrics_{config_.memory_budget_bytes()};
  write::Budget budget_{budget_bytes_};
  write::Memory memory_{budget_bytes_ / 3};
  base::ThreadPool cpu_{std::max(2U, std::thread::hardware_concurrency())};
  // Wide enough that calls stuck on one server never keep another pipeline's work waiting.
  base::ThreadPool blocking_{2 * max_streams_ + 3 * static_cast<size_t>(config_.max_pipelines())};
  const std::shared_ptr<couch::Transport> transport_ = couch::StartTransport(cpu_);
  Turns receiving_{limits_.message_bytes, *transport_};
  Turns translating_{limits_.message_bytes, *transport_};
  Pipelines pipelines_{
      {{cpu_, blocking_, budget_, memory_}, transport_, metrics_, mergers_, policy_},
      static_cast<size_t>(config_.max_pipelines())};
  const Backend backend_{cpu_, blocking_, budget_, receiving_, translating_, pipelines_, limits_};
  OpenCalls calls_{max_streams_};
  Service service_{backend_, calls_, config_.token_file()};
  std::atomic<bool> ready_ = false;
  std::unique_ptr<metrics::HttpServer> http_;
  std::unique_ptr<grpc::Server> server_;
  std::jthread keep_awake_;
};

absl::StatusOr<std::unique_ptr<Agent>> Agent::Start(const AgentConfig& config) {
  ASSIGN_OR_RETURN(const Listener listener, PlanListener(config));
  return Parts::Start(config, &listener);
}

absl::StatusOr<std::unique_ptr<Agent>> Agent::Embed(const EmbeddedOptions& options) {
  AgentConfig config;
  RETURN_IF_ERROR(ResolveSettings(config));
  config.clear_listen();
  config.clear_metrics_listen();
  config.set_certificate_folder(kAnyFolder);
  config.mutable_mergers()->insert(options.mergers.begin(), options.mergers.end());
  return Parts::Start(config, nullptr);
}

Agent::Agent(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Agent::~Agent() = default;

std::shared_ptr<grpc::Channel> Agent::InProcessChannel() { return parts_->InProcessChannel(); }

std::string Agent::RenderMetrics() const { return parts_->RenderMetrics(); }

void Agent::Drain() { parts_->Drain(); }

}  // namespace couchdb_agent::rpc
