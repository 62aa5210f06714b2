#include "service/rpc/write_call.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "proto/support/status_macros.h"
#include "service/rpc/wire.h"

namespace couchdb_agent::rpc {
namespace {

// Translating this much takes less time than waking another thread.
constexpr size_t kInlineMessageBytes = 16 << 10;

constexpr size_t kOrdinaryBatchBytes = 4 << 20;

// The results that a caller may leave unread, counting those to come. Some 30,000 small batches.
constexpr size_t kMaxUnreadResultBytes = 4 << 20;

// A read cannot be withdrawn, and nothing tells an idle caller from one that is sending, so a turn
// at receiving lapses.
constexpr absl::Duration kReceivingTurn = absl::Milliseconds(200);

// About what the rows will take of the budget.
size_t HeldBytes(const mapping::MappedBatch& rows) {
  size_t bytes = 0;
  for (const mapping::Change& change : rows.changes)
    bytes += change.TextBytes() + write::kRowOverheadBytes;
  return bytes;
}

size_t LikelyResultBytes(const write::Batch& batch) {
  size_t bytes = 128 + batch.checkpoint.size();
  for (const v1::Refusal& refusal : batch.rows.refused) bytes += refusal.ByteSizeLong();
  if (batch.return_ids) {
    for (const mapping::Change& change : batch.rows.changes) bytes += change.id.size() + 2;
  }
  return bytes;
}

}  // namespace

// The first message could have any size.
void WriteCall::Begin() { ReadInTurn(backend_.limits.message_bytes / 2); }

void WriteCall::ReadWhenRoom() {
  {
    base::MutexLock lock(mutex_);
    if (closing_) return;
    waiting_for_caller_ = CallerIsBehind();
    if (waiting_for_caller_) return;
  }
  stream_->WhenRoom([call = Share(this)] {
    if (call->last_batch_bytes_ <= kStreamWindowBytes) return call->Read();
    call->ReadInTurn(call->last_batch_bytes_);
  });
}

void WriteCall::ReadInTurn(size_t expected_bytes) {
  backend_.receiving.Reserve(expected_bytes, kReceivingTurn,
                             [call = Share(this)](Turns::Turn turn) {
                               if (call->Ended()) return;
                               // Those whose turn came first may have filled the budget.
                               if (call->stream_ && !call->stream_->HasRoom())
                                 return call->ReadWhenRoom();
                               call->turn_ = std::move(turn);
                               call->Read();
                             });
}

void WriteCall::OnMessage(grpc::ByteBuffer& message) {
  if (message.Length() <= kInlineMessageBytes) return Admit(message);
  message_.Swap(&message);
  // Its size is known now, and it must count for as long as it waits.
  turn_ = backend_.receiving.Seize(message_.Length());
  backend_.translating.Reserve(
      message_.Length(), absl::InfiniteDuration(), [call = Share(this)](Turns::Turn turn) {
        call->backend_.cpu.Post([call, turn = std::move(turn)] { call->Admit(call->message_); });
      });
}

void WriteCall::Admit(grpc::ByteBuffer& message) {
  Turns::Turn turn = std::move(turn_);
  if (Ended()) return;
  IncomingBatch incoming;
  absl::StatusOr<write::Batch> batch = Translate(message, incoming);
  if (!Expect(batch.ok() ? LikelyResultBytes(*batch) : 0)) return;
  if (batch.ok()) {
    stream_->Write(*std::move(batch));
    turn = nullptr;
    ReadWhenRoom();
  } else if (stream_) {
    stream_->Fail(incoming.header().checkpoint(), batch.status());
  } else {
    v1::WriteBatchResponse result;
    result.set_checkpoint(incoming.header().checkpoint());
    *result.mutable_error() = ToError(batch.status());
    OnResult(result);
  }
}

absl::StatusOr<write::Batch> WriteCall::Translate(grpc::ByteBuffer& message,
                                                  IncomingBatch& incoming) {
  ASSIGN_OR_RETURN(const grpc::Slice bytes, Flatten(message, backend_.limits.message_bytes));
  RETURN_IF_ERROR(incoming.Open(View(bytes)));
  const v1::WriteBatchRequest& header = incoming.header();
  ASSIGN_OR_RETURN(const auto pipeline, JoinPipeline(header));
  ASSIGN_OR_RETURN(const Entity* entity, pipeline->FindEntity(header.entity()));
  RETURN_IF_ERROR(CheckOverdraft(bytes.size()));
  const mapping::EntityMapper& mapper = *entity->mapper;
  ASSIGN_OR_RETURN(auto rows, incoming.Translate(mapper, backend_.limits.translated_bytes));
  last_batch_bytes_ = std::max(bytes.size(), HeldBytes(rows));
  RETURN_IF_ERROR(CheckOverdraft(last_batch_bytes_));
  return write::Batch{.entity = header.entity(),
                      .database = mapper.database(),
                      .checkpoint = header.checkpoint(),
                      .return_ids = header.return_ids(),
                      .options = {.snapshot = header.snapshot(),
                                  .replay = header.replay(),
                                  .continue_on_refusal = header.continue_on_refusal(),
                                  .insert_conflict = mapper.settings().insert_conflict_strategy(),
                                  .merger = entity->merger},
                      .rows = std::move(rows)};
}

// A first read, or one that waited on an idle caller, was started without knowing of room.
absl::Status WriteCall::CheckOverdraft(size_t bytes) const {
  const size_t used = backend_.budget.used();
  if (bytes <= kStreamWindowBytes || used + bytes <= backend_.limits.overdrawn_bytes) {
    return absl::OkStatus();
  }
  // The room that a full budget keeps for pipelines that hold little is not for huge batches.
  if (stream_->HasRoom() && (used < backend_.limits.budget_bytes || bytes <= kOrdinaryBatchBytes)) {
    return absl::OkStatus();
  }
  return MakeError(v1::ERROR_CODE_AGENT_BUSY, "The agent's memory budget is full",
                   "Send the batch again later, or raise the agent's memoryBudgetBytes.");
}

absl::StatusOr<std::shared_ptr<const Pipeline>> WriteCall::JoinPipeline(
    const v1::WriteBatchRequest& header) {
  if (pipeline_) {
    const std::string& id = pipeline_->request.pipeline_id();
    if (header.pipeline_id().empty() || header.pipeline_id() == id) {
      return backend_.pipelines.Find(id);
    }
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                     fmt::format("The stream belongs to pipeline '{}', and the batch names '{}'",
                                 id, header.pipeline_id()),
                     "Open a stream for each pipeline.");
  }
  ASSIGN_OR_RETURN(pipeline_, backend_.pipelines.Find(header.pipeline_id()));
  stream_ = pipeline_->writer->OpenStream(
      number_, header.writer_id(),
      [weak = std::weak_ptr(Share(this))](const v1::WriteBatchResponse& result) {
        if (const auto call = weak.lock()) call->OnResult(result);
      });
  {
    base::MutexLock lock(mutex_);
    to_cancel_ = stream_;
  }
  if (Ended()) stream_->Cancel();
  return pipeline_;
}

