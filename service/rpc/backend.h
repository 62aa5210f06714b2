#pragma once

#include <algorithm>
#include <cstddef>

#include "proto/support/limits.h"
#include "service/base/thread_pool.h"
#include "service/rpc/pipelines.h"
#include "service/rpc/turns.h"
#include "service/write/budget.h"

namespace couchdb_agent::rpc {

// What a stream may have on its way before the agent asks for it.
inline constexpr int kStreamWindowBytes = 128 << 10;

// The bounds on memory that follow from the operator's settings.
struct MemoryLimits {
  MemoryLimits(size_t budget, size_t message, size_t streams)
      : budget_bytes(budget), message_bytes(message) {
    const size_t unit = std::max(message, kDefaultMaxMessageBytes);
    translated_bytes = 3 * unit;
    overdrawn_bytes = budget + unit;
    network_bytes = unit * 5 / 2 + streams * kStreamWindowBytes;
  }

  size_t budget_bytes;
  size_t message_bytes;
  // The JSON that one batch may turn into.
  size_t translated_bytes;
  // A large batch that arrives without room is turned away if it would take the budget past this.
  size_t overdrawn_bytes;
  // gRPC's own buffers. Beyond this it resets streams.
  size_t network_bytes;
};

// The parts of the agent that calls work with. They outlive every call.
struct Backend {
  base::ThreadPool& cpu;
  base::ThreadPool& blocking;
  const write::Budget& budget;
  // gRPC takes a whole message in as soon as a read is started, before the budget can count it, so
  // a hundred streams that all found room would otherwise buffer a hundred messages at once.
  Turns& receiving;
  // A message exists three times over while it is translated.
  Turns& translating;
  Pipelines& pipelines;
  MemoryLimits limits;
};

}  // namespace couchdb_agent::rpc
