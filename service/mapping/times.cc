#include "service/mapping/times.h"

#include <fmt/compile.h>

#include <array>
#include <chrono>
#include <cstdlib>

#include "absl/time/civil_time.h"
#include "proto/support/status_macros.h"

namespace couchdb_agent::mapping {
namespace {

constexpr int64_t kSecondsPerDay = 86'400;
constexpr int64_t kNanosPerSecond = 1'000'000'000;
constexpr int32_t kMaxOffsetSeconds = 18 * 3600;
constexpr absl::CivilDay kEpochDay(1970, 1, 1);
constexpr int64_t kFirstDay = absl::CivilDay(-999'999'999, 1, 1) - kEpochDay;
constexpr int64_t kLastDay = absl::CivilDay(999'999'999, 12, 31) - kEpochDay;

absl::Status YearOutOfRange() {
  return absl::InvalidArgumentError("the year has more than nine digits");
}

absl::Status CheckInstant(int64_t seconds, int32_t nanos) {
  if (nanos < 0 || nanos >= kNanosPerSecond) {
    return absl::InvalidArgumentError("nanos must be from 0 to 999999999");
  }
  const bool in_range =
      seconds >= kFirstDay * kSecondsPerDay && seconds < (kLastDay + 1) * kSecondsPerDay;
  return in_range ? absl::OkStatus() : YearOutOfRange();
}

template <typename Format, typename... Numbers>
void AppendNumbers(std::string& out, Format format, Numbers... numbers) {
  std::array<char, 32> buffer;
  out.append(buffer.data(), fmt::format_to(buffer.data(), format, numbers...) - buffer.data());
}

void AppendDay(int64_t days, std::string& out) {
  // The calendar repeats after 400 years, and the standard's reaches no further than 32,767.
  constexpr int64_t kDaysPerEra = 146'097;
  const std::chrono::year_month_day day{
      std::chrono::sys_days(std::chrono::days(days % kDaysPerEra))};
  const int64_t year = static_cast<int>(day.year()) + days / kDaysPerEra * 400;
  if (year < 0) out += '-';
  if (year > 9999) out += '+';
  AppendNumbers(out, FMT_COMPILE("{:04}-{:02}-{:02}"), std::abs(year),
                static_cast<unsigned>(day.month()), static_cast<unsigned>(day.day()));
}

void AppendClock(int64_t seconds, int64_t nanos, std::string& out) {
  AppendNumbers(out, FMT_COMPILE("{:02}:{:02}:{:02}"), seconds / 3600, seconds / 60 % 60,
                seconds % 60);
  if (nanos == 0) return;
  AppendNumbers(out, FMT_COMPILE(".{:09}"), nanos);
  while (out.ends_with("000")) out.resize(out.size() - 3);
}

absl::Status AppendTimeOfDay(int64_t nanos, std::string& out) {
  // PostgreSQL and ISO 8601 both allow 24:00:00.
  if (nanos < 0 || nanos > kSecondsPerDay * kNanosPerSecond) {
    return absl::InvalidArgumentError("a time of day must be from 00:00:00 to 24:00:00");
  }
  AppendClock(nanos / kNanosPerSecond, nanos % kNanosPerSecond, out);
  return absl::OkStatus();
}

absl::Status AppendDayAndClock(int64_t seconds, int32_t nanos, int32_t offset, std::string& out) {
  RETURN_IF_ERROR(CheckInstant(seconds, nanos));
  const int64_t local = seconds + offset;
  const int64_t clock = (local % kSecondsPerDay + kSecondsPerDay) % kSecondsPerDay;
  AppendDay((local - clock) / kSecondsPerDay, out);
  out += 'T';
  AppendClock(clock, nanos, out);
  return absl::OkStatus();
}

absl::Status AppendOffset(int32_t seconds, std::string& out) {
  if (seconds < -kMaxOffsetSeconds || seconds > kMaxOffsetSeconds) {
    return absl::InvalidArgumentError("the offset must be within 18 hours of UTC");
  }
  if (seconds == 0) {
    out += 'Z';
    return absl::OkStatus();
  }
  out += seconds < 0 ? '-' : '+';
  AppendClock(std::abs(seconds), 0, out);
  if (seconds % 60 == 0) out.resize(out.size() - 3);
  return absl::OkStatus();
}

absl::StatusOr<int64_t> InstantMillis(int64_t seconds, int32_t nanos) {
  RETURN_IF_ERROR(CheckInstant(seconds, nanos));
  const __int128 millis = __int128{seconds} * 1000 + nanos / 1'000'000;
  if (millis != static_cast<int64_t>(millis)) {
    return absl::InvalidArgumentError(
        "the milliseconds since 1970 do not fit in 64 bits; write the column as a string");
  }
  return static_cast<int64_t>(millis);
}

}  // namespace

absl::Status AppendIsoText(const v1::Value& value, std::string& out) {
  switch (value.kind_case()) {
    case v1::Value::kDate:
      RETURN_IF_ERROR(MidnightOf(value.date()).status());
      AppendDay(value.date(), out);
      return absl::OkStatus();
    case v1::Value::kTime:
      return AppendTimeOfDay(value.time(), out);
    case v1::Value::kOffsetTime:
      RETURN_IF_ERROR(AppendTimeOfDay(value.offset_time().nanos(), out));
      return AppendOffset(value.offset_time().offset_seconds(), out);
    case v1::Value::kDateTime:
      return AppendDayAndClock(value.date_time().seconds(), value.date_time().nanos(), 0, out);
    default: {
      const v1::OffsetDateTime& time = value.offset_date_time();
      RETURN_IF_ERROR(AppendDayAndClock(time.seconds(), time.nanos(), time.offset_seconds(), out));
      return AppendOffset(time.offset_seconds(), out);
    }
  }
}

absl::StatusOr<int64_t> EpochMillis(const v1::Value& value) {
  if (value.has_date()) {
    ASSIGN_OR_RETURN(const int64_t seconds, MidnightOf(value.date()));
    return InstantMillis(seconds, 0);
  }
  if (value.has_date_time()) {
    return InstantMillis(value.date_time().seconds(), value.date_time().nanos());
  }
  return InstantMillis(value.offset_date_time().seconds(), value.offset_date_time().nanos());
}

absl::StatusOr<int64_t> MidnightOf(int64_t days) {
  if (days < kFirstDay || days > kLastDay) return YearOutOfRange();
  return days * kSecondsPerDay;
}

}  // namespace couchdb_agent::mapping
