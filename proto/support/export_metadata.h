#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace couchdb_agent {

// Whether CouchDB adds a member of this name to say where a document stands in the database that
// it was read from. Nothing is lost by leaving it out.
inline bool IsExportMetadata(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"_rev", "_revisions", "_revs_info", "_conflicts", "_deleted_conflicts", "_local_seq"});
  return std::ranges::find(kNames, name) != kNames.end();
}

}  // namespace couchdb_agent
