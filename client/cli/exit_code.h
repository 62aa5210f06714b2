#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/cord.h"

namespace couchsync::cli {

enum class ExitCode { kDone = 0, kFailed = 1, kUsage = 2, kRefused = 3 };

inline constexpr char kUsagePayload[] = "couchsync/usage";

// A failure that exits with ExitCode::kUsage. Any other failure exits with ExitCode::kFailed.
inline absl::Status UsageError(const std::string& message) {
  absl::Status status = absl::InvalidArgumentError(message);
  status.SetPayload(kUsagePayload, absl::Cord());
  return status;
}

// The same failure, blamed on how the program was called.
inline absl::Status AsUsageError(absl::Status status) {
  status.SetPayload(kUsagePayload, absl::Cord());
  return status;
}

inline ExitCode ExitCodeOf(const absl::Status& failure) {
  return failure.GetPayload(kUsagePayload) ? ExitCode::kUsage : ExitCode::kFailed;
}

}  // namespace couchsync::cli
