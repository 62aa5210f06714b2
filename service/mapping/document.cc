#include "service/mapping/document.h"

#include <algorithm>

#include "proto/support/export_metadata.h"
#include "proto/support/status_macros.h"
#include "service/mapping/names.h"

namespace couchdb_agent::mapping {
namespace {

bool HoldsOnlyStubs(std::string_view attachments) {
  const absl::StatusOr<JsonObject> files = JsonObject::Split(attachments);
  return files.ok() && std::ranges::all_of(files->members(), [](const JsonObject::Member& file) {
           const absl::StatusOr<JsonObject> fields = JsonObject::Split(file.value);
           return fields.ok() && fields->Find("stub") == "true" && !fields->Find("data");
         });
}

// OK if nothing is lost by leaving this member out.
absl::Status CheckDroppable(const JsonObject::Member& member) {
  if (member.name == "_id" || IsExportMetadata(member.name)) return absl::OkStatus();
  if (member.name == "_deleted" && member.value == "false") return absl::OkStatus();
  if (member.name != "_attachments") return ReservedName("field", member.name);
  if (HoldsOnlyStubs(member.value)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "field \"_attachments\": attachments are not written, so their content would be lost; "
      "remove the field, or copy the document with CouchDB's replication");
}

}  // namespace

bool IsDeletion(const JsonObject& document) { return document.Find("_deleted") == "true"; }

absl::StatusOr<std::string> BodyOf(const JsonObject& document) {
  size_t size = 2;
  for (const auto& member : document.members()) {
    size += member.quoted_name.size() + member.value.size() + 2;
  }
  std::string body = "{";
  body.reserve(size + kCompactSlack);
  for (const auto& member : document.members()) {
    if (member.name.starts_with('_')) {
      RETURN_IF_ERROR(CheckDroppable(member));
    } else {
      AppendMember(member.quoted_name, member.value, body);
    }
  }
  body += '}';
  return body;
}

void AppendMember(std::string_view quoted_name, std::string_view value, std::string& object) {
  if (object.size() > 1) object += ',';
  object += quoted_name;
  object += ':';
  AppendCompact(value, object);
}

}  // namespace couchdb_agent::mapping
