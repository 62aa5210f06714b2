#include "proto/support/json_text.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "absl/strings/ascii.h"

namespace couchdb_agent {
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

void AppendEscaped(std::string_view text, std::string& out) {
  while (true) {
    const size_t plain = PlainLength(text);
    out.append(text.data(), plain);
    if (plain == text.size()) break;
    AppendEscape(text[plain], out);
    text.remove_prefix(plain + 1);
  }
}

bool SkipOneOf(std::string_view& text, char a, char b) {
  const bool found = text.starts_with(a) || text.starts_with(b);
  if (found) text.remove_prefix(1);
  return found;
}

size_t SkipDigits(std::string_view& text) {
  const size_t count = std::ranges::find_if_not(text, absl::ascii_isdigit) - text.begin();
  text.remove_prefix(count);
  return count;
}

}  // namespace

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text); }

bool IsJsonNumber(std::string_view token) {
  if (token.starts_with('-')) token.remove_prefix(1);
  const bool leading_zero = token.starts_with('0');
  const size_t whole = SkipDigits(token);
  if (whole == 0 || (leading_zero && whole > 1)) return false;
  if (token.starts_with('.')) {
    token.remove_prefix(1);
    if (SkipDigits(token) == 0) return false;
  }
  if (SkipOneOf(token, 'e', 'E')) {
    SkipOneOf(token, '+', '-');
    if (SkipDigits(token) == 0) return false;
  }
  return token.empty();
}

void AppendQuoted(std::string_view text, std::string& out) {
  out += '"';
  AppendEscaped(text, out);
  out += '"';
}

std::string Quoted(std::string_view bytes) {
  std::string out = "\"";
  while (!bytes.empty()) {
    const auto first = static_cast<unsigned char>(bytes.front());
    const std::string_view character = bytes.substr(0, std::max(1, std::countl_one(first)));
    if (first < 0x80 || IsUtf8(character)) {
      AppendEscaped(character, out);
      bytes.remove_prefix(character.size());
    } else {
      fmt::format_to(std::back_inserter(out), "\\udc{:02x}", first);
      bytes.remove_prefix(1);
    }
  }
  out += '"';
  return out;
}

}  // namespace couchdb_agent
