#include "client/formats/text.h"

#include <fmt/format.h>

#include <algorithm>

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

std::string Show(std::string_view text) {
  size_t shown = std::min<size_t>(text.size(), 60);
  while (shown > 0 && shown < text.size() && (text[shown] & 0xC0) == 0x80) --shown;
  return Quoted(text.substr(0, shown)) + (shown < text.size() ? "..." : "");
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
