#pragma once

#include <grpcpp/channel.h>

#include <memory>
#include <thread>

namespace couchdb_agent::rpc {

// The threads that run gRPC's callbacks sleep for 100 ms whenever they have been idle for a second,
// and a change that arrives then waits for them. The returned thread keeps one awake, with a health
// check on `channel` twice a second, until it is destroyed.
std::jthread KeepAwake(std::shared_ptr<grpc::Channel> channel);

}  // namespace couchdb_agent::rpc
