#pragma once

#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace grpc {
class Channel;
}

namespace couchdb_agent::rpc {

class AgentConfig;

// What a program that runs an agent inside itself may choose.
struct EmbeddedOptions {
  // Shared libraries to load as mergers, by name.
  std::map<std::string, std::string> mergers;
};

// A whole agent: its pools, pipelines and gRPC server. Thread-safe. It logs to spdlog's default
// logger, where a program that wants only warnings sets that level.
class Agent {
 public:
  // An agent that serves the addresses of `config`, which has its defaults filled in.
  static absl::StatusOr<std::unique_ptr<Agent>> Start(const AgentConfig& config);

  // An agent with no port, for callers in this process. They act for the user who runs it, so they
  // may name any host and any certificate file.
  static absl::StatusOr<std::unique_ptr<Agent>> Embed(const EmbeddedOptions& options = {});

  // Cancels the calls that are still open.
  ~Agent();

  // A channel that needs no socket. It must not be used after the agent is gone.
  std::shared_ptr<grpc::Channel> InProcessChannel();

  // The agent's Prometheus series, as a scrape would get them.
  std::string RenderMetrics() const;

  // Turns not ready, takes no new work, and returns once what it had admitted is acknowledged or
  // the drain timeout has passed.
  void Drain();

 private:
  class Parts;

  explicit Agent(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace couchdb_agent::rpc
