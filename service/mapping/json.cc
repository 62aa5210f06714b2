#include "service/mapping/json.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "proto/support/status_macros.h"
#include "service/mapping/document.h"
#include "service/mapping/json_reader.h"

namespace couchdb_agent::mapping {

absl::StatusOr<std::string> ToBody(std::string_view json) {
  ASSIGN_OR_RETURN(const JsonObject document, JsonObject::Parse(json));
  if (IsDeletion(document)) return absl::InvalidArgumentError("the document is marked _deleted");
  return BodyOf(document);
}

absl::StatusOr<std::string> MergeObjects(std::string_view base, std::string_view patch) {
  ASSIGN_OR_RETURN(const JsonObject stored, JsonObject::Split(base));
  ASSIGN_OR_RETURN(const JsonObject changed, JsonObject::Split(patch));
  struct Replacement {
    std::string_view value;
    bool written = false;
  };
  absl::flat_hash_map<std::string_view, Replacement> replacements(changed.members().size());
  for (const auto& member : changed.members()) {
    if (!member.name.starts_with('_')) replacements[member.name].value = member.value;
  }

  // A replaced member keeps its place, so a patch that changes nothing gives the same bytes.
  std::string merged = "{";
  merged.reserve(base.size() + patch.size());
  const auto write_replacement = [&](const JsonObject::Member& member) {
    const auto found = replacements.find(member.name);
    if (found == replacements.end()) return false;
    if (!std::exchange(found->second.written, true)) {
      AppendMember(member.quoted_name, found->second.value, merged);
    }
    return true;
  };
  for (const auto& member : stored.members()) {
    if (member.name.starts_with('_') && member.name != "_attachments") continue;
    if (!write_replacement(member)) AppendMember(member.quoted_name, member.value, merged);
  }
  for (const auto& member : changed.members()) write_replacement(member);
  merged += '}';
  return merged;
}

std::optional<std::string_view> FindMember(std::string_view object, std::string_view name) {
  const absl::StatusOr<JsonObject> members = JsonObject::Split(object);
  return members.ok() ? members->Find(name) : std::nullopt;
}

}  // namespace couchdb_agent::mapping
