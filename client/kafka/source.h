#pragma once

#include <stop_token>
#include <vector>

#include "client/kafka/config.h"
#include "client/kafka/monitor.h"
#include "client/lib/pipeline.h"

namespace couchsync::kafka {

// What the pipeline of RunSource must be configured with: one entity for each database.
std::vector<v1::Entity> SourceEntities(const SourceConfig& config);

// Publishes the databases' changes to their topics, at least once, until one of them fails or it is
// asked to stop. It then waits a few seconds for what is under way, and saves the checkpoints.
absl::Status RunSource(const SourceConfig& config, Pipeline& pipeline, Monitor& monitor,
                       const std::stop_token& stop);

}  // namespace couchsync::kafka
