#include "service/write/truncate.h"

#include <cstdint>
#include <utility>

#include "fmt/format.h"
#include "proto/support/status_macros.h"
#include "service/write/ledger.h"
#include "spdlog/spdlog.h"

namespace couchdb_agent::write {
namespace {

constexpr int kTruncatePageIds = 24'000;

// One copy of each shard answers `_all_docs`, and a copy that is catching up does not list every
// document. So with several copies, the database must look empty this many times running.
constexpr int kEmptyPassesWithCopies = 6;
constexpr absl::Duration kPauseBetweenPasses = absl::Milliseconds(150);
constexpr int kMaxTruncatePasses = 60;

// Deletes what one pass over the database lists, and returns how many documents that removed.
absl::StatusOr<int64_t> DeleteListed(couch::Client& client, std::string_view name,
                                     const DeleteDocuments& delete_documents) {
  int64_t deleted = 0;
  std::string after;
  while (true) {
    ASSIGN_OR_RETURN(auto ids, couch::ListIds(client, name, after, kTruncatePageIds));
    if (ids.empty()) return deleted;
    after = ids.back();
    const v1::WriteBatchResponse result = delete_documents(std::move(ids));
    if (result.has_error()) return ToStatus(result.error());
    if (result.refused_size() > 0) return RefusalError(result.refused());
    deleted += result.deleted();
  }
}

absl::StatusOr<int64_t> DeleteAll(couch::Client& client, std::string_view name, int replicas,
                                  const DeleteDocuments& delete_documents) {
  int64_t total = 0;
  int empty_passes = 0;
  for (int pass = 0; pass < kMaxTruncatePasses; ++pass) {
    ASSIGN_OR_RETURN(const int64_t deleted, DeleteListed(client, name, delete_documents));
    total += deleted;
    empty_passes = deleted == 0 ? empty_passes + 1 : 0;
    if (replicas <= 1 || empty_passes == kEmptyPassesWithCopies) return total;
    client.Sleep(kPauseBetweenPasses);
  }
  return MakeError(v1::ERROR_CODE_DOCUMENT_CONFLICT,
                   fmt::format("documents keep appearing in database {}", name),
                   "Stop the other writer of this database, then truncate again.");
}

}  // namespace

absl::StatusOr<v1::TruncateResponse> TruncateDatabase(const Target& target, std::string_view name,
                                                      const DeleteDocuments& delete_documents) {
  v1::TruncateResponse response;
  const v1::Settings::TruncateStrategy strategy = target.settings.truncate_strategy();
  if (strategy == v1::Settings::SKIP) {
    spdlog::info("skipped the truncate of database {}, as truncateStrategy says", name);
    response.set_skipped(true);
    return response;
  }
  ASSIGN_OR_RETURN(const Layout layout, OpenDatabase(target, name));
  ASSIGN_OR_RETURN(const int64_t deleted,
                   strategy == v1::Settings::RECREATE_DATABASE
                       ? couch::RecreateDatabase(*target.client, name)
                       : DeleteAll(*target.client, name, layout.shape.replicas, delete_documents));
  spdlog::info("truncated database {}: {} documents", name, deleted);
  response.set_deleted(deleted);
  return response;
}

}  // namespace couchdb_agent::write
