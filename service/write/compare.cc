#include "service/write/compare.h"

#include <algorithm>
#include <span>
#include <utility>

#include "proto/support/status_macros.h"
#include "service/couch/documents.h"
#include "service/mapping/json.h"

namespace couchdb_agent::write {
namespace {

constexpr size_t kComparedAtOnce = 1000;
constexpr size_t kComparedReplyBytes = size_t{16} << 20;

v1::Comparison CompareOne(const mapping::Change& change, const std::vector<couch::Revision>& live) {
  if (change.action == mapping::Action::kDelete) {
    return live.empty() ? v1::COMPARISON_EQUAL : v1::COMPARISON_DIFFERENT;
  }
  if (live.empty()) return v1::COMPARISON_MISSING;
  const std::string& stored = live[0].body;
  const bool equal =
      change.action == mapping::Action::kPatch
          ? mapping::SameValue(mapping::MergeObjects(stored, change.body).value_or("null"), stored)
          : mapping::SameValue(change.body, stored);
  return equal ? v1::COMPARISON_EQUAL : v1::COMPARISON_DIFFERENT;
}

absl::StatusOr<std::vector<std::vector<couch::Revision>>> ReadStored(
    couch::Client& client, std::string_view database, std::span<const mapping::Change> changes) {
  std::vector<std::string_view> ids;
  for (const mapping::Change& change : changes) ids.emplace_back(change.id);
  std::vector<std::vector<couch::Revision>> stored(ids.size());
  couch::Request request = couch::RevisionsRequest(database, ids, /*copies=*/0);
  if (ids.size() > 1) request.max_reply_bytes = kComparedReplyBytes;
  request.read = [&](const couch::Reply& reply) -> absl::Status {
    ASSIGN_OR_RETURN(stored, couch::ReadRevisions(reply, ids));
    return absl::OkStatus();
  };
  const absl::Status status = client.Call(std::move(request)).status;
  if (!status.ok() && !HasCode(status, v1::ERROR_CODE_DATABASE_NOT_FOUND)) return status;
  return stored;
}

}  // namespace

absl::StatusOr<std::vector<v1::Comparison>> Compare(couch::Client& client,
                                                    std::string_view database,
                                                    const std::vector<mapping::Change>& changes) {
  std::vector<v1::Comparison> comparisons;
  size_t limit = kComparedAtOnce;
  while (comparisons.size() < changes.size()) {
    const std::span<const mapping::Change> next(
        &changes[comparisons.size()], std::min(limit, changes.size() - comparisons.size()));
    const auto stored = ReadStored(client, database, next);
    if (next.size() > 1 && HasCode(stored.status(), v1::ERROR_CODE_TOO_LARGE)) {
      limit = next.size() / 2;
      continue;
    }
    RETURN_IF_ERROR(stored.status());
    for (size_t i = 0; i < next.size(); ++i)
      comparisons.push_back(CompareOne(next[i], (*stored)[i]));
  }
  return comparisons;
}

}  // namespace couchdb_agent::write
