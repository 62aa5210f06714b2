#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/write.pb.h"
#include "service/write/database.h"

namespace couchdb_agent::write {

// Deletes documents through the ordinary write path, going on past refusals, and waits for it.
using DeleteDocuments = std::function<v1::WriteBatchResponse(std::vector<std::string> ids)>;

// Empties a database by the target's strategy. Blocks; the caller keeps other writes away.
absl::StatusOr<v1::TruncateResponse> TruncateDatabase(const Target& target, std::string_view name,
                                                      const DeleteDocuments& delete_documents);

}  // namespace couchdb_agent::write
