#include "client/cli/input_ids.h"

#include "proto/support/status_macros.h"

namespace couchsync::cli {

absl::Status InputIds::ForEachExtra(Pipeline& pipeline, const std::string& entity,
                                    const std::function<absl::Status(const std::string&)>& visit,
                                    const std::stop_token& stop) {
  // Both lists ascend, so one pass over each is enough.
  formats::Sorter::Entry own;
  ASSIGN_OR_RETURN(bool has_own, sorter_.Next(own));
  const auto compare = [&](const std::string& stored) -> absl::Status {
    while (has_own && own.key < stored) {
      ASSIGN_OR_RETURN(has_own, sorter_.Next(own));
    }
    return has_own && own.key == stored ? absl::OkStatus() : visit(stored);
  };
  const absl::Status status = pipeline.ListDocumentIds(entity, compare, stop);
  return couchdb_agent::HasCode(status, v1::ERROR_CODE_DATABASE_NOT_FOUND) ? absl::OkStatus()
                                                                           : status;
}

}  // namespace couchsync::cli
