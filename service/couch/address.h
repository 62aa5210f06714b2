#pragma once

// Checks the settings that go into a URL. Pure functions; an error names the setting.

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/config.pb.h"
#include "proto/support/error.h"

namespace couchdb_agent::couch {

struct Node {
  // A name in lower case, or an address in its canonical form, without brackets.
  std::string host;
  int port = 0;

  // "db:5984" or "[::1]:5984".
  std::string ToString() const;
  bool operator==(const Node&) const = default;
};

// `host`, then `additionalHosts`, without repeats. The settings are resolved.
absl::StatusOr<std::vector<Node>> ParseNodes(const v1::HostCredentials& credentials);

// Empty, or with a slash before it and none after.
absl::StatusOr<std::string> ParsePathPrefix(std::string_view prefix);

}  // namespace couchdb_agent::couch
