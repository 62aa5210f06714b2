#include "service/mapping/json.h"

#include <fmt/format.h>

#include <cstdint>
#include <cstring>

#include "absl/container/flat_hash_map.h"
#include "proto/support/status_macros.h"
#include "service/mapping/document.h"
#include "service/mapping/json_reader.h"

namespace couchdb_agent::mapping {
namespace {

bool NeedsEscape(char c) { return static_cast<unsigned char>(c) < 0x20 || c == '"' || c == '\\'; }

// NeedsEscape for any of eight bytes: subtracting n sets the top bit of a byte that is below n.
bool AnyNeedsEscape(uint64_t bytes) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  const uint64_t borrows = (bytes - kOnes * 0x20) | ((bytes ^ (kOnes * '"')) - kOnes) |
                           ((bytes ^ (kOnes * '\\')) - kOnes);
  return (borrows & ~bytes & (kOnes * 0x80)) != 0;
}

// How many bytes at the start of `text` need no escape.
size_t PlainLength(std::string_view text) {
  size_t length = 0;
  for (uint64_t bytes = 0; length + sizeof bytes <= text.size(); length += sizeof bytes) {
    std::memcpy(&bytes, text.data() + length, sizeof bytes);
    if (AnyNeedsEscape(bytes)) break;
  }
  while (length < text.size() && !NeedsEscape(text[length])) ++length;
  return length;
}

// Spells each escape as CouchDB does, so that an unchanged document has the same bytes.
void AppendEscape(char c, std::string& out) {
  constexpr std::string_view kCharacters = "\"\\\n\r\t\b\f";
  constexpr std::string_view kLetters = "\"\\nrtbf";
  out += '\\';
  if (const size_t index = kCharacters.find(c); index != std::string_view::npos) {
    out += kLetters[index];
  } else {
    fmt::format_to(std::back_inserter(out), "u{:04X}", static_cast<int>(c));
  }
}

}  // namespace

void AppendQuoted(std::string_view text, std::string& out) {
  out += '"';
  while (true) {
    const size_t plain = PlainLength(text);
    out.append(text.data(), plain);
    if (plain == text.size()) break;
    AppendEscape(text[plain], out);
    text.remove_prefix(plain + 1);
  }
  out += '"';
}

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
