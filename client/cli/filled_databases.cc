#include "client/cli/filled_databases.h"

#include <algorithm>

#include "client/cli/resume.h"
#include "fmt/format.h"
#include "proto/support/status_macros.h"

namespace couchsync::cli {
namespace {

v1::DatabaseAccess AccessTo(const std::string& database, const v1::TestConnectionResponse& server) {
  for (const v1::DatabaseAccess& access : server.databases()) {
    if (access.database() == database) return access;
  }
  return {};
}

// Design documents do not count, since a truncate leaves them.
absl::StatusOr<bool> HasDocuments(Pipeline& pipeline, const std::string& entity,
                                  const std::stop_token& stop) {
  bool found = false;
  const auto stop_at_first = [&](const std::string&) {
    found = true;
    return absl::CancelledError();
  };
  const absl::Status listed = pipeline.ListDocumentIds(entity, stop_at_first, stop);
  if (!found) RETURN_IF_ERROR(listed);
  return found;
}

}  // namespace

void LearnInstances(const Pipeline& pipeline, FilledDatabases& filled,
                    const std::stop_token& stop) {
  if (std::ranges::none_of(filled, [](const auto& entry) { return entry.second.empty(); })) return;
  const auto server = pipeline.TestConnection(stop);
  if (!server.ok()) return;
  for (auto& [entity, instance] : filled) {
    if (instance.empty()) instance = AccessTo(pipeline.Database(entity), *server).instance();
  }
}

absl::Status CheckStillFilled(Target& target, const FilledDatabases& filled,
                              const std::stop_token& stop) {
  for (const auto& [entity, instance] : filled) RETURN_IF_ERROR(target.Recall(entity));
  Pipeline& pipeline = target.pipeline();
  ASSIGN_OR_RETURN(const auto server, pipeline.TestConnection(stop));
  for (const auto& [entity, instance] : filled) {
    const std::string database = pipeline.Database(entity);
    const auto lost = [&](const char* how) {
      return CannotResume(fmt::format("the database {} {}", database, how));
    };
    const v1::DatabaseAccess access = AccessTo(database, server);
    if (!access.exists()) return lost("no longer exists");
    ASSIGN_OR_RETURN(const bool has_documents, HasDocuments(pipeline, entity, stop));
    if (!instance.empty() && instance != access.instance()) {
      return lost("was deleted and created again");
    }
    if (!has_documents) return lost("is empty, although the interrupted load wrote to it");
  }
  return absl::OkStatus();
}

}  // namespace couchsync::cli
