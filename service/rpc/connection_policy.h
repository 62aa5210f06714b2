#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/admin.pb.h"
#include "service/couch/address.h"
#include "service/couch/connect.h"
#include "service/rpc/agent_config.pb.h"

namespace couchdb_agent::rpc {

// The certificate folder that confines nothing. A relative path then starts at the working folder.
inline constexpr char kAnyFolder[] = "/";

// Decides which CouchDB a pipeline talks to, and as whom. A connection is the operator's or the
// caller's as a whole: no credential, host, path or authority of one is mixed into the other.
// Immutable, so any thread may use it.
class ConnectionPolicy {
 public:
  // Checks the pinned connection, its files, the allowed hosts and the certificate folder.
  static absl::StatusOr<ConnectionPolicy> Create(const AgentConfig& config);

  // The `host`, `custom` and `secrets` for a pipeline, or nothing when neither it nor the operator
  // names a server. The secrets follow their files as those change.
  absl::StatusOr<std::optional<couch::ConnectionOptions>> Choose(
      const v1::ConfigureRequest& request) const;

 private:
  struct HostRule {
    // The host follows "*.", or is empty for "*".
    bool wildcard = false;
    std::string host;
    // 0 is any.
    int port = 0;

    static absl::StatusOr<HostRule> Parse(const std::string& text);
    bool Allows(const couch::Node& node) const;
  };

  absl::Status Pin(PinnedConnection pinned);
  absl::StatusOr<couch::ConnectionOptions> Pinned(const v1::CustomHostCredentials& custom) const;
  absl::StatusOr<couch::ConnectionOptions> Named(const v1::ConfigureRequest& request) const;

  std::optional<couch::ConnectionOptions> pinned_;
  // Empty allows any host.
  std::vector<HostRule> allowed_;
  std::string certificate_folder_;
};

}  // namespace couchdb_agent::rpc
