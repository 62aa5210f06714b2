#include "service/couch/id_listing.h"

#include "proto/support/status_macros.h"
#include "service/couch/databases.h"

namespace couchdb_agent::couch {

absl::StatusOr<IdListing> IdListing::OfEveryCopy(Client& client, std::string_view database) {
  ASSIGN_OR_RETURN(const DatabaseInfo info, DescribeDatabase(client, database));
  IdListing listing(database);
  if (info.shape.replicas > 1) {
    ASSIGN_OR_RETURN(listing.copies_, CopyListing::OfEveryCopy(client, database));
  }
  return listing;
}

absl::StatusOr<std::vector<std::string>> IdListing::Next(Client& client, int limit) {
  if (copies_.empty()) {
    auto ids = ListIds(client, database_, last_id_, limit);
    if (ids.ok() && !ids->empty()) last_id_ = ids->back();
    return ids;
  }
  for (CopyListing& copy : copies_) {
    auto ids = copy.Next(client, limit);
    if (!ids.ok() || !ids->empty()) return ids;
  }
  return std::vector<std::string>();
}

}  // namespace couchdb_agent::couch
