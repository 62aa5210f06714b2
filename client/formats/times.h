#pragma once

// Dates and times as people and databases spell them. A failure is a row's.

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/formats/options.h"

namespace couchsync::formats {

inline constexpr int64_t kNanosPerSecond = 1'000'000'000;
inline constexpr int64_t kSecondsPerDay = 86'400;

struct ClockTime {
  // Since midnight.
  int64_t nanos = 0;
  std::optional<int> offset_seconds;
};

struct Moment {
  // Since 1970-01-01.
  int64_t days = 0;
  // Midnight when the text has only a date.
  ClockTime time;
};

// Reads the likes of "14:05", "2:05:09.5 pm" and "14:05:09+05:30".
absl::StatusOr<ClockTime> ParseClockTime(std::string_view text);

// Reads a date, such as "2024-03-05", "5.3.2024" or "March 5th, 2024", and the time after it.
absl::StatusOr<Moment> ParseMoment(std::string_view text, DateOrder order);

}  // namespace couchsync::formats
