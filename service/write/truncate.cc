#include "service/write/truncate.h"

#include <cstdint>
#include <utility>

#include "proto/support/status_macros.h"
#include "service/couch/id_listing.h"
#include "service/couch/shards.h"
#include "service/write/ledger.h"
#include "spdlog/spdlog.h"

namespace couchdb_agent::write {
namespace {

constexpr int kTruncatePageIds = 24'000;

// Deletes page after page of a listing, and adds how many documents that removed to `deleted`. Each
// page is listed while the one before is deleted.
template <typename NextPage>
absl::Status DeleteListed(NextPage next_page, const TruncateHooks& hooks, int64_t& deleted) {
  absl::StatusOr<std::vector<std::string>> ids = next_page();
  while (ids.ok() && !ids->empty()) {
    RETURN_IF_ERROR(hooks.CheckWanted());
    std::future<v1::WriteBatchResponse> deleting = hooks.delete_documents(*std::move(ids));
    ids = next_page();
    const v1::WriteBatchResponse result = deleting.get();
    if (result.has_error()) return ToStatus(result.error());
    if (result.refused_size() > 0) return RefusalError(result.refused());
    deleted += result.deleted();
  }
  return ids.status();
}

absl::StatusOr<int64_t> DeleteAll(couch::Client& client, std::string_view name, int replicas,
                                  const TruncateHooks& hooks) {
  int64_t deleted = 0;
  couch::IdListing listing(name);
  const auto in_order = [&] { return listing.Next(client, kTruncatePageIds); };
  RETURN_IF_ERROR(DeleteListed(in_order, hooks, deleted));
  if (replicas <= 1) return deleted;

  // That listing may have come from copies that are still catching up.
  ASSIGN_OR_RETURN(auto copies, couch::CopyListing::OfEveryCopy(client, name));
  for (couch::CopyListing& copy : copies) {
    const auto left_over = [&] { return copy.Next(client, kTruncatePageIds); };
    RETURN_IF_ERROR(DeleteListed(left_over, hooks, deleted));
  }
  return deleted;
}

}  // namespace

absl::Status TruncateHooks::CheckWanted() const {
  return abandoned() ? MakeError(v1::ERROR_CODE_CANCELLED, "the truncate's caller has gone")
                     : absl::OkStatus();
}

absl::StatusOr<v1::TruncateResponse> TruncateDatabase(const Target& target, std::string_view name,
                                                      const TruncateHooks& hooks) {
  v1::TruncateResponse response;
  const v1::Settings::TruncateStrategy strategy = target.settings.truncate_strategy();
  if (strategy == v1::Settings::SKIP) {
    spdlog::info("skipped the truncate of database {}, as truncateStrategy says", name);
    response.set_skipped(true);
    return response;
  }
  ASSIGN_OR_RETURN(const Layout layout, OpenDatabase(target, name));
  RETURN_IF_ERROR(hooks.CheckWanted());
  ASSIGN_OR_RETURN(const int64_t deleted,
                   strategy == v1::Settings::RECREATE_DATABASE
                       ? couch::RecreateDatabase(*target.client, name)
                       : DeleteAll(*target.client, name, layout.info.shape.replicas, hooks));
  spdlog::info("truncated database {}: {} documents", name, deleted);
  response.set_deleted(deleted);
  return response;
}

}  // namespace couchdb_agent::write
