#include "client/lib/writer.h"

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "client/lib/call.h"
#include "couchdb/agent/v1/agent.grpc.pb.h"
#include "grpcpp/generic/generic_stub.h"
#include "proto/support/status_macros.h"

namespace couchsync {
namespace {

// What a queued batch costs beside its bytes, so that tiny batches fill the window too.
constexpr size_t kBatchOverheadBytes = 256;

grpc::Slice Serialize(const v1::WriteBatchRequest& batch) {
  grpc_slice bytes = grpc_slice_malloc(batch.ByteSizeLong());
  batch.SerializeWithCachedSizesToArray(GRPC_SLICE_START_PTR(bytes));
  return {bytes, grpc::Slice::STEAL_REF};
}

// The fields that the writer adds. Serialized messages merge when they are joined, so these follow
// each batch and the batch itself is never parsed or copied again.
grpc::Slice MakeTrailer(const std::string& pipeline_id, const std::string& writer_id, bool replay) {
  v1::WriteBatchRequest fields;
  fields.set_pipeline_id(pipeline_id);
  fields.set_writer_id(writer_id);
  fields.set_replay(replay);
  return Serialize(fields);
}

WriterOptions WithWriterId(WriterOptions options) {
  if (options.writer_id.empty()) {
    absl::BitGen random;
    options.writer_id = absl::StrCat(absl::Hex(absl::Uniform<uint64_t>(random), absl::kZeroPad16));
  }
  return options;
}

}  // namespace

// One thread runs stream after stream and waits for their events. A write is started by whichever
// thread finds the stream free, so a lone batch does not wait for that thread to wake.
class Writer::Impl {
 public:
  Impl(Pipeline& pipeline, WriterOptions options)
      : pipeline_(pipeline),
        options_(WithWriterId(std::move(options))),
        trailer_(MakeTrailer(pipeline.id(), options_.writer_id, false)),
        replay_trailer_(MakeTrailer(pipeline.id(), options_.writer_id, true)),
        backoff_(pipeline.retry()),
        thread_([this] { End(Run()); }) {}

  ~Impl() { End(StoppedError()); }

  absl::Status Write(const v1::WriteBatchRequest& batch) {
    RETURN_IF_ERROR(pipeline_.CheckEntity(batch.entity()));
    grpc::Slice bytes = Serialize(batch);
    if (const size_t limit = pipeline_.max_batch_bytes(); bytes.size() > limit) {
      return couchdb_agent::MakeError(
          v1::ERROR_CODE_TOO_LARGE,
          absl::StrCat("The batch has ", bytes.size(), " bytes and the agent takes ", limit));
    }
    const size_t cost = bytes.size() + kBatchOverheadBytes;
    std::unique_lock lock(mutex_);
    acknowledged_.wait(lock, [&] {
      return !status_.ok() || window_.empty() || window_bytes_ + cost <= options_.window_bytes;
    });
    RETURN_IF_ERROR(status_);
    window_.push_back({.bytes = std::move(bytes)});
    window_bytes_ += cost;
    SendNext();
    queued_.notify_one();
    return absl::OkStatus();
  }

  absl::Status Flush() {
    std::unique_lock lock(mutex_);
    const uint64_t target = acknowledged_count_ + window_.size();
    acknowledged_.wait(lock, [&] { return !status_.ok() || acknowledged_count_ >= target; });
    return status_;
  }

  absl::StatusOr<v1::TruncateResponse> Truncate(const std::string& entity) {
    RETURN_IF_ERROR(Flush());
    return pipeline_.Truncate(entity, ended_.get_token());
  }

  // The first reason stands.
  void End(const absl::Status& reason) {
    {
      const std::lock_guard lock(mutex_);
      status_.Update(reason);
    }
    ended_.request_stop();
    queued_.notify_all();
    acknowledged_.notify_all();
  }

  absl::Status status() const {
    const std::lock_guard lock(mutex_);
    return status_;
  }

  std::stop_token ended() const { return ended_.get_token(); }

  size_t window_bytes() const {
    const std::lock_guard lock(mutex_);
    return window_bytes_;
  }

 private:
  using Stream = grpc::ClientAsyncReaderWriter<grpc::ByteBuffer, v1::WriteBatchResponse>;

  struct Queued {
    grpc::Slice bytes;
    // How often it went to an agent that may have applied it.
    int sends = 0;
  };

  // Returns the failure that ends the writer.
  absl::Status Run() {
    while (true) {
      {
        std::unique_lock lock(mutex_);
        queued_.wait(lock, [&] { return !status_.ok() || !window_.empty(); });
        RETURN_IF_ERROR(status_);
      }
      const absl::Status failure = RunStream();
      // An idle stream that broke has lost nothing. The next batch opens another.
      if (window_bytes() == 0 && IsRecoverable(failure)) continue;
      RETURN_IF_ERROR(pipeline_.Recover(failure, backoff_, ended_.get_token()));
    }
  }

