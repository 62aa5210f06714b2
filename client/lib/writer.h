#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "client/lib/pipeline.h"

namespace couchsync {

struct WriterOptions {
  // The most bytes of batches that wait for their result. The agent sorts across the rows that it
  // holds and acknowledges in order, so a window smaller than its budget costs speed.
  size_t window_bytes = size_t{160} << 20;
  // See WriteBatchRequest.writer_id. Empty takes a random one.
  std::string writer_id;
  // Called once for each acknowledged batch, in order, on the writer's own thread; it must not
  // call Write, Flush or Truncate. A failure that it returns ends the writer. A batch that fails
  // for good is passed too, last, with its `error` set.
  std::function<absl::Status(const v1::WriteBatchResponse&)> on_result;
};

// Sends batches to a pipeline, many at a time, and keeps each until it is acknowledged. When the
// stream breaks, or fails in a way that a retry can help, it backs off, configures the pipeline
// again and replays what was not acknowledged. Any other failure ends the writer, and every later
// call returns it. Thread-safe; batches are applied in the order of the Write calls.
class Writer {
 public:
  // `pipeline` must outlive the writer.
  explicit Writer(Pipeline& pipeline, WriterOptions options = {});
  // Cancels: call Flush first to keep what was written.
  ~Writer();

  // Queues `batch`, which leaves at once, and waits only while the window is full. The pipeline
  // and writer ids are filled in. A batch over Pipeline::max_batch_bytes is turned down with
  // TOO_LARGE, which does not end the writer.
  absl::Status Write(const v1::WriteBatchRequest& batch);

  // Waits until `on_result` has returned for every batch written so far.
  absl::Status Flush();

  // Flushes, then empties the entity's database.
  absl::StatusOr<v1::TruncateResponse> Truncate(const std::string& entity);

  // Ends the writer with CANCELLED, without waiting. Unacknowledged batches may or may not be
  // stored.
  void Cancel();

  // OK, or what ended the writer.
  absl::Status status() const;
  // Requested when the writer ends, for waking a thread that waits for input.
  std::stop_token ended() const;
  // The part of the window in use.
  size_t unacknowledged_bytes() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace couchsync
