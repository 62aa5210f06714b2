#include "service/rpc/service.h"

#include <grpcpp/impl/codegen/server_callback_handlers.h>

#include <cstring>
#include <utility>

#include "proto/support/status_macros.h"
#include "service/rpc/handlers.h"
#include "service/rpc/token.h"
#include "service/rpc/write_call.h"

namespace couchdb_agent::rpc {

Service::Service(const Backend& backend, OpenCalls& calls, std::string token_file)
    : backend_(backend), calls_(calls), token_file_(std::move(token_file)) {
  using enum CallKind;
  Offer("/couchdb.agent.v1.AgentService/Configure", kUnary, NewConfigureCall);
  Offer("/couchdb.agent.v1.AgentService/WriteBatch", kStream,
        [](const Backend& backend) -> std::shared_ptr<Call> {
          return std::make_shared<WriteCall>(backend);
        });
  Offer("/couchdb.agent.v1.AgentService/Truncate", kUnary, NewTruncateCall);
  Offer("/couchdb.agent.v1.AgentService/PreviewBatch", kUnary, NewPreviewBatchCall);
  Offer("/couchdb.agent.v1.AgentService/ReadChanges", kStream, NewReadChangesCall);
  Offer("/couchdb.agent.v1.AgentService/ListDocumentIds", kStream, NewListDocumentIdsCall);
  Offer("/couchdb.agent.v1.AgentService/TestConnection", kUnary, NewTestConnectionCall);
  Offer("/couchdb.agent.v1.AgentService/ListDatabases", kUnary, NewListDatabasesCall);
  Offer("/couchdb.agent.v1.AgentService/CreateDatabase", kUnary, NewCreateDatabaseCall);
  Offer("/couchdb.agent.v1.AgentService/ListTypes", kUnary, NewListTypesCall);
}

// Registers a method as generated code does a raw streaming one. The generated service itself would
// take a unary request in, and parse it, before the caller could be checked.
void Service::Offer(const char* path, CallKind kind, CallFactory factory) {
  using Handler = grpc::internal::CallbackBidiHandler<grpc::ByteBuffer, grpc::ByteBuffer>;
  AddMethod(new grpc::internal::RpcServiceMethod(path, grpc::internal::RpcMethod::BIDI_STREAMING,
                                                 nullptr));
  MarkMethodRawCallback(
      offered_++, new Handler([this, path, kind, factory](grpc::CallbackServerContext* context) {
        const std::shared_ptr<Call> call = factory(backend_);
        call->Attach(context, std::strrchr(path, '/') + 1);
        if (const absl::Status status = LetIn(*context, kind, call); !status.ok())
          call->End(status);
        return call.get();
      }));
}

absl::Status Service::LetIn(const grpc::CallbackServerContext& context, CallKind kind,
                            const std::shared_ptr<Call>& call) {
  if (!token_file_.empty()) RETURN_IF_ERROR(Authenticate(token_file_, context));
  ASSIGN_OR_RETURN(std::shared_ptr<void> place, calls_.Admit(kind, call));
  call->Serve(std::move(place));
  return absl::OkStatus();
}

}  // namespace couchdb_agent::rpc
