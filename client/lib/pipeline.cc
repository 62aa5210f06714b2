#include "client/lib/pipeline.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/lib/call.h"
#include "couchdb/agent/v1/agent.grpc.pb.h"
#include "proto/support/limits.h"
#include "proto/support/status_macros.h"

namespace couchsync {
namespace {

// Room in a message for the pipeline id and what else the library adds to a batch.
constexpr size_t kEnvelopeBytes = 1024;

// Reads a stream to its end, or until `consume` returns false.
template <typename Request, typename Response, typename Consume>
absl::Status ReadStream(const Agent& agent,
                        std::unique_ptr<grpc::ClientReader<Response>> (
                            v1::AgentService::Stub::*method)(grpc::ClientContext*, const Request&),
                        const Request& request, const std::stop_token& stop, Consume consume) {
  Call call(agent, stop);
  RETURN_IF_ERROR(agent.Authorize(call.context()));
  v1::AgentService::Stub stub(agent.channel());
  const auto reader = (stub.*method)(&call.context(), request);
  Response response;
  bool wanted = true;
  while (reader->Read(&response)) {
    if (!wanted) continue;
    wanted = consume(response);
    if (!wanted) call.context().TryCancel();
  }
  const grpc::Status status = reader->Finish();
  return wanted ? call.Outcome(status) : absl::OkStatus();
}

}  // namespace

Pipeline::Pipeline(Agent agent, v1::ConfigureRequest request, RetryOptions retry)
    : agent_(std::move(agent)),
      id_(request.pipeline_id()),
      retry_(std::move(retry)),
      request_(std::move(request)) {}

absl::StatusOr<std::unique_ptr<Pipeline>> Pipeline::Open(Agent agent, v1::ConfigureRequest request,
                                                         RetryOptions retry,
                                                         const std::stop_token& stop) {
  std::unique_ptr<Pipeline> pipeline(
      new Pipeline(std::move(agent), std::move(request), std::move(retry)));
  RETURN_IF_ERROR(pipeline->Configure(nullptr, stop));
  return pipeline;
}

absl::Status Pipeline::Configure(const v1::Entity* added, const std::stop_token& stop) {
  const std::lock_guard request_lock(request_mutex_);
  v1::ConfigureRequest request = request_;
  if (added != nullptr) {
    auto& entities = *request.mutable_entities();
    const auto same = std::find_if(entities.begin(), entities.end(), [&](const v1::Entity& entity) {
      return entity.name() == added->name();
    });
    *(same == entities.end() ? entities.Add() : &*same) = *added;
  }
  ASSIGN_OR_RETURN(const v1::ConfigureResponse response, agent_.Configure(request, stop));
  request_ = std::move(request);

  const std::lock_guard response_lock(response_mutex_);
  for (const auto& entity : response.entities()) databases_[entity.name()] = entity.database();
  max_message_bytes_ = response.max_message_bytes() > 0 ? response.max_message_bytes()
                                                        : couchdb_agent::kDefaultMaxMessageBytes;
  return absl::OkStatus();
}

absl::Status Pipeline::AddEntity(const v1::Entity& entity, const std::stop_token& stop) {
  Backoff backoff(retry_);
  while (true) {
    absl::Status status = Configure(&entity, stop);
    if (status.ok()) return status;
    RETURN_IF_ERROR(backoff.Wait(status, stop));
  }
}

absl::Status Pipeline::Recover(absl::Status failure, Backoff& backoff,
                               const std::stop_token& stop) {
  while (!failure.ok()) {
    RETURN_IF_ERROR(backoff.Wait(failure, stop));
    failure = Configure(nullptr, stop);
  }
  return absl::OkStatus();
}

absl::Status Pipeline::Retry(const std::string& entity,
                             const std::function<absl::Status(Backoff&)>& attempt,
                             const std::stop_token& stop) {
  RETURN_IF_ERROR(CheckEntity(entity));
  Backoff backoff(retry_);
  while (true) {
    absl::Status status = attempt(backoff);
    if (status.ok()) return status;
    RETURN_IF_ERROR(Recover(status, backoff, stop));
  }
}

absl::StatusOr<v1::TruncateResponse> Pipeline::Truncate(const std::string& entity,
                                                        const std::stop_token& stop) {
  v1::TruncateRequest request;
  request.set_pipeline_id(id_);
  request.set_entity(entity);
  absl::StatusOr<v1::TruncateResponse> response;
  const auto attempt = [&](Backoff&) {
    response = agent_.Truncate(request, stop);
    return response.status();
  };
  RETURN_IF_ERROR(Retry(entity, attempt, stop));
  return response;
}

absl::StatusOr<v1::TestConnectionResponse> Pipeline::TestConnection(
    const std::stop_token& stop) const {
  v1::TestConnectionRequest request;
  request.set_pipeline_id(id_);
  return agent_.TestConnection(request, stop);
}

absl::StatusOr<v1::PreviewBatchResponse> Pipeline::Preview(v1::WriteBatchRequest batch,
                                                           bool compare,
                                                           const std::stop_token& stop) {
  v1::PreviewBatchRequest request;
  batch.set_pipeline_id(id_);
  *request.mutable_batch() = std::move(batch);
  request.set_compare(compare);
  absl::StatusOr<v1::PreviewBatchResponse> response;
  const auto attempt = [&](Backoff&) {
    response = agent_.PreviewBatch(request, stop);
    return response.status();
  };
  RETURN_IF_ERROR(Retry(request.batch().entity(), attempt, stop));
  return response;
}

absl::Status Pipeline::ReadChanges(
    v1::ReadChangesRequest request,
    const std::function<absl::Status(v1::ReadChangesResponse&)>& consume,
    const std::stop_token& stop) {
  request.set_pipeline_id(id_);
  absl::Status consumed;
  const auto attempt = [&](Backoff& backoff) {
    return ReadStream(agent_, &v1::AgentService::Stub::ReadChanges, request, stop,
                      [&](v1::ReadChangesResponse& response) {
                        backoff.Reset();
                        if (!response.last_seq().empty()) request.set_since(response.last_seq());
                        if (!response.instance().empty()) request.set_instance(response.instance());
                        consumed = consume(response);
                        return consumed.ok();
                      });
  };
  RETURN_IF_ERROR(Retry(request.entity(), attempt, stop));
  return consumed;
}

absl::Status Pipeline::ListDocumentIds(
    const std::string& entity, const std::function<absl::Status(const std::string&)>& consume,
    const std::stop_token& stop) {
  v1::ListDocumentIdsRequest request;
  request.set_pipeline_id(id_);
  request.set_entity(entity);
  absl::Status consumed;
  size_t furthest = 0;
  const auto attempt = [&](Backoff& backoff) {
    size_t listed = 0;  // Each attempt starts from the top.
    return ReadStream(agent_, &v1::AgentService::Stub::ListDocumentIds, request, stop,
                      [&](const v1::ListDocumentIdsResponse& page) {
                        listed += page.ids_size();
                        if (listed > furthest) {
                          furthest = listed;
                          backoff.Reset();
                        }
                        for (const std::string& id : page.ids()) {
                          consumed = consume(id);
                          if (!consumed.ok()) return false;
                        }
                        return true;
                      });
  };
  RETURN_IF_ERROR(Retry(entity, attempt, stop));
  return consumed;
}

std::string Pipeline::Database(const std::string& entity) const {
  const std::lock_guard lock(response_mutex_);
  const auto found = databases_.find(entity);
  return found == databases_.end() ? "" : found->second;
}

absl::Status Pipeline::CheckEntity(const std::string& entity) const {
  const std::lock_guard lock(response_mutex_);
  if (databases_.contains(entity)) return absl::OkStatus();
  return couchdb_agent::MakeError(v1::ERROR_CODE_NOT_CONFIGURED,
                                  absl::StrCat("The pipeline has no entity \"", entity, "\""),
                                  "Add the entity first.");
}

size_t Pipeline::max_batch_bytes() const {
  const std::lock_guard lock(response_mutex_);
  return max_message_bytes_ - std::min(kEnvelopeBytes, max_message_bytes_ / 2);
}

}  // namespace couchsync
