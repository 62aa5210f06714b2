#include "service/write/database.h"

#include <zlib.h>

#include <algorithm>
#include <utility>

#include "proto/support/status_macros.h"
#include "service/couch/shards.h"
#include "spdlog/spdlog.h"

namespace couchdb_agent::write {
namespace {

// A database with more documents than this holds more than design documents.
constexpr int64_t kMostDesignDocuments = 1000;

absl::StatusOr<couch::DatabaseInfo> DescribeOrCreate(const Target& target, std::string_view name) {
  absl::StatusOr<couch::DatabaseInfo> info = couch::DescribeDatabase(*target.client, name);
  if (!HasCode(info.status(), v1::ERROR_CODE_DATABASE_NOT_FOUND) ||
      !target.settings.create_database_if_missing()) {
    return info;
  }
  const couch::DatabaseShape shape{target.settings.shards(), target.settings.replicas()};
  ASSIGN_OR_RETURN(const bool created, couch::CreateDatabase(*target.client, name, shape));
  if (created) spdlog::info("created database {}", name);
  return couch::DescribeDatabase(*target.client, name);
}

}  // namespace

size_t Layout::ShardOf(std::string_view id) const {
  if (info.shape.partitioned) id = id.substr(0, id.find(':'));
  const uLong hash = crc32_z(0, reinterpret_cast<const Bytef*>(id.data()), id.size());
  return std::ranges::upper_bound(shard_starts, hash) - shard_starts.begin();
}

absl::StatusOr<Layout> OpenDatabase(const Target& target, std::string_view name) {
  ASSIGN_OR_RETURN(const couch::DatabaseInfo info, DescribeOrCreate(target, name));
  Layout layout{.info = info, .empty = info.documents == 0};
  // Only the speed depends on the shards, and a proxy may hide them.
  layout.shard_starts = couch::ShardStarts(*target.client, name).value_or(std::vector<uint32_t>());
  if (layout.empty) return layout;
  layout.document_bytes = info.content_bytes / info.documents;
  if (info.documents <= kMostDesignDocuments) {
    ASSIGN_OR_RETURN(const auto ids, couch::ListIds(*target.client, name, "", 1));
    layout.empty = ids.empty();
  }
  return layout;
}

void Database::Adopt(Layout current) {
  layout = std::move(current);
  audit.Restart(layout.info);
  if (layout.empty && optimism == Optimism::kOff) optimism = Optimism::kOn;
}

size_t RequestBytes(const Database& database, const v1::Settings& settings) {
  return std::min<size_t>(settings.write_max_bytes(), database.request_limit);
}

}  // namespace couchdb_agent::write
