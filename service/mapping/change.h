#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "proto/support/error.h"

namespace couchdb_agent::mapping {

enum class Action : uint8_t { kInsert, kPut, kPatch, kDelete };

// One row, translated for CouchDB.
struct Change {
  size_t TextBytes() const { return id.size() + body.size() + image.size() + old_id.size(); }

  // The row's position in its batch.
  int32_t row = 0;
  Action action = Action::kPut;
  // Valid UTF-8, not empty, and not starting with `_`.
  std::string id;
  // A valid JSON object with no top-level member that starts with `_`. It starts with `{`, ends
  // with `}`, and is exactly `{}` when it has no members. Empty for a delete.
  std::string body;
  // For a patch: the document to create when none is stored. Empty when that is `body`.
  std::string image;
  // For a put that changes the key: the id to delete once this document is stored.
  std::string old_id;
};

// Each row of a batch is in exactly one of the two lists, and both ascend by row.
struct MappedBatch {
  std::vector<Change> changes;
  std::vector<v1::Refusal> refused;
};

}  // namespace couchdb_agent::mapping
