#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>

#include "client/cli/batcher.h"
#include "client/lib/writer.h"

namespace couchsync::cli {

struct DeliveryOptions {
  size_t window_bytes = WriterOptions().window_bytes;
  int rows_per_second = 0;  // 0 is no cap.
  std::stop_token stop;     // Ends the waits of the cap.
};

// Writes batches, no faster than a cap, and brings each result together with its batch's origins.
// For one thread; the writer's own calls are thread-safe.
class Delivery {
 public:
  // Called for one batch at a time, in order, on either thread. A failure ends the delivery.
  using Settle = std::function<absl::Status(Origins&, const v1::WriteBatchResponse&)>;

  Delivery(Pipeline& pipeline, DeliveryOptions options, Settle settle);

  absl::Status Send(Batch& batch);

  // The batch size at which a capped rate stays smooth.
  int max_batch_rows() const;

  Writer& writer() { return writer_; }

 private:
  absl::Status OnResult(const v1::WriteBatchResponse& result);
  void Pace(int rows);

  const DeliveryOptions options_;
  const Settle settle_;
  std::chrono::steady_clock::time_point next_send_;

  std::mutex mutex_;  // Guards the next two.
  std::deque<Origins> waiting_;
  size_t waiting_bytes_ = 0;

  Writer writer_;
};

}  // namespace couchsync::cli
