#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/admin.pb.h"
#include "couchdb/agent/v1/write.pb.h"
#include "proto/support/error.h"

namespace grpc {
class Channel;
class ClientContext;
}  // namespace grpc

namespace couchsync {

namespace v1 = ::couchdb::agent::v1;

// Where an agent listens, and how to prove who is calling.
struct AgentAddress {
  std::string address;  // HOST:PORT
  // TLS, verified against `ca_file` or else the system's trust store. Any of the three files
  // turns it on.
  bool tls = false;
  std::string ca_file;
  std::string certificate_file;  // The client's certificate chain, as PEM.
  std::string key_file;
  // The bearer token, or a file that holds it. The file is read for each call, so it may rotate.
  std::string token;
  std::string token_file;
};

// A connection to an agent, and its unary calls: one attempt each. A failure carries a v1::Error
// (see ToError), and a stop request ends a call with CANCELLED. Thread-safe; copies share the
// connection.
class Agent {
 public:
  // Reads the files. The first call is what opens the connection.
  static absl::StatusOr<Agent> Connect(AgentAddress address);

  explicit Agent(std::shared_ptr<grpc::Channel> channel, AgentAddress address = {});

  absl::StatusOr<v1::ConfigureResponse> Configure(const v1::ConfigureRequest& request,
                                                  const std::stop_token& stop = {}) const;
  absl::StatusOr<v1::TruncateResponse> Truncate(const v1::TruncateRequest& request,
                                                const std::stop_token& stop = {}) const;
  absl::StatusOr<v1::PreviewBatchResponse> PreviewBatch(const v1::PreviewBatchRequest& request,
                                                        const std::stop_token& stop = {}) const;
  absl::StatusOr<v1::TestConnectionResponse> TestConnection(
      const v1::TestConnectionRequest& request, const std::stop_token& stop = {}) const;
  absl::StatusOr<v1::ListDatabasesResponse> ListDatabases(const v1::ListDatabasesRequest& request,
                                                          const std::stop_token& stop = {}) const;
  absl::StatusOr<v1::CreateDatabaseResponse> CreateDatabase(
      const v1::CreateDatabaseRequest& request, const std::stop_token& stop = {}) const;
  absl::StatusOr<v1::ListTypesResponse> ListTypes(const std::stop_token& stop = {}) const;

  // For calls made on the channel directly: adds the bearer token, if there is one.
  absl::Status Authorize(grpc::ClientContext& context) const;
  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  const std::string& address() const { return address_.address; }

 private:
  std::shared_ptr<grpc::Channel> channel_;
  AgentAddress address_;
};

}  // namespace couchsync
