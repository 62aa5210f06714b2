#include "tests/faults/model/model.h"

#include <fmt/core.h>

#include <array>

namespace couchdb_agent::test {
namespace {

Json WholeRow(const Edit& edit) {
  Json row = edit.unchanged;
  row.update(edit.fields);
  return row;
}

}  // namespace

std::string Describe(const Edit& edit) {
  constexpr std::array kNames = {"insert", "replace", "patch", "move", "delete"};
  return fmt::format("{} {}{}{}", kNames.at(static_cast<size_t>(edit.kind)), edit.fields.dump(),
                     edit.unchanged.empty() ? "" : " unchanged " + edit.unchanged.dump(),
                     edit.old_id.empty() ? "" : " from " + edit.old_id);
}

Verdict Model::Apply(const Edit& edit) {
  if (edit.id.starts_with('_')) return Verdict::kRefused;
  const auto stored = documents_.find(edit.id);
  const bool exists = stored != documents_.end();
  if (edit.kind == Edit::Kind::kDelete) {
    documents_.erase(edit.id);
  } else if (edit.kind == Edit::Kind::kPatch && exists) {
    stored->second.update(edit.fields);
  } else if (edit.kind == Edit::Kind::kInsert && exists && on_conflict_ != OnConflict::kUpsert) {
    if (on_conflict_ == OnConflict::kSkip) return Verdict::kAccepted;
    // An equal document cannot be told from the insert's own first attempt.
    return stored->second == edit.fields ? Verdict::kEither : Verdict::kRefused;
  } else {
    if (edit.kind == Edit::Kind::kMove) documents_.erase(edit.old_id);
    documents_[edit.id] = WholeRow(edit);
  }
  return Verdict::kAccepted;
}

std::vector<std::string> Model::Differences(const Documents& stored) const {
  std::vector<std::string> ids;
  for (const auto& [id, body] : documents_) {
    if (!stored.contains(id) || stored.at(id) != body) ids.push_back(id);
  }
  for (const auto& [id, body] : stored) {
    if (!documents_.contains(id)) ids.push_back(id);
  }
  return ids;
}

}  // namespace couchdb_agent::test
