#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "service/couch/client.h"
#include "service/couch/shards.h"

namespace couchdb_agent::couch {

// Lists a database's live documents, design documents aside. On a cluster it reads every copy, so
// that one which is catching up hides none, and an id then comes once for each. Its calls block.
class IdListing {
 public:
  static absl::StatusOr<IdListing> Open(Client& client, std::string_view database);

  // Up to `limit` more ids, in no order. Only an empty page is the end.
  absl::StatusOr<std::vector<std::string>> Next(Client& client, int limit);

 private:
  explicit IdListing(std::string_view database) : database_(database) {}

  std::string database_;
  // With one copy, `_all_docs` is complete, and goes on after the last id.
  std::string last_id_;
  std::vector<CopyListing> copies_;
};

}  // namespace couchdb_agent::couch
