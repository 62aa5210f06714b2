#include "service/mapping/ids.h"

#include <fmt/format.h>

#include <algorithm>

#include "service/mapping/json_reader.h"
#include "service/mapping/names.h"
#include "service/mapping/numbers.h"

namespace couchdb_agent::mapping {
namespace {

// Far above any real composite key; bounds the search for the key's fields in each document.
constexpr size_t kMaxKeyColumns = 64;

// Overlapping occurrences count, since `a:` and `b` join to the same text as `a` and `:b`.
size_t CountOccurrences(std::string_view text, std::string_view separator) {
  size_t count = 0;
  for (size_t at = text.find(separator); at != text.npos; at = text.find(separator, at + 1)) {
    ++count;
  }
  return count;
}

}  // namespace

absl::StatusOr<IdFormat> IdFormat::Create(const v1::Entity& entity) {
  const v1::KeyMapping& mapping = entity.key_mapping();
  const auto& keys = mapping.keys().empty() ? entity.keys() : mapping.keys();
  IdFormat format;
  format.keys_.assign(keys.begin(), keys.end());
  if (mapping.has_separator()) format.separator_ = mapping.separator();
  if (!mapping.prefix().empty()) format.head_ = mapping.prefix() + format.separator_;
  if (!mapping.suffix().empty()) format.tail_ = format.separator_ + mapping.suffix();

  if (format.keys_.size() > kMaxKeyColumns) {
    return absl::InvalidArgumentError(
        fmt::format("the key has {} columns; use at most {}", keys.size(), kMaxKeyColumns));
  }
  for (const std::string& key : keys) {
    if (key.starts_with('_') && key != "_id") return ReservedName("key", key);
  }
  if (format.head_.starts_with('_')) {
    return absl::InvalidArgumentError(
        "the key mapping's prefix starts with _, and CouchDB reserves such ids; choose another");
  }
  if (format.head_.size() + format.separator_.size() + format.tail_.size() >= kMaxIdBytes) {
    return absl::InvalidArgumentError(fmt::format(
        "the key mapping leaves no room in an id of at most {} bytes; shorten it", kMaxIdBytes));
  }
  return format;
}

bool IdFormat::IsKey(std::string_view name) const { return std::ranges::count(keys_, name) > 0; }

std::string IdFormat::Join(std::span<const std::string> parts) const {
  std::string id = head_;
  id += parts.front();
  for (const std::string& part : parts.subspan(1)) id.append(separator_).append(part);
  // An id that is too long already will be refused, and is not worth searching.
  if (parts.size() > 1 && id.size() <= kMaxIdBytes &&
      CountOccurrences(std::string_view{id}.substr(head_.size()), separator_) >= parts.size()) {
    for (const std::string& part : parts.first(parts.size() - 1)) {
      id += '~';
      AppendInteger(std::ssize(part), id);
    }
  }
  id += tail_;
  return id;
}

absl::Status IdFormat::Check(std::span<const std::string> parts, std::string_view id) const {
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].empty()) {
      return absl::InvalidArgumentError(fmt::format(
          "key {} is null or empty; give it a value, or choose another key", Cite(keys_[i])));
    }
  }
  if (id.starts_with('_')) {
    return absl::InvalidArgumentError(fmt::format(
        "key {} starts with _, and CouchDB reserves such ids; give the key mapping a prefix",
        Cite(keys_.front())));
  }
  if (id.size() > kMaxIdBytes) {
    return absl::InvalidArgumentError(fmt::format(
        "the id has {} bytes and the limit is {}; choose a shorter key", id.size(), kMaxIdBytes));
  }
  return IsUtf8(id) ? absl::OkStatus() : absl::InvalidArgumentError("the key is not valid UTF-8");
}

}  // namespace couchdb_agent::mapping
