#include <set>
#include <string>

#include "service/couch/databases.h"
#include "service/couch/server.h"
#include "service/rpc/handlers.h"
#include "service/rpc/request_call.h"

namespace couchdb_agent::rpc {
namespace {

// A unary call that a function answers on the blocking pool.
template <typename Request, typename Response>
class BlockingCall final : public RequestCall<Request> {
 public:
  using Answer = absl::StatusOr<Response> (*)(const Backend&, const Request&);

  BlockingCall(const Backend& backend, Answer answer)
      : RequestCall<Request>(backend), answer_(answer) {}

 private:
  absl::Status OnRequest(const Request& request) override {
    this->backend().blocking.Post([call = Call::Share(this), &request] {
      if (!call->Ended()) call->Reply(call->answer_(call->backend(), request));
    });
    return absl::OkStatus();
  }

  const Answer answer_;
};

template <typename Request, typename Response>
std::shared_ptr<Call> NewBlockingCall(const Backend& backend,
                                      absl::StatusOr<Response> (*answer)(const Backend&,
                                                                         const Request&)) {
  return std::make_shared<BlockingCall<Request, Response>>(backend, answer);
}

absl::StatusOr<v1::ConfigureResponse> AnswerConfigure(const Backend& backend,
                                                      const v1::ConfigureRequest& request) {
  ASSIGN_OR_RETURN(const auto pipeline, backend.pipelines.Configure(request));
  v1::ConfigureResponse response;
  for (const v1::Entity& entity : pipeline->request.entities()) {
    v1::ConfiguredEntity& configured = *response.add_entities();
    configured.set_name(entity.name());
    configured.set_database(pipeline->entities.at(entity.name()).mapper->database());
  }
  *response.mutable_configuration() = pipeline->request.configuration();
  response.set_max_message_bytes(static_cast<int64_t>(backend.limits.message_bytes));
  return response;
}

absl::StatusOr<v1::TestConnectionResponse> AnswerTestConnection(
    const Backend& backend, const v1::TestConnectionRequest& request) {
  ASSIGN_OR_RETURN(const auto pipeline, backend.pipelines.Find(request.pipeline_id()));
  std::set<std::string> databases;
  for (const auto& [name, entity] : pipeline->entities) databases.insert(entity.mapper->database());
  return couch::TestConnection(*pipeline->client, {databases.begin(), databases.end()});
}

absl::StatusOr<v1::ListDatabasesResponse> AnswerListDatabases(
    const Backend& backend, const v1::ListDatabasesRequest& request) {
  ASSIGN_OR_RETURN(const auto pipeline, backend.pipelines.Find(request.pipeline_id()));
  return couch::ListDatabases(*pipeline->client, pipeline->connection.host.databases());
}

absl::StatusOr<v1::CreateDatabaseResponse> AnswerCreateDatabase(
    const Backend& backend, const v1::CreateDatabaseRequest& request) {
  ASSIGN_OR_RETURN(const auto pipeline, backend.pipelines.Find(request.pipeline_id()));
  ASSIGN_OR_RETURN(const Entity* entity, pipeline->FindEntity(request.entity()));
  const std::string& database = entity->mapper->database();
  const v1::Settings& settings = pipeline->request.configuration();
  const couch::DatabaseShape shape{.shards = settings.shards(), .replicas = settings.replicas()};
  v1::CreateDatabaseResponse response;
  response.set_statement(couch::CreateStatement(database, shape));
  if (request.execute()) {
    ASSIGN_OR_RETURN(const bool created, couch::CreateDatabase(*pipeline->client, database, shape));
    response.set_created(created);
  }
  return response;
}

absl::StatusOr<v1::ListTypesResponse> AnswerListTypes(const Backend&, const v1::ListTypesRequest&) {
  return mapping::TypeMatrix();
}

class TruncateCall final : public RequestCall<v1::TruncateRequest> {
 public:
  using RequestCall::RequestCall;

 private:
  absl::Status OnRequest(const v1::TruncateRequest& request) override {
    ASSIGN_OR_RETURN(const auto pipeline, backend().pipelines.Find(request.pipeline_id()));
    ASSIGN_OR_RETURN(const Entity* entity, pipeline->FindEntity(request.entity()));
    pipeline->writer->Truncate(
        entity->mapper->database(), [call = Share(this)] { return call->Ended(); },
        [call = Share(this)](const absl::StatusOr<v1::TruncateResponse>& response) {
          call->Reply(response);
        });
    return absl::OkStatus();
  }
};

}  // namespace

std::shared_ptr<Call> NewConfigureCall(const Backend& backend) {
  return NewBlockingCall(backend, AnswerConfigure);
}

std::shared_ptr<Call> NewTruncateCall(const Backend& backend) {
  return std::make_shared<TruncateCall>(backend);
}

std::shared_ptr<Call> NewTestConnectionCall(const Backend& backend) {
  return NewBlockingCall(backend, AnswerTestConnection);
}

std::shared_ptr<Call> NewListDatabasesCall(const Backend& backend) {
  return NewBlockingCall(backend, AnswerListDatabases);
}

std::shared_ptr<Call> NewCreateDatabaseCall(const Backend& backend) {
  return NewBlockingCall(backend, AnswerCreateDatabase);
}

std::shared_ptr<Call> NewListTypesCall(const Backend& backend) {
  return NewBlockingCall(backend, AnswerListTypes);
}

}  // namespace couchdb_agent::rpc
