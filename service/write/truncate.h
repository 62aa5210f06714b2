#pragma once

#include <functional>
#include <future>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/write.pb.h"
#include "service/write/database.h"

namespace couchdb_agent::write {

// What a truncate needs of the writer that runs it.
struct TruncateHooks {
  absl::Status CheckWanted() const;

  std::function<bool()> abandoned;
  // Queues deletes on the ordinary write path, going on past refusals.
  std::function<std::future<v1::WriteBatchResponse>(std::vector<std::string> ids)> delete_documents;
};

// Empties a database by the target's strategy. Blocks; the caller keeps other writes away.
absl::StatusOr<v1::TruncateResponse> TruncateDatabase(const Target& target, std::string_view name,
                                                      const TruncateHooks& hooks);

}  // namespace couchdb_agent::write
