#pragma once

#include <grpcpp/security/server_credentials.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "service/rpc/agent_config.pb.h"

namespace couchdb_agent::rpc {

// Where and how the gRPC service listens.
struct Listener {
  // An IPv6 address has its brackets.
  std::string host;
  int port = 0;
  // With TLS, they follow the certificate files as those change.
  std::shared_ptr<grpc::ServerCredentials> credentials;
};

// Checks the address and the TLS files. Beyond loopback it refuses to go without TLS and a way to
// know the caller, unless the operator asked for plaintext.
absl::StatusOr<Listener> PlanListener(const AgentConfig& config);

}  // namespace couchdb_agent::rpc
