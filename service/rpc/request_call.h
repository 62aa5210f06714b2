#pragma once

#include <google/protobuf/arena.h>

#include <memory>
#include <string_view>

#include "proto/support/status_macros.h"
#include "service/rpc/backend.h"
#include "service/rpc/call.h"
#include "service/rpc/wire.h"

namespace couchdb_agent::rpc {

// A call that has one request.
template <typename Request>
class RequestCall : public Call {
 public:
  explicit RequestCall(const Backend& backend) : backend_(backend) {}

 protected:
  // Runs on a thread of gRPC, so it must not block. An error ends the call. `request` lives as
  // long as the call.
  virtual absl::Status OnRequest(const Request& request) = 0;

  template <typename Response>
  void Reply(const absl::StatusOr<Response>& response) {
    if (response.ok()) Send(*response);
    End(response.status());
  }

  const Backend& backend() const { return backend_; }

 private:
  void OnMessage(grpc::ByteBuffer& message) final {
    if (const absl::Status status = Take(message); !status.ok()) End(status);
  }

  absl::Status Take(grpc::ByteBuffer& message) {
    ASSIGN_OR_RETURN(const grpc::Slice bytes, Flatten(message, backend_.limits.message_bytes));
    Request& request = *google::protobuf::Arena::CreateMessage<Request>(&arena_);
    RETURN_IF_ERROR(ParseRequest(View(bytes), request));
    return OnRequest(request);
  }

  const Backend& backend_;
  google::protobuf::Arena arena_;
};

}  // namespace couchdb_agent::rpc
