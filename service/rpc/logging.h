#pragma once

#include <string>

#include "absl/status/status.h"

namespace couchdb_agent::rpc {

// Makes spdlog's default logger write one JSON object a line to standard error. Call it before
// starting any thread.
void LogAsJson();

// Takes debug, info, warn or error.
absl::Status SetLogLevel(const std::string& level);

// Sends what gRPC and Protocol Buffers would print to spdlog's default logger.
void RouteLibraryLogs();

}  // namespace couchdb_agent::rpc