  // Sends the whole window and what joins it on one stream, and returns why that stream ended.
  absl::Status RunStream() {
    grpc::CompletionQueue events;
    Call call(pipeline_.agent(), ended_.get_token());
    RETURN_IF_ERROR(pipeline_.agent().Authorize(call.context()));
    grpc::TemplatedGenericStub<grpc::ByteBuffer, v1::WriteBatchResponse> stub(
        pipeline_.agent().channel());
    const std::unique_ptr<Stream> stream = stub.PrepareCall(
        &call.context(), absl::StrCat("/", v1::AgentService::service_full_name(), "/WriteBatch"),
        &events);

    stream->StartCall(stream.get());
    absl::Status failure;
    if (Await(events, stream.get())) {
      UseStream(stream.get());
      failure = ReadResults(*stream, events);
      LeaveStream(failure);
    }
    if (!failure.ok()) call.context().TryCancel();

    grpc::Status status;
    stream->Finish(&status, &status);
    Await(events, &status);
    events.Shutdown();
    Await(events, nullptr);

    RETURN_IF_ERROR(failure);
    RETURN_IF_ERROR(call.Outcome(status));
    return couchdb_agent::MakeError(v1::ERROR_CODE_AGENT_UNAVAILABLE, "The agent ended the stream");
  }

  // OK when the stream has ended and its own status says why.
  absl::Status ReadResults(Stream& stream, grpc::CompletionQueue& events) {
    v1::WriteBatchResponse result;
    while (true) {
      stream.Read(&result, &result);
      if (!Await(events, &result)) return absl::OkStatus();
      RETURN_IF_ERROR(Accept(result));
    }
  }

  // Keeps the writes going until the operation with this tag is done, and says if it succeeded.
  bool Await(grpc::CompletionQueue& events, const void* wanted) {
    void* tag = nullptr;
    bool ok = false;
    while (events.Next(&tag, &ok)) {
      if (tag == wanted) return ok;
      const std::lock_guard lock(mutex_);
      writing_ = false;
      if (!ok) stream_ = nullptr;
      SendNext();
    }
    return false;
  }

  absl::Status Accept(const v1::WriteBatchResponse& result) {
    absl::Status failure;
    if (result.has_error()) {
      failure = couchdb_agent::ToStatus(result.error());
      if (IsRecoverable(failure)) return failure;
    }
    {
      const std::lock_guard lock(mutex_);
      RETURN_IF_ERROR(status_);
      if (sent_ == 0) {
        // A stream that was taken over gets an error even with no batch pending.
        failure.Update(couchdb_agent::MakeError(v1::ERROR_CODE_INTERNAL,
                                                "The agent answered a batch that was not sent"));
        return failure;
      }
    }
    if (options_.on_result) failure.Update(options_.on_result(result));
    if (!failure.ok()) {
      End(failure);
      return failure;
    }
    backoff_.Reset();
    const std::lock_guard lock(mutex_);
    window_bytes_ -= window_.front().bytes.size() + kBatchOverheadBytes;
    window_.pop_front();
    --sent_;
    ++acknowledged_count_;
    acknowledged_.notify_all();
    return absl::OkStatus();
  }

  void UseStream(Stream* stream) {
    const std::lock_guard lock(mutex_);
    stream_ = stream;
    sent_ = 0;
    SendNext();
  }

  // An agent that is not configured for a batch has applied neither that one nor later ones.
  void LeaveStream(const absl::Status& failure) {
    const std::lock_guard lock(mutex_);
    stream_ = nullptr;
    if (!couchdb_agent::HasCode(failure, v1::ERROR_CODE_NOT_CONFIGURED)) return;
    for (size_t i = 0; i < sent_; ++i) --window_[i].sends;
  }

  // Needs `mutex_`.
  void SendNext() {
    if (stream_ == nullptr || writing_ || sent_ == window_.size()) return;
    Queued& batch = window_[sent_++];
    const grpc::Slice parts[] = {batch.bytes, batch.sends++ > 0 ? replay_trailer_ : trailer_};
    grpc::WriteOptions options;
    // Another write follows at once, so small batches may share a packet.
    if (sent_ < window_.size()) options.set_buffer_hint();
    writing_ = true;
    stream_->Write(grpc::ByteBuffer(parts, std::size(parts)), options, this);
  }

  Pipeline& pipeline_;
  const WriterOptions options_;
  const grpc::Slice trailer_;
  const grpc::Slice replay_trailer_;
  std::stop_source ended_;
  Backoff backoff_;  // For `thread_` alone.

  mutable std::mutex mutex_;  // Guards all that follows.
  std::condition_variable queued_;
  std::condition_variable acknowledged_;
  absl::Status status_;
  std::deque<Queued> window_;  // The batches that are not acknowledged, oldest first.
  size_t window_bytes_ = 0;
  uint64_t acknowledged_count_ = 0;
  Stream* stream_ = nullptr;  // Null while no stream takes writes.
  size_t sent_ = 0;           // How many of `window_` went out on this stream.
  bool writing_ = false;

  std::jthread thread_;
};

Writer::Writer(Pipeline& pipeline, WriterOptions options)
    : impl_(std::make_unique<Impl>(pipeline, std::move(options))) {}

Writer::~Writer() = default;

absl::Status Writer::Write(const v1::WriteBatchRequest& batch) { return impl_->Write(batch); }

absl::Status Writer::Flush() { return impl_->Flush(); }

absl::StatusOr<v1::TruncateResponse> Writer::Truncate(const std::string& entity) {
  return impl_->Truncate(entity);
}

void Writer::Cancel() { impl_->End(StoppedError()); }

absl::Status Writer::status() const { return impl_->status(); }

std::stop_token Writer::ended() const { return impl_->ended(); }

size_t Writer::unacknowledged_bytes() const { return impl_->window_bytes(); }

}  // namespace couchsync
