#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "service/rpc/agent_config.pb.h"

namespace couchdb_agent::rpc {

// Reads a configuration file, leaving unset what it does not name. An error names the setting or
// line at fault, and never quotes a value that could be a password.
absl::StatusOr<AgentConfig> ReadConfig(const std::string& path);

}  // namespace couchdb_agent::rpc
