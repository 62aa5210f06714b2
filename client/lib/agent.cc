#include "client/lib/agent.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/lib/call.h"
#include "client/lib/files.h"
#include "couchdb/agent/v1/agent.grpc.pb.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "proto/support/status_macros.h"

namespace couchsync {
namespace {

using Stub = v1::AgentService::Stub;

absl::Status WrongAddress(const std::string& detail) {
  return couchdb_agent::MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION, detail);
}

// Empty for no path.
absl::StatusOr<std::string> ReadCredential(const std::string& path) {
  if (path.empty()) return "";
  auto content = ReadFile(path);
  if (!content.ok()) return WrongAddress(couchdb_agent::Message(content.status()));
  if (content->empty()) return WrongAddress(absl::StrCat(path, " is empty"));
  return content;
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> MakeCredentials(const AgentAddress& to) {
  if (to.certificate_file.empty() != to.key_file.empty()) {
    return WrongAddress("A client certificate and its key must be given together");
  }
  if (!to.tls && to.ca_file.empty() && to.certificate_file.empty()) {
    return grpc::InsecureChannelCredentials();
  }
  grpc::SslCredentialsOptions options;
  ASSIGN_OR_RETURN(options.pem_root_certs, ReadCredential(to.ca_file));
  ASSIGN_OR_RETURN(options.pem_cert_chain, ReadCredential(to.certificate_file));
  ASSIGN_OR_RETURN(options.pem_private_key, ReadCredential(to.key_file));
  return grpc::SslCredentials(options);
}

grpc::ChannelArguments MakeChannelArguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // Pings find an agent that vanished without closing its connections.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 20'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // Backoff sets the pace of retries; gRPC's own would grow to two minutes.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  return arguments;
}

template <typename Request, typename Response>
absl::StatusOr<Response> CallOnce(const Agent& agent,
                                  grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                               Response*),
                                  const Request& request, const std::stop_token& stop) {
  Call call(agent, stop);
  RETURN_IF_ERROR(agent.Authorize(call.context()));
  Stub stub(agent.channel());
  Response response;
  RETURN_IF_ERROR(call.Outcome((stub.*method)(&call.context(), request, &response)));
  return response;
}

}  // namespace

absl::StatusOr<Agent> Agent::Connect(AgentAddress address) {
  if (address.address.empty()) return WrongAddress("The agent's address is empty");
  ASSIGN_OR_RETURN(const auto credentials, MakeCredentials(address));
  auto channel = grpc::CreateCustomChannel(address.address, credentials, MakeChannelArguments());
  return Agent(std::move(channel), std::move(address));
}

Agent::Agent(std::shared_ptr<grpc::Channel> channel, AgentAddress address)
    : channel_(std::move(channel)), address_(std::move(address)) {}

absl::Status Agent::Authorize(grpc::ClientContext& context) const {
  ASSIGN_OR_RETURN(std::string token, ReadCredential(address_.token_file));
  if (token.empty()) token = address_.token;
  absl::StripAsciiWhitespace(&token);
  if (token.empty()) return absl::OkStatus();
  // gRPC aborts the process on a header that it cannot send.
  if (!std::ranges::all_of(token, absl::ascii_isprint)) {
    return WrongAddress("The agent's token must be one line of printable ASCII");
  }
  context.AddMetadata("authorization", absl::StrCat("Bearer ", token));
  return absl::OkStatus();
}

absl::StatusOr<v1::ConfigureResponse> Agent::Configure(const v1::ConfigureRequest& request,
                                                       const std::stop_token& stop) const {
  return CallOnce(*this, &Stub::Configure, request, stop);
}

absl::StatusOr<v1::TruncateResponse> Agent::Truncate(const v1::TruncateRequest& request,
                                                     const std::stop_token& stop) const {
  return CallOnce(*this, &Stub::Truncate, request, stop);
}

absl::StatusOr<v1::PreviewBatchResponse> Agent::PreviewBatch(const v1::PreviewBatchRequest& request,
                                                             const std::stop_token& stop) const {
  return CallOnce(*this, &Stub::PreviewBatch, request, stop);
}

absl::StatusOr<v1::TestConnectionResponse> Agent::TestConnection(
    const v1::TestConnectionRequest& request, const std::stop_token& stop) const {
  return CallOnce(*this, &Stub::TestConnection, request, stop);
}

absl::StatusOr<v1::ListDatabasesResponse> Agent::ListDatabases(
    const v1::ListDatabasesRequest& request, const std::stop_token& stop) const {
  return CallOnce(*this, &Stub::ListDatabases, request, stop);
}

absl::StatusOr<v1::CreateDatabaseResponse> Agent::CreateDatabase(
    const v1::CreateDatabaseRequest& request, const std::stop_token& stop) const {
  return CallOnce(*this, &Stub::CreateDatabase, request, stop);
}

absl::StatusOr<v1::ListTypesResponse> Agent::ListTypes(const std::stop_token& stop) const {
  return CallOnce(*this, &Stub::ListTypes, v1::ListTypesRequest(), stop);
}

}  // namespace couchsync
