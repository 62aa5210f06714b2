#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/write.pb.h"
#include "service/couch/client.h"
#include "service/mapping/change.h"

namespace couchdb_agent::write {

// How each change relates to its stored document. A missing database has none. Blocks.
absl::StatusOr<std::vector<v1::Comparison>> Compare(couch::Client& client,
                                                    std::string_view database,
                                                    const std::vector<mapping::Change>& changes);

}  // namespace couchdb_agent::write
