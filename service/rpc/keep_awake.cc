#include "service/rpc/keep_awake.h"

#include <grpcpp/generic/generic_stub.h>

#include <chrono>
#include <future>
#include <utility>

#include "service/base/mutex.h"

namespace couchdb_agent::rpc {
namespace {

void CheckOwnHealth(grpc::GenericStub& stub) {
  grpc::ClientContext context;
  const grpc::Slice empty;
  const grpc::ByteBuffer request(&empty, 1);
  grpc::ByteBuffer response;
  const auto answered = std::make_shared<std::promise<void>>();
  const std::future<void> answer = answered->get_future();
  stub.UnaryCall(&context, "/grpc.health.v1.Health/Check", {}, &request, &response,
                 [answered](const grpc::Status&) { answered->set_value(); });
  answer.wait();
}

}  // namespace

std::jthread KeepAwake(std::shared_ptr<grpc::Channel> channel) {
  return std::jthread([channel = std::move(channel)](const std::stop_token& stop) {
    grpc::GenericStub stub(channel);
    base::Mutex mutex;
    base::Condition never;
    base::MutexLock lock(mutex);
    while (!never.wait_for(mutex, stop, std::chrono::milliseconds(500),
                           [&] { return stop.stop_requested(); })) {
      CheckOwnHealth(stub);
    }
  });
}

}  // namespace couchdb_agent::rpc
