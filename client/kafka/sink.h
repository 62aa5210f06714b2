#pragma once

#include <stop_token>
#include <vector>

#include "client/kafka/config.h"
#include "client/kafka/monitor.h"
#include "client/lib/pipeline.h"

namespace couchsync::kafka {

// What the pipeline of RunSink must be configured with: one entity for each topic.
std::vector<v1::Entity> SinkEntities(const SinkConfig& config);

// Writes the topics to their databases, at least once and in each partition's order, until it fails
// or is asked to stop. It then finishes what is under way, within seconds, and commits.
absl::Status RunSink(const SinkConfig& config, Pipeline& pipeline, Monitor& monitor,
                     const std::stop_token& stop);

}  // namespace couchsync::kafka
