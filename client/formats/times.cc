#include "client/formats/times.h"

#include <fmt/format.h>

#include <array>

#include "absl/strings/ascii.h"
#include "absl/time/civil_time.h"
#include "client/formats/refusal.h"
#include "client/formats/text.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {
namespace {

constexpr std::array<std::string_view, 12> kMonthNames = {
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdayNames = {
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};

// The position, from 1, of the name that `word` spells or shortens; 0 if there is none.
int FindShortened(std::span<const std::string_view> names, std::string_view word) {
  for (size_t i = 0; i < names.size() && word.size() >= 3; ++i) {
    if (names[i].starts_with(word)) return static_cast<int>(i) + 1;
  }
  return 0;
}

// Takes up to two digits. Gives -1 if there are fewer than `least`.
int ConsumeClockField(std::string_view& text, size_t least = 2) {
  int number = 0;
  size_t count = 0;
  for (; count < 2 && count < text.size() && IsDigit(text[count]); ++count) {
    number = number * 10 + (text[count] - '0');
  }
  text.remove_prefix(count);
  return count < least ? -1 : number;
}

void SkipBlanks(std::string_view& text) {
  while (ConsumePrefix(text, " ") || ConsumePrefix(text, "\u202f")) continue;
}

// Reads what follows the time. Returns false if that is neither nothing nor an offset.
bool ReadOffset(std::string_view text, ClockTime& time) {
  SkipBlanks(text);
  if (ConsumePrefix(text, "z") || ConsumePrefix(text, "utc") || ConsumePrefix(text, "gmt")) {
    time.offset_seconds = 0;
  }
  if (text.empty()) return true;
  const bool west = ConsumePrefix(text, "-");
  if (!west && !ConsumePrefix(text, "+")) return false;
  const int hours = ConsumeClockField(text, 1);
  const int minutes = ConsumePrefix(text, ":") || !text.empty() ? ConsumeClockField(text) : 0;
  const int seconds = hours * 3600 + minutes * 60;
  time.offset_seconds = west ? -seconds : seconds;
  return text.empty() && hours >= 0 && minutes >= 0 && minutes < 60 && seconds <= 18 * 3600;
}

// `text` is in lower case.
std::optional<ClockTime> ReadClockTime(std::string_view text) {
  int hour = ConsumeClockField(text, 1);
  const bool has_minute = ConsumePrefix(text, ":");
  const int minute = has_minute ? ConsumeClockField(text) : 0;
  const bool has_second = ConsumePrefix(text, ":");
  const int second = has_second ? ConsumeClockField(text) : 0;
  int64_t nanos = 0;
  if (has_second && (ConsumePrefix(text, ".") || ConsumePrefix(text, ","))) {
    const std::string_view fraction = ConsumeDigits(text);
    if (fraction.empty() || fraction.size() > 9) return std::nullopt;
    for (size_t i = 0; i < 9; ++i)
      nanos = nanos * 10 + (i < fraction.size() ? fraction[i] - '0' : 0);
  }
  SkipBlanks(text);
  const bool afternoon = ConsumePrefix(text, "pm") || ConsumePrefix(text, "p.m.");
  if (afternoon || ConsumePrefix(text, "am") || ConsumePrefix(text, "a.m.")) {
    if (hour < 1 || hour > 12) return std::nullopt;
    hour = hour % 12 + (afternoon ? 12 : 0);
  } else if (!has_minute) {
    return std::nullopt;
  }
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 59) {
    return std::nullopt;
  }
  ClockTime time{(hour * 3600 + minute * 60 + second) * kNanosPerSecond + nanos};
  return ReadOffset(text, time) ? std::optional(time) : std::nullopt;
}

// The three parts of a date, in the order in which they were written.
struct DateParts {
  std::array<std::string_view, 3> numbers;
  size_t count = 0;
  int named_month = 0;
};

std::optional<DateParts> SplitDate(std::string_view text) {
  DateParts parts;
  while (!text.empty()) {
    if (IsDigit(text.front())) {
      if (parts.count == parts.numbers.size()) return std::nullopt;
      parts.numbers[parts.count++] = ConsumeDigits(text);
    } else if (absl::ascii_isalpha(text.front())) {
      const std::string_view word(text.begin(),
                                  std::ranges::find_if_not(text, absl::ascii_isalpha));
      text.remove_prefix(word.size());
      if (IsOneOf(word, {"t", "st", "nd", "rd", "th", "of", "at"})) continue;
      if (FindShortened(kWeekdayNames, word) != 0) continue;
      if (parts.named_month != 0) return std::nullopt;
      parts.named_month = FindShortened(kMonthNames, word);
      if (parts.named_month == 0) return std::nullopt;
    } else {
      const bool minus = parts.count + parts.named_month == 0 && text.front() == '-';
      if (minus || std::string_view(" -/.,").find(text.front()) == std::string_view::npos) {
        return std::nullopt;
      }
      text.remove_prefix(1);
    }
  }
  if (const std::string_view all = parts.numbers[0]; parts.count == 1 && all.size() == 8) {
    parts.numbers = {all.substr(0, 4), all.substr(4, 2), all.substr(6)};
    parts.count = 3;
  }
  if (parts.count != (parts.named_month == 0 ? 3 : 2)) return std::nullopt;
  return parts;
}

absl::Status NotADate(std::string_view text) {
  if (ToNumber<double>(text)) {
    return BadValue(fmt::format("{} is a number, not a date", Show(text)),
                    "Format the column as dates before saving it; for a count since 1970, declare "
                    "timestamp-s, timestamp-ms, timestamp-us or timestamp-ns");
  }
  return BadValue(fmt::format("{} is not a date", Show(text)),
                  "Write it as 2024-12-31, or name a text that means no value with --null");
}

// Days since 1970 of `date`, which is the first part of `text` in lower case.
absl::StatusOr<int64_t> ReadDate(std::string_view text, std::string_view date, DateOrder order) {
  const std::optional<DateParts> parts = SplitDate(date);
  if (!parts) return NotADate(text);
  const auto number = [&](size_t i) { return ToNumber<int16_t>(parts->numbers[i]).value_or(0); };
  const size_t last = parts->count - 1;
  const bool year_first = parts->numbers[0].size() == 4;
  if (!year_first && parts->numbers[last].size() != 4) {
    return BadValue(fmt::format("{} has no year of four digits", Show(text)),
                    "Write the year in full");
  }
  const int year = number(year_first ? 0 : last);
  int day = number(year_first ? last : 0);
  int month = parts->named_month != 0 ? parts->named_month : number(1);
  if (!year_first && parts->named_month == 0) {
    if (order == DateOrder::kUnknown && day != month && day <= 12 && month <= 12) {
      return BadValue(fmt::format("{} could have the day or the month first", Show(text)),
                      "Say which with --date-order dmy or --date-order mdy");
    }
    if (order == DateOrder::kMonthFirst || (order == DateOrder::kUnknown && month > 12)) {
      std::swap(day, month);
    }
  }
  const absl::CivilDay civil(year, month, day);
  if (civil.month() != month || civil.day() != day) {
    return BadValue(fmt::format("{} is not a day of the calendar", Show(text)),
                    order == DateOrder::kUnknown ? "" : "Correct it, or check --date-order");
  }
  return civil - absl::CivilDay();
}

absl::Status NotATime(std::string_view text) {
  return BadValue(fmt::format("{} has no valid time of day", Show(text)),
                  "Write it as 23:59:00, and a zone as Z or an offset such as +01:00");
}

}  // namespace

absl::StatusOr<ClockTime> ParseClockTime(std::string_view text) {
  const std::optional<ClockTime> time = ReadClockTime(Lowercase(text));
  if (!time) return NotATime(text);
  return *time;
}

absl::StatusOr<Moment> ParseMoment(std::string_view text, DateOrder order) {
  const std::string lowered = Lowercase(text);
  size_t split = lowered.find(':');
  while (split != std::string::npos && split > 0 && IsDigit(lowered[split - 1])) --split;
  Moment moment;
  ASSIGN_OR_RETURN(moment.days, ReadDate(text, std::string_view(lowered).substr(0, split), order));
  if (split != std::string::npos) {
    const std::optional<ClockTime> time = ReadClockTime(std::string_view(lowered).substr(split));
    if (!time) return NotATime(text);
    moment.time = *time;
  }
  return moment;
}

}  // namespace couchsync::formats
