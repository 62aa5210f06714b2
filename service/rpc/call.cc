#include "service/rpc/call.h"

#include <spdlog/spdlog.h>

#include <string>
#include <utility>

#include "proto/support/error.h"

namespace couchdb_agent::rpc {
namespace {

// What a queued response takes beside its bytes.
constexpr size_t kResponseOverheadBytes = 96;

std::string ClipText(std::string text, size_t bytes) {
  if (text.size() <= bytes) return text;
  while (bytes > 0 && (text[bytes] & 0xC0) == 0x80) --bytes;
  return text.replace(bytes, std::string::npos, "...");
}

// Clients drop trailers over 8 KiB, and with them the whole error, so long texts are cut.
grpc::Status ToGrpcStatus(const absl::Status& status, grpc::CallbackServerContext& context) {
  if (status.ok()) return grpc::Status::OK;
  v1::Error error = ToError(status);
  error.set_detail(ClipText(error.detail(), 2500));
  error.set_remedy(ClipText(error.remedy(), 500));
  while (error.ByteSizeLong() > 3500 && !error.ids().empty()) error.mutable_ids()->RemoveLast();
  context.AddTrailingMetadata(kErrorMetadataKey, error.SerializeAsString());
  error.set_detail(ClipText(error.detail(), 600));
  return {static_cast<grpc::StatusCode>(status.code()), Message(ToStatus(error))};
}

void LogFailure(const char* method, const std::string& peer, const absl::Status& status) {
  const v1::Error error = ToError(status);
  // The reasons for refusing rows may quote them.
  const bool about_rows = !error.ids().empty() || error.code() == v1::ERROR_CODE_DOCUMENTS_REJECTED;
  // A caller in this process, which has no address, shows its errors to the user itself.
  const bool routine = error.code() == v1::ERROR_CODE_CANCELLED || peer == "unknown";
  spdlog::log(routine ? spdlog::level::debug : spdlog::level::warn, "{} from {} failed: {}", method,
              peer, about_rows ? error.title() : ClipText(Message(status), 16 << 10));
}

absl::Status CallerWentAway() {
  return MakeError(v1::ERROR_CODE_CANCELLED, "The caller ended the call");
}

}  // namespace

absl::Status ShuttingDown() {
  return MakeError(v1::ERROR_CODE_AGENT_UNAVAILABLE, "The agent is shutting down");
}

void Call::Attach(grpc::CallbackServerContext* context, const char* method) {
  context_ = context;
  method_ = method;
  self_ = shared_from_this();
}

void Call::Serve(std::shared_ptr<void> place) {
  place_ = std::move(place);
  Begin();
}

void Call::End(const absl::Status& status) {
  const std::shared_ptr<Call> alive = shared_from_this();
  std::string peer;
  {
    base::MutexLock lock(mutex_);
    if (ending_) return;
    ending_ = status;
    if (!status.ok()) peer = context_->peer();
    Flush();
  }
  if (!status.ok()) LogFailure(method_, peer, status);
  OnEnd();
}

void Call::OnHalfClose() {
  End(MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION, "The call has no request"));
}

void Call::Read() {
  base::MutexLock lock(mutex_);
  if (!ending_) StartRead(&incoming_);
}

void Call::Send(const google::protobuf::MessageLite& response) {
  grpc::Slice bytes(response.ByteSizeLong());
  response.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(bytes.begin()));
  base::MutexLock lock(mutex_);
  if (ending_) return;
  unsent_bytes_ += bytes.size() + kResponseOverheadBytes;
  unsent_.push_back(std::move(bytes));
  Flush();
}

bool Call::Ended() const {
  base::MutexLock lock(mutex_);
  return ending_.has_value();
}

size_t Call::UnsentBytes() const {
  base::MutexLock lock(mutex_);
  return unsent_bytes_;
}

// gRPC never runs a reaction inside the call that started it, so the lock can be held here. It has
// to be: gRPC frees its side of the call as soon as another thread finishes it.
void Call::Flush() {
  if (writing_) return;
  if (unsent_.empty()) {
    if (ending_) Finish(ToGrpcStatus(*ending_, *context_));
    return;
  }
  writing_ = true;
  grpc::ByteBuffer next(&unsent_.front(), 1);
  outgoing_.Swap(&next);
  // Responses that queued up leave in one packet.
  grpc::WriteOptions options;
  if (unsent_.size() > 1) options.set_buffer_hint();
  StartWrite(&outgoing_, options);
}

void Call::OnReadDone(bool ok) {
  if (ok) {
    grpc::ByteBuffer message;
    message.Swap(&incoming_);
    OnMessage(message);
  } else if (context_->IsCancelled()) {
    End(CallerWentAway());
  } else {
    OnHalfClose();
  }
}

void Call::OnWriteDone(bool ok) {
  if (!ok) End(CallerWentAway());
  {
    base::MutexLock lock(mutex_);
    writing_ = false;
    outgoing_.Clear();
    unsent_bytes_ -= unsent_.front().size() + kResponseOverheadBytes;
    unsent_.pop_front();
    if (!ok) unsent_.clear();
    Flush();
  }
  if (ok) OnSent();
}

void Call::OnCancel() { End(CallerWentAway()); }

void Call::OnDone() { const std::shared_ptr<Call> last = std::move(self_); }

}  // namespace couchdb_agent::rpc
