#pragma once

#include <grpcpp/impl/service_type.h>

#include <memory>
#include <string>

#include "service/rpc/backend.h"
#include "service/rpc/open_calls.h"

namespace couchdb_agent::rpc {

inline constexpr char kServiceName[] = "couchdb.agent.v1.AgentService";

// The methods of agent.proto, behind the one door at which callers are checked and counted.
class Service final : public grpc::Service {
 public:
  // An empty `token_file` lets every caller in.
  Service(const Backend& backend, OpenCalls& calls, std::string token_file);

 private:
  using CallFactory = std::shared_ptr<Call> (*)(const Backend&);

  void Offer(const char* path, CallKind kind, CallFactory factory);
  absl::Status LetIn(const grpc::CallbackServerContext& context, CallKind kind,
                     const std::shared_ptr<Call>& call);

  const Backend& backend_;
  OpenCalls& calls_;
  const std::string token_file_;
  int offered_ = 0;
};

}  // namespace couchdb_agent::rpc
