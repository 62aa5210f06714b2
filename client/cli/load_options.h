#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace couchsync::cli {

// The flags of `load`, beside those of its input.
struct LoadOptions {
  bool cdc = false;
  bool truncate = false;
  bool prune = false;
  bool allow_empty = false;
  bool complete = false;
  bool old_changes = false;
  bool dry_run = false;
  bool no_sort = false;
  bool resume = false;
  bool json = false;
  std::string resume_file;
  std::string dead_letter;
  std::optional<int64_t> max_refusals;
  int rate = 0;
};

}  // namespace couchsync::cli
