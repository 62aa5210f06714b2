#pragma once

// Whole databases. These calls block, so they are not for threads of the CPU pool.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "service/couch/client.h"

namespace couchdb_agent::couch {

struct DatabaseShape {
  // 0 leaves either to the server.
  int shards = 0;
  int replicas = 0;
  bool partitioned = false;

  bool operator==(const DatabaseShape&) const = default;
};

struct DatabaseInfo {
  DatabaseShape shape;
  // Design documents included.
  int64_t documents = 0;
  // The size of the live documents as JSON.
  int64_t content_bytes = 0;
  // Differs between two creations of a database of one name.
  std::string instance;
  std::string update_seq;
};

// The request behind DescribeDatabase, for a caller that does not block. It fills `info`.
Request DescribeRequest(std::string_view database, DatabaseInfo& info);

absl::StatusOr<DatabaseInfo> DescribeDatabase(Client& client, std::string_view database);

// The request that creates the database, as JSON.
std::string CreateStatement(std::string_view database, const DatabaseShape& shape);

// Returns once the database exists: true if this call created it. On a cluster, it creates none
// that another node has, or may have.
absl::StatusOr<bool> CreateDatabase(Client& client, std::string_view database,
                                    const DatabaseShape& shape);

// Deletes the database and creates it again with its shape and `_security`, and returns how many
// documents it had. If it cannot finish, the error carries the `_security` object.
absl::StatusOr<int64_t> RecreateDatabase(Client& client, std::string_view database);

// The next page of live document ids after `after` (empty for the first), ascending by bytes,
// design documents aside. Only an empty page is the end.
absl::StatusOr<std::vector<std::string>> ListIds(Client& client, std::string_view database,
                                                 std::string_view after, int limit);

}  // namespace couchdb_agent::couch
