#include "client/cli/delivery.h"

#include <algorithm>
#include <utility>

#include "proto/support/status_macros.h"

namespace couchsync::cli {
namespace {

// Origins are held beside the writer's window, and can be far larger than their changes.
constexpr size_t kMostOriginBytes = size_t{64} << 20;

}  // namespace

Delivery::Delivery(Pipeline& pipeline, DeliveryOptions options, Settle settle)
    : options_(std::move(options)),
      settle_(std::move(settle)),
      writer_(pipeline, {.window_bytes = options_.window_bytes,
                         .on_result = [this](const auto& result) { return OnResult(result); }}) {}

absl::Status Delivery::Send(Batch& batch) {
  if (batch.request.changes().empty()) {
    RETURN_IF_ERROR(writer_.Flush());
    return settle_(batch.origins, {});
  }
  Pace(batch.request.changes_size());
  bool crowded = false;
  {
    const std::lock_guard lock(mutex_);
    waiting_bytes_ += sizeof(Origins) + batch.origins.bytes;
    crowded = waiting_bytes_ > kMostOriginBytes;
    waiting_.push_back(std::move(batch.origins));
  }
  RETURN_IF_ERROR(writer_.Write(batch.request));
  return crowded ? writer_.Flush() : absl::OkStatus();
}

absl::Status Delivery::OnResult(const v1::WriteBatchResponse& result) {
  if (result.has_error()) return absl::OkStatus();  // The writer reports it.
  std::unique_lock lock(mutex_);
  Origins origins = std::move(waiting_.front());
  waiting_.pop_front();
  waiting_bytes_ -= sizeof(Origins) + origins.bytes;
  lock.unlock();
  return settle_(origins, result);
}

int Delivery::max_batch_rows() const {
  const int usual = BatchRules().max_rows;
  return options_.rows_per_second == 0 ? usual
                                       : std::clamp(options_.rows_per_second / 10, 1, usual);
}

void Delivery::Pace(int rows) {
  if (options_.rows_per_second == 0) return;
  const auto now = std::chrono::steady_clock::now();
  // Time spent idle earns no burst.
  next_send_ = std::max(next_send_, now);
  SleepFor(next_send_ - now, options_.stop);
  next_send_ += std::chrono::nanoseconds(std::chrono::seconds(rows)) / options_.rows_per_second;
}

}  // namespace couchsync::cli
