#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/agent.grpc.pb.h"
#include "tests/support/process.h"
#include "tests/support/protos.h"

namespace couchdb_agent::test {

// A call's outcome, with the v1::Error of its trailing metadata.
absl::Status CallStatus(const grpc::Status& status, const grpc::ClientContext& context);

// A WriteBatch call, which is cancelled with this object. One thread may send while another reads.
class WriteStream {
 public:
  explicit WriteStream(v1::AgentService::Stub& stub);
  ~WriteStream();

  // Says whether the stream was still open.
  bool Send(const v1::WriteBatchRequest& batch) { return stream_->Write(batch); }

  // The next result; none once the stream has ended.
  std::optional<v1::WriteBatchResponse> Read();

  // Sends no more, and returns the results that were not read yet.
  std::vector<v1::WriteBatchResponse> Finish();

  // How the call ended, after Finish.
  const absl::Status& status() const { return status_.value(); }

  void Cancel() { context_.TryCancel(); }

 private:
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::WriteBatchRequest, v1::WriteBatchResponse>> stream_;
  std::optional<absl::Status> status_;
};

struct AgentOptions {
  std::vector<std::string> flags;  // Beside --listen and --metrics-listen.
  std::string config;              // The content of a file for --config.
  Environment environment;
};

// This build's `couchdb-agent` as a process on loopback, with a plaintext stub. Throws if it cannot
// start. The calls to the agent are thread-safe.
//
//   Agent agent;
//   Database db = CouchDb::Shared().Unique();
//   ASSERT_OK(agent.Configure(CouchDb::Shared().credentials(), db.name()));
//   EXPECT_EQ(agent.Write(BatchOf(db.name(), {Upsert(R"({"id":"a"})")})).written(), 1);
class Agent {
 public:
  explicit Agent(AgentOptions options = {});

  int port() const { return port_; }
  int metrics_port() const { return metrics_port_; }
  std::string address() const;
  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  v1::AgentService::Stub& stub() const { return *stub_; }

  // Any unary call, such as Call(&v1::AgentService::Stub::ListTypes, {}).
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (v1::AgentService::Stub::*method)(grpc::ClientContext*,
                                                                               const Request&,
                                                                               Response*),
                                const Request& request) const {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + kPatience);
    Response response;
    const grpc::Status status = (stub().*method)(&context, request, &response);
    if (!status.ok()) return CallStatus(status, context);
    return response;
  }

  absl::StatusOr<v1::ConfigureResponse> Configure(const v1::ConfigureRequest& request) const;

  // Gives the default pipeline one entity of JSON documents with the key `id`. The last two are in
  // text format: more of the ConfigureRequest, and more of the Entity.
  absl::StatusOr<v1::ConfigureResponse> Configure(const v1::HostCredentials& server,
                                                  std::string entity, std::string_view more = {},
                                                  std::string_view more_entity = {}) const;

  // Writes one batch on a stream of its own. If the call fails, the result has the error.
  v1::WriteBatchResponse Write(const v1::WriteBatchRequest& batch) const;

  absl::StatusOr<v1::TruncateResponse> Truncate(std::string entity,
                                                std::string pipeline_id = {}) const;

  // The text of /metrics, and the sum of the series of one name whose labels contain `label`.
  std::string Metrics() const;
  double Metric(std::string_view name, std::string_view label = {}) const;

  // All that the latest process has printed.
  std::string Log() const { return process_->Out() + process_->Err(); }

  // SIGKILL, and a start on the same ports that returns once they accept connections.
  void Kill() { process_->Kill(); }
  void Start();

  Process& process() { return *process_; }

 private:
  AgentOptions options_;
  TempDir folder_;
  int port_;
  int metrics_port_;
  std::optional<Process> process_;
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<v1::AgentService::Stub> stub_;
};

}  // namespace couchdb_agent::test
