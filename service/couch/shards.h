#pragma once

// The shards of a database, and their copies. These calls block, and a member may make them.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "service/couch/client.h"

namespace couchdb_agent::couch {

// The first hash of each shard's range, ascending.
absl::StatusOr<std::vector<uint32_t>> ShardStarts(Client& client, std::string_view database);

// Lists the live documents that one copy of each shard holds, design documents aside.
//
// `_all_docs` is answered by whichever copy is first, which is often the one that is behind and has
// least to say. Only the changes feed can be told which copies to read.
class CopyListing {
 public:
  // As many listings as it takes to cover every copy. Another copy stands in for one that is down.
  static absl::StatusOr<std::vector<CopyListing>> OfEveryCopy(Client& client,
                                                              std::string_view database);

  // Up to `limit` more ids, in no order. Only an empty page is the end.
  absl::StatusOr<std::vector<std::string>> Next(Client& client, int limit);

 private:
  CopyListing(std::string_view database, std::string since)
      : database_(database), since_(std::move(since)) {}

  std::string database_;
  std::string since_;
  bool ended_ = false;
};

}  // namespace couchdb_agent::couch
