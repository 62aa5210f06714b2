#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace couchsync {

// A place in a database's changes feed, as it is stored between runs.
struct FeedCheckpoint {
  std::string database;
  std::string instance;
  std::string seq;

  bool operator==(const FeedCheckpoint&) const = default;
};

// One line of JSON, version 1, as docs/changes.md describes it.
std::string SerializeCheckpoint(const FeedCheckpoint& checkpoint);

// Refuses anything but a whole checkpoint of `database` in a known version. The message goes on a
// sentence that names where `text` came from.
absl::StatusOr<FeedCheckpoint> ParseCheckpoint(const std::string& text, std::string_view database);

}  // namespace couchsync
