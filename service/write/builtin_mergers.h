#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "service/write/merger.h"

namespace couchdb_agent::write {

// The incoming document wins, and every conflicting revision is deleted.
std::shared_ptr<const Merger> LatestWins();

// The document with the greatest value in the top-level `field` wins, the incoming one on a tie,
// and every conflicting revision is deleted.
absl::StatusOr<std::shared_ptr<const Merger>> NewestByField(const std::string& field);

}  // namespace couchdb_agent::write
