#pragma once

#include <fmt/format.h>
#include <grpcpp/impl/codegen/client_unary_call.h>
#include <grpcpp/impl/codegen/sync_stream.h>

#include <string>
#include <vector>

#include "service/rpc/agent_config.pb.h"
#include "tests/support/agent/agent.h"
#include "tests/support/couchdb.h"
#include "tests/support/fault_proxy.h"
#include "tests/support/matchers.h"
#include "tests/support/ports.h"

namespace couchdb_agent::test {

using Stub = v1::AgentService::Stub;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

inline v1::Change Keyed(const std::string& id, size_t padding = 0) {
  return Upsert(fmt::format(R"({{"id":"{}","pad":"{}"}})", id, std::string(padding, 'x')));
}

inline absl::Status Outcome(const v1::WriteBatchResponse& result) {
  return result.has_error() ? ToStatus(result.error()) : absl::OkStatus();
}

inline const google::protobuf::ServiceDescriptor& ProtocolService() {
  return *rpc::AgentConfig::descriptor()->file()->pool()->FindServiceByName(
      "couchdb.agent.v1.AgentService");
}

inline bool IsServing(const Agent& agent) {
  using grpc::health::v1::HealthCheckResponse;
  grpc::ClientContext context;
  HealthCheckResponse response;
  const grpc::Status status = grpc::internal::BlockingUnaryCall(
      agent.channel().get(),
      {"/grpc.health.v1.Health/Check", grpc::internal::RpcMethod::NORMAL_RPC}, &context,
      grpc::health::v1::HealthCheckRequest(), &response);
  return status.ok() && response.status() == HealthCheckResponse::SERVING;
}

inline int Probe(const Agent& agent, std::string_view path) {
  return Http({.url = fmt::format("http://{}{}", Loopback(agent.metrics_port()), path)}).status;
}

// Sends these bytes as the messages of a call, and returns how it ended.
inline absl::Status CallWithBytes(const Agent& agent, const std::string& method,
                                  const std::vector<std::string>& messages,
                                  std::vector<std::string>* responses = nullptr) {
  using Factory = grpc::internal::ClientReaderWriterFactory<grpc::ByteBuffer, grpc::ByteBuffer>;
  const std::string path = "/couchdb.agent.v1.AgentService/" + method;
  grpc::ClientContext context;
  const std::unique_ptr<grpc::ClientReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>> call(
      Factory::Create(agent.channel().get(),
                      {path.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING}, &context));
  for (const std::string& message : messages) {
    const grpc::Slice bytes(message);
    call->Write(grpc::ByteBuffer(&bytes, 1));
  }
  call->WritesDone();
  for (grpc::ByteBuffer response; call->Read(&response);) {
    grpc::Slice bytes;
    if (responses != nullptr && response.DumpToSingleSlice(&bytes).ok()) {
      responses->emplace_back(bytes.begin(), bytes.end());
    }
  }
  return CallStatus(call->Finish(), context);
}

// An agent whose default pipeline writes `db` through a fault proxy.
class ConfiguredAgentTest : public testing::Test {
 protected:
  explicit ConfiguredAgentTest(AgentOptions options = {}) : agent(std::move(options)) {}

  void SetUp() override { ASSERT_OK(agent.Configure(proxy.credentials(), db.name())); }

  v1::WriteBatchRequest Batch(const std::vector<v1::Change>& changes,
                              std::string_view more = {}) const {
    return BatchOf(db.name(), changes, more);
  }

  Database db = CouchDb::Shared().Create();
  FaultProxy proxy{CouchDb::Shared().port()};
  Agent agent;
};

}  // namespace couchdb_agent::test
