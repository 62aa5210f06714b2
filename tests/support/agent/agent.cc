#include "tests/support/agent/agent.h"

#include <fmt/core.h>
#include <grpcpp/create_channel.h>

#include <sstream>
#include <stdexcept>

#include "tests/support/http.h"
#include "tests/support/ports.h"

namespace couchdb_agent::test {
namespace {

std::shared_ptr<grpc::Channel> PlaintextChannel(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

}  // namespace

absl::Status CallStatus(const grpc::Status& status, const grpc::ClientContext& context) {
  const auto& metadata = context.GetServerTrailingMetadata();
  v1::Error error;
  if (const auto found = metadata.find(kErrorMetadataKey);
      found != metadata.end() && error.ParseFromArray(found->second.data(), found->second.size())) {
    return ToStatus(error);
  }
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

WriteStream::WriteStream(v1::AgentService::Stub& stub) {
  context_.set_deadline(std::chrono::system_clock::now() + 2 * kPatience);
  stream_ = stub.WriteBatch(&context_);
}

WriteStream::~WriteStream() {
  if (status_) return;
  Cancel();
  Finish();
}

std::optional<v1::WriteBatchResponse> WriteStream::Read() {
  v1::WriteBatchResponse result;
  return stream_->Read(&result) ? std::optional(std::move(result)) : std::nullopt;
}

std::vector<v1::WriteBatchResponse> WriteStream::Finish() {
  stream_->WritesDone();
  std::vector<v1::WriteBatchResponse> results;
  while (auto result = Read()) results.push_back(*std::move(result));
  status_ = CallStatus(stream_->Finish(), context_);
  return results;
}

Agent::Agent(AgentOptions options)
    : options_(std::move(options)), port_(FreePort()), metrics_port_(FreePort()) {
  Start();
}

void Agent::Start() {
  std::vector<std::string> command = {ProgramPath("couchdb-agent"), "--listen", address(),
                                      "--metrics-listen", Loopback(metrics_port_)};
  if (!options_.config.empty()) {
    command.insert(command.end(), {"--config", folder_.Write("agent.conf", options_.config)});
  }
  command.insert(command.end(), options_.flags.begin(), options_.flags.end());
  process_.emplace(std::move(command), ProcessOptions{.environment = options_.environment});
  process_->WaitForPort(port_);
  process_->WaitForPort(metrics_port_);
  // The last channel may be backing off from the process that died.
  channel_ = PlaintextChannel(address());
  stub_ = v1::AgentService::NewStub(channel_);
}

std::string Agent::address() const { return Loopback(port_); }

absl::StatusOr<v1::ConfigureResponse> Agent::Configure(const v1::ConfigureRequest& request) const {
  return Call(&v1::AgentService::Stub::Configure, request);
}

absl::StatusOr<v1::ConfigureResponse> Agent::Configure(const v1::HostCredentials& server,
                                                       std::string entity, std::string_view more,
                                                       std::string_view more_entity) const {
  v1::ConfigureRequest request;
  *request.mutable_host_credentials() = server;
  v1::Entity& added = *request.add_entities();
  added.set_name(std::move(entity));
  MergeText(more_entity, added);
  if (added.keys().empty() && !added.has_key_mapping()) added.add_keys("id");
  MergeText(more, request);
  return Configure(request);
}

v1::WriteBatchResponse Agent::Write(const v1::WriteBatchRequest& batch) const {
  WriteStream stream(stub());
  stream.Send(batch);
  std::vector<v1::WriteBatchResponse> results = stream.Finish();
  if (results.empty()) *results.emplace_back().mutable_error() = ToError(stream.status());
  return std::move(results.front());
}

absl::StatusOr<v1::TruncateResponse> Agent::Truncate(std::string entity,
                                                     std::string pipeline_id) const {
  v1::TruncateRequest request;
  request.set_entity(std::move(entity));
  request.set_pipeline_id(std::move(pipeline_id));
  return Call(&v1::AgentService::Stub::Truncate, request);
}

std::string Agent::Metrics() const {
  HttpReply reply = Http({.url = fmt::format("http://{}/metrics", Loopback(metrics_port_))});
  if (!reply.ok()) throw std::runtime_error("cannot read /metrics: " + reply.body);
  return std::move(reply.body);
}

double Agent::Metric(std::string_view name, std::string_view label) const {
  double sum = 0;
  std::istringstream lines(Metrics());
  for (std::string line; std::getline(lines, line);) {
    if (line.substr(0, line.find_first_of("{ ")) == name && line.find(label) != line.npos) {
      sum += std::stod(line.substr(line.rfind(' ')));
    }
  }
  return sum;
}

}  // namespace couchdb_agent::test
