#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/time/time.h"

namespace couchdb_agent::write {

// The batches that have come for a database since it was last idle. A lone batch leaves at once.
// A burst waits while it keeps growing: requests cut from its first few batches would be spread
// over every shard, and cost the server half as much again.
class Burst {
 public:
  static constexpr size_t kFewestIds = 500;
  static constexpr absl::Duration kTick = absl::Milliseconds(20);
  static constexpr int kMostTicks = 25;

  void OnBatch() { ++batches_; }

  // Whether to wait for a tick, with `scattered` ids queued out of order.
  bool Waits(size_t scattered) const {
    return batches_ > 1 && ticks_left_ > 0 && scattered >= kFewestIds;
  }

  void OnTick(bool grew) { ticks_left_ = grew ? ticks_left_ - 1 : 0; }

 private:
  int64_t batches_ = 0;
  int ticks_left_ = kMostTicks;
};

}  // namespace couchdb_agent::write
