#pragma once

#include <google/protobuf/message_lite.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include <deque>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "service/base/mutex.h"

namespace couchdb_agent::rpc {

// One call of any method, as a stream of bytes each way. On the wire a unary call is the same, and
// serving it so means that nothing is read from a caller before it is let in.
//
// It keeps gRPC's rules (one write at a time, one status, nothing after it), so any thread may
// call its methods at any time; once the call has ended they do nothing.
class Call : public grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>,
             public std::enable_shared_from_this<Call> {
 public:
  // Ties the call to gRPC, which keeps it alive until it is done. `method` is a literal.
  void Attach(grpc::CallbackServerContext* context, const char* method);

  // Starts on a call that was let in. `place` is held as long as any work of the call goes on.
  void Serve(std::shared_ptr<void> place);

  // Ends the call once what was sent has gone out. The first status counts.
  void End(const absl::Status& status);

  // The agent is shutting down: finish what was begun, and begin nothing.
  virtual void Drain() {}

 protected:
  virtual void Begin() { Read(); }
  virtual void OnMessage(grpc::ByteBuffer& message) = 0;
  virtual void OnHalfClose();
  // A response has been handed to the network.
  virtual void OnSent() {}
  // Called once, however the call ends.
  virtual void OnEnd() {}

  // Leads to OnMessage or OnHalfClose. One read at a time.
  void Read();
  void Send(const google::protobuf::MessageLite& response);
  bool Ended() const;
  // The size of the responses that wait for the caller to read.
  size_t UnsentBytes() const;

  template <typename Derived>
  static std::shared_ptr<Derived> Share(Derived* call) {
    return std::static_pointer_cast<Derived>(call->shared_from_this());
  }

 private:
  void OnReadDone(bool ok) final;
  void OnWriteDone(bool ok) final;
  void OnCancel() final;
  void OnDone() final;
  void Flush() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  grpc::CallbackServerContext* context_ = nullptr;
  const char* method_ = "";
  std::shared_ptr<Call> self_;
  std::shared_ptr<void> place_;
  grpc::ByteBuffer incoming_;

  mutable base::Mutex mutex_;
  std::deque<grpc::Slice> unsent_ ABSL_GUARDED_BY(mutex_);
  size_t unsent_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  grpc::ByteBuffer outgoing_ ABSL_GUARDED_BY(mutex_);
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<absl::Status> ending_ ABSL_GUARDED_BY(mutex_);
};

// The status of a call that a shutdown turned away or cut short.
absl::Status ShuttingDown();

}  // namespace couchdb_agent::rpc
