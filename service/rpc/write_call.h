#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "service/rpc/backend.h"
#include "service/rpc/call.h"
#include "service/rpc/incoming_batch.h"

namespace couchdb_agent::rpc {

// One WriteBatch stream. It goes round one loop, which is what keeps the batches in order: wait for
// room, read a message, translate it, hand it to the writer. Results flow back beside that loop.
class WriteCall final : public Call {
 public:
  explicit WriteCall(const Backend& backend) : backend_(backend) {}

  void Drain() override;

 private:
  void Begin() override;
  void OnMessage(grpc::ByteBuffer& message) override;
  void OnHalfClose() override;
  void OnSent() override;
  void OnEnd() override;

  void ReadWhenRoom();
  void ReadInTurn(size_t expected_bytes);
  void Admit(grpc::ByteBuffer& message);
  absl::StatusOr<write::Batch> Translate(grpc::ByteBuffer& message, IncomingBatch& incoming);
  absl::StatusOr<std::shared_ptr<const Pipeline>> JoinPipeline(const v1::WriteBatchRequest& header);
  absl::Status CheckOverdraft(size_t bytes) const;
  // Notes that a result is owed. False if the stream takes no more batches.
  bool Expect(size_t result_bytes);
  void OnResult(const v1::WriteBatchResponse& result);
  // Takes no more batches, and ends with `status` once those taken have their results.
  void Close(const absl::Status& status);
  void EndIfClosedAndAnswered();
  bool CallerIsBehind() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Backend& backend_;
  const uint64_t number_ = write::Roster::NextNumber();

  // Only the loop touches these.
  std::shared_ptr<const Pipeline> pipeline_;
  std::shared_ptr<write::Stream> stream_;
  Turns::Turn turn_;
  grpc::ByteBuffer message_;
  size_t last_batch_bytes_ = 0;

  base::Mutex mutex_;
  // `stream_`, for the thread that ends the call.
  std::shared_ptr<write::Stream> to_cancel_ ABSL_GUARDED_BY(mutex_);
  // The likely size of each result that the writer owes, and their sum.
  std::deque<size_t> owed_ ABSL_GUARDED_BY(mutex_);
  size_t owed_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  bool waiting_for_caller_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<absl::Status> closing_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace couchdb_agent::rpc
