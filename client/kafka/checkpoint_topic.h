#pragma once

#include <cstdint>
#include <stop_token>

#include "client/kafka/config.h"
#include "client/kafka/monitor.h"

namespace couchsync::kafka {

// All checkpoints are in one partition, so that they keep their order if partitions are added.
inline constexpr int32_t kCheckpointPartition = 0;

// Reads the checkpoint topic to its end, and returns each key's last value. A missing topic is
// created, compacted. One that Kafka says is not compacted is refused: its records would expire.
absl::StatusOr<Properties> ReadCheckpointTopic(const SourceConfig& config, Monitor& monitor,
                                               const std::stop_token& stop);

}  // namespace couchsync::kafka
