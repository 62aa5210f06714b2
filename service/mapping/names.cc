#include "service/mapping/names.h"

#include <fmt/format.h>

#include "absl/strings/ascii.h"
#include "proto/support/error.h"
#include "service/mapping/json.h"

namespace couchdb_agent::mapping {
namespace {

constexpr size_t kMaxCitedBytes = 120;

bool ContinuesCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

}  // namespace

std::string ReduceName(std::string_view name) {
  constexpr std::string_view kPunctuation = "_$()+/-";
  std::string reduced;
  for (const char c : name) {
    if (ContinuesCharacter(c)) continue;
    const bool allowed = absl::ascii_isalnum(c) || kPunctuation.find(c) != std::string_view::npos;
    reduced += allowed ? absl::ascii_tolower(c) : '_';
  }
  return reduced;
}

std::string DatabaseName(std::string_view prefix, std::string_view name) {
  const std::string reduced = ReduceName(prefix) + ReduceName(name);
  return absl::ascii_isalpha(reduced[0]) ? reduced : "gs_" + reduced;
}

std::string Cite(std::string_view name) {
  size_t size = std::min(name.size(), kMaxCitedBytes);
  while (size > 0 && size < name.size() && ContinuesCharacter(name[size])) --size;
  std::string cited;
  AppendQuoted(name.substr(0, size), cited);
  return size < name.size() ? cited + "..." : cited;
}

absl::Status Blame(std::string_view kind, std::string_view name, const absl::Status& reason) {
  return {reason.code(), fmt::format("{} {}: {}", kind, Cite(name), Message(reason))};
}

absl::Status ReservedName(std::string_view kind, std::string_view name) {
  const size_t start = name.find_first_not_of('_');
  const std::string_view suggestion = start == std::string_view::npos ? kind : name.substr(start);
  return absl::InvalidArgumentError(
      fmt::format("{} {}: CouchDB reserves names that start with _; rename it, for example to {}",
                  kind, Cite(name), Cite(suggestion)));
}

}  // namespace couchdb_agent::mapping