bool WriteCall::Expect(size_t result_bytes) {
  base::MutexLock lock(mutex_);
  if (closing_) return false;
  owed_.push_back(result_bytes);
  owed_bytes_ += result_bytes;
  return true;
}

void WriteCall::OnResult(const v1::WriteBatchResponse& result) {
  Send(result);
  if (result.has_error()) return End(ToStatus(result.error()));
  {
    base::MutexLock lock(mutex_);
    owed_bytes_ -= owed_.front();
    owed_.pop_front();
  }
  OnSent();
  EndIfClosedAndAnswered();
}

void WriteCall::OnSent() {
  {
    base::MutexLock lock(mutex_);
    if (!waiting_for_caller_ || CallerIsBehind()) return;
    waiting_for_caller_ = false;
  }
  ReadWhenRoom();
}

bool WriteCall::CallerIsBehind() const {
  return owed_bytes_ + UnsentBytes() > kMaxUnreadResultBytes;
}

void WriteCall::OnHalfClose() {
  turn_ = nullptr;
  Close(absl::OkStatus());
}

void WriteCall::Drain() { Close(ShuttingDown()); }

void WriteCall::Close(const absl::Status& status) {
  {
    base::MutexLock lock(mutex_);
    if (!closing_) closing_ = status;
  }
  EndIfClosedAndAnswered();
}

void WriteCall::EndIfClosedAndAnswered() {
  absl::Status status;
  {
    base::MutexLock lock(mutex_);
    if (!closing_ || !owed_.empty()) return;
    status = *closing_;
  }
  End(status);
}

void WriteCall::OnEnd() {
  std::shared_ptr<write::Stream> stream;
  {
    base::MutexLock lock(mutex_);
    if (!closing_) closing_ = absl::CancelledError();
    stream = std::move(to_cancel_);
  }
  if (stream) stream->Cancel();
}

}  // namespace couchdb_agent::rpc
