#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/cli/exit_code.h"

namespace couchsync::cli {

// What a load did.
struct LoadSummary {
  std::vector<std::string> databases;
  int64_t rows = 0;  // Dealt with by this run.
  int64_t written = 0;
  int64_t deleted = 0;
  int64_t unchanged = 0;
  int64_t skipped = 0;
  int64_t refused = 0;
  int64_t doubtful = 0;  // Among the skipped.
  int64_t repeated_keys = 0;
  int64_t truncated = 0;  // Documents, as is the next.
  int64_t pruned = 0;
  int64_t resumed_after = 0;  // Rows that earlier runs dealt with.
  int64_t refused_earlier = 0;
  double seconds = 0;

  std::string ToText(bool finished) const;
  std::string ToJson(const absl::Status& outcome) const;
};

}  // namespace couchsync::cli
