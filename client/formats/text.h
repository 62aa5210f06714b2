#pragma once

// Small pieces of work on text.

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "proto/support/json_text.h"

namespace couchsync::formats {

using couchdb_agent::AppendQuoted;
using couchdb_agent::IsJsonNumber;
using couchdb_agent::IsUtf8;
using couchdb_agent::Quoted;

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
inline constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }
inline bool IsSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

inline bool ConsumePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

inline bool ConsumeSuffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

// Takes the digits, if any, with which `text` starts.
std::string_view ConsumeDigits(std::string_view& text);

// The number that the whole of `text` spells, if it fits.
template <typename Number>
std::optional<Number> ToNumber(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// Without the white space, no-break spaces included, at either end.
std::string_view Trim(std::string_view text);

std::string Lowercase(std::string_view text);

// What is left of a name without letter case, spaces, hyphens and inner underscores.
std::string Fold(std::string_view name);

// The position of `wanted` among `names`: as it is spelled, or else the only one that folds alike.
std::optional<size_t> FindName(std::span<const std::string_view> names, std::string_view wanted);

bool IsOneOf(std::string_view text, std::initializer_list<std::string_view> words);

// Users' text as a message shows it: quoted, escaped and cut short.
std::string Show(std::string_view text);
std::string ShowAll(std::span<const std::string_view> names);

}  // namespace couchsync::formats
