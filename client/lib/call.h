#pragma once

// What the library's own calls share. Not part of its interface.

#include <stop_token>

#include "client/lib/agent.h"
#include "grpcpp/channel.h"
#include "grpcpp/client_context.h"

namespace couchsync {

// The context of one call, which a stop request cancels.
class Call {
 public:
  Call(const Agent& agent, const std::stop_token& stop)
      : agent_(agent), stop_(stop), on_stop_(stop, Canceller{&context_}) {}

  grpc::ClientContext& context() { return context_; }

  // The outcome of the finished call: the agent's own error, or one for a failure of gRPC.
  absl::Status Outcome(const grpc::Status& status) const;

 private:
  struct Canceller {
    grpc::ClientContext* context;
    void operator()() const { context->TryCancel(); }
  };

  const Agent& agent_;
  const std::stop_token stop_;
  grpc::ClientContext context_;
  std::stop_callback<Canceller> on_stop_;
};

// The failure of a job that its caller stopped.
absl::Status StoppedError();

}  // namespace couchsync
