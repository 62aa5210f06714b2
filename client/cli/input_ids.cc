#include "client/cli/input_ids.h"

#include "proto/support/status_macros.h"

namespace couchsync::cli {

absl::Status InputIds::ForEachExtra(Pipeline& pipeline, const std::string& entity,
                                    const std::function<absl::Status(const std::string&)>& visit,
                                    const std::stop_token& stop) {
  formats::Sorter listed(kMemoryBytes);
  const absl::Status status = pipeline.ListDocumentIds(
      entity, [&](const std::string& id) { return listed.Add(id); }, stop);
  if (couchdb_agent::HasCode(status, v1::ERROR_CODE_DATABASE_NOT_FOUND)) return absl::OkStatus();
  RETURN_IF_ERROR(status);

  // Both lists ascend, so one pass over each is enough.
  formats::Sorter::Entry own;
  ASSIGN_OR_RETURN(bool has_own, sorter_.Next(own));
  std::string id;
  for (formats::Sorter::Entry stored;;) {
    ASSIGN_OR_RETURN(const bool has_stored, listed.Next(stored));
    if (!has_stored) return absl::OkStatus();
    if (stored.key == id) continue;
    id = stored.key;
    while (has_own && own.key < id) {
      ASSIGN_OR_RETURN(has_own, sorter_.Next(own));
    }
    if (!has_own || own.key != id) RETURN_IF_ERROR(visit(id));
  }
}

}  // namespace couchsync::cli
