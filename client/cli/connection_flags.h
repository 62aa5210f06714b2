#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/lib/agent.h"

namespace couchsync::cli {

// What every command is told about CouchDB and the agent, by flags or by the environment.
struct ConnectionFlags {
  // From the weakest to the strongest: `user` and `password`, `inherited_url`, a file,
  // `couchdb_url`, `settings`. With no server named, it is the agent's pinned connection or, for
  // the embedded agent, http://127.0.0.1:5984.
  std::string couchdb_url;
  std::string inherited_url;  // Not used beside `couchdb_url`.
  std::string user;
  std::string password;
  std::string ca_file;  // CouchDB's certificate authority, which is uploaded to the agent.
  std::string ca_password;
  // With no address, the agent is embedded.
  AgentAddress agent;
  std::vector<std::string> settings;  // NAME=VALUE; the last one of a name wins.
  // From a command's configuration file.
  std::vector<std::string> file_settings;
  std::string file_user;
  std::string file_password;
  std::string pipeline_id;  // Empty derives one from the configuration.
  int retry_seconds = 120;
  bool verbose = false;
};

// Fills in from the environment what no flag gave.
void ReadEnvironment(ConnectionFlags& flags);

// The configuration that `flags` spell for `entities`. `label` goes into the derived pipeline id.
absl::StatusOr<v1::ConfigureRequest> MakeConfiguration(const ConnectionFlags& flags,
                                                       const std::string& label,
                                                       std::vector<v1::Entity> entities);

// Applies the entity settings of `flags`, for an entity that is added later.
absl::Status ApplyEntitySettings(const ConnectionFlags& flags, v1::Entity& entity);

}  // namespace couchsync::cli
