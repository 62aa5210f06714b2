#include "client/formats/text.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>

#include "absl/strings/ascii.h"

namespace couchsync::formats {

std::string_view ConsumeDigits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && IsDigit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

std::string_view Trim(std::string_view text) {
  do {
    while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
    while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  } while (ConsumePrefix(text, kNoBreakSpace) || ConsumeSuffix(text, kNoBreakSpace));
  return text;
}

std::string Lowercase(std::string_view text) {
  return absl::AsciiStrToLower({text.data(), text.size()});
}

std::string Fold(std::string_view name) {
  std::string folded;
  for (const char c : Trim(name)) {
    if (folded.empty() || (c != ' ' && c != '-' && c != '_')) folded += absl::ascii_tolower(c);
  }
  return folded;
}

std::optional<size_t> FindName(std::span<const std::string_view> names, std::string_view wanted) {
  if (const auto exact = std::ranges::find(names, wanted); exact != names.end()) {
    return exact - names.begin();
  }
  const std::string folded = Fold(wanted);
  std::optional<size_t> found;
  for (size_t i = 0; i < names.size(); ++i) {
    if (Fold(names[i]) != folded) continue;
    if (found) return std::nullopt;
    found = i;
  }
  return found;
}

bool IsOneOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text); }

void AppendJsonString(std::string_view text, std::string& out) {
  out += '"';
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    std::string_view character = text.substr(0, std::max(1, std::countl_one(byte)));
    if (byte == '"' || byte == '\\') {
      out.append(1, '\\').append(character);
    } else if (byte == '\n' || byte == '\t') {
      out += byte == '\n' ? "\\n" : "\\t";
    } else if (byte < ' ' || byte == 0x7f) {
      out += fmt::format("\\u{:04x}", byte);
    } else if (byte < 0x80 || IsUtf8(character)) {
      out += character;
    } else {
      out += fmt::format("\\udc{:02x}", byte);
      character = character.substr(0, 1);
    }
    text.remove_prefix(character.size());
  }
  out += '"';
}

std::string Show(std::string_view text) {
  size_t shown = std::min<size_t>(text.size(), 60);
  while (shown > 0 && shown < text.size() && (text[shown] & 0xC0) == 0x80) --shown;
  std::string out;
  AppendJsonString(text.substr(0, shown), out);
  return shown < text.size() ? out + "..." : out;
}

std::string ShowAll(std::span<const std::string_view> names) {
  constexpr size_t kShown = 12;
  std::string out;
  for (const std::string_view name : names.first(std::min(names.size(), kShown))) {
    out += (out.empty() ? "" : ", ") + Show(name);
  }
  return names.size() > kShown ? fmt::format("{} and {} more", out, names.size() - kShown) : out;
}

}  // namespace couchsync::formats
