#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "service/couch/client.h"
#include "service/couch/shards.h"

namespace couchdb_agent::couch {

// Lists a database's live documents, design documents aside. Its calls block.
class IdListing {
 public:
  // Reads whichever copy answers first.
  explicit IdListing(std::string_view database) : database_(database) {}

  // Reads every copy, so that one which is catching up hides nothing. An id comes once for each.
  static absl::StatusOr<IdListing> OfEveryCopy(Client& client, std::string_view database);

  // Up to `limit` more ids, in no order. Only an empty page is the end.
  absl::StatusOr<std::vector<std::string>> Next(Client& client, int limit);

 private:
  std::string database_;
  // Without `copies_`, `_all_docs` is read, and goes on after this id.
  std::string last_id_;
  std::vector<CopyListing> copies_;
};

}  // namespace couchdb_agent::couch
