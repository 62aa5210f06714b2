#include "client/formats/values.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "absl/strings/escaping.h"
#include "absl/time/civil_time.h"
#include "client/formats/refusal.h"
#include "client/formats/text.h"
#include "client/formats/times.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {
namespace {

// PostgreSQL's driver stands for the infinities with counts a few hours inside the 64-bit limits.
constexpr int64_t kInfiniteTicks = 9'223'372'036'800'000'000;

// The declared type is written in its usual shape.
bool IsNatural(const DeclaredType& type) {
  return type.column.target_type() == v1::TARGET_TYPE_UNSPECIFIED ||
         type.column.target_type() == v1::TARGET_TYPE_STRING;
}

bool HoldsJson(const DeclaredType& type) {
  return type.column.type() == v1::DATA_TYPE_ARRAY || type.column.type() == v1::DATA_TYPE_MAP ||
         type.column.target_type() == v1::TARGET_TYPE_JSON;
}

absl::StatusOr<int64_t> ReadInteger(std::string_view text, NumberStyle style) {
  if (const auto plain = ToNumber<int64_t>(text)) return *plain;
  // In a column of whole numbers, 1.000 is as likely a thousand as one.
  style.presume_point = false;
  ASSIGN_OR_RETURN(const std::string number, NormalizeNumber(text, style));
  const size_t point = std::min(number.find('.'), number.size());
  const auto whole = ToNumber<int64_t>(std::string_view(number).substr(0, point));
  if (whole && number.find_first_not_of(".0", point) == std::string::npos) return *whole;
  return BadValue(fmt::format("{} is not a whole number of 64 bits", Show(text)),
                  "Declare the column as number or decimal");
}

template <typename Float>
absl::StatusOr<Float> ReadFloat(std::string_view text, NumberStyle style) {
  if (!IsDigit(text.back())) {
    const auto word = ToNumber<Float>(text.substr(text.starts_with('+') ? 1 : 0));
    if (word && !std::isfinite(*word)) return *word;
  }
  ASSIGN_OR_RETURN(const std::string number, NormalizeNumber(text, style));
  if (const auto value = ToNumber<Float>(number)) return *value;
  return BadValue(fmt::format("{} is out of a floating-point number's range", Show(text)),
                  "Declare the column as decimal");
}

absl::StatusOr<bool> ReadBoolean(std::string_view text) {
  const std::string word = Lowercase(text);
  if (IsOneOf(word, {"true", "t", "yes", "y", "on", "1"})) return true;
  if (IsOneOf(word, {"false", "f", "no", "n", "off", "0"})) return false;
  return BadValue(fmt::format("{} is not a boolean", Show(text)),
                  "Write true or false, yes or no, or 1 or 0");
}

absl::StatusOr<std::string> ReadBase64(std::string_view text) {
  std::string bytes;
  if (absl::Base64Unescape({text.data(), text.size()}, &bytes)) return bytes;
  return BadValue(fmt::format("{} is not base64", Show(text)));
}

absl::StatusOr<std::string> ReadDecimal(std::string_view text, const DeclaredType& type,
                                        NumberStyle style) {
  if (!type.scale) return NormalizeNumber(text, style);
  ASSIGN_OR_RETURN(const std::string bytes, ReadBase64(text));
  return UnscaledToDecimal(bytes, *type.scale);
}

// Stores the time that a clock at `offset` shows.
void SetDateTime(int64_t seconds, int32_t nanos, std::optional<int> offset,
                 const DeclaredType& type, v1::Value& out) {
  if (!offset && IsNatural(type)) {
    out.mutable_date_time()->set_seconds(seconds);
    out.mutable_date_time()->set_nanos(nanos);
    return;
  }
  v1::OffsetDateTime& instant = *out.mutable_offset_date_time();
  instant.set_seconds(seconds - offset.value_or(0));
  instant.set_nanos(nanos);
  instant.set_offset_seconds(offset.value_or(0));
}

// MySQL's TIME also holds spans, such as -838:59:59, which no time of day can.
std::string SpellSpan(int64_t ticks, uint64_t ticks_per_second) {
  const uint64_t magnitude = ticks < 0 ? -static_cast<uint64_t>(ticks) : ticks;
  const uint64_t seconds = magnitude / ticks_per_second;
  const uint64_t nanos = magnitude % ticks_per_second * (kNanosPerSecond / ticks_per_second);
  std::string fraction = fmt::format("{:09}", nanos);
  while (fraction.ends_with("000")) fraction.resize(fraction.size() - 3);
  return fmt::format("{}{:02}:{:02}:{:02}{}{}", ticks < 0 ? "-" : "", seconds / 3600,
                     seconds / 60 % 60, seconds % 60, fraction.empty() ? "" : ".", fraction);
}

void SetTicks(int64_t ticks, const DeclaredType& type, v1::Value& out) {
  const int64_t rate = type.ticks_per_second;
  const int64_t nanos_per_tick = kNanosPerSecond / rate;
  if (type.column.type() == v1::DATA_TYPE_LOCAL_TIME) {
    if (ticks >= 0 && ticks / rate < kSecondsPerDay) {
      out.set_time(ticks * nanos_per_tick);
    } else {
      out.set_text(SpellSpan(ticks, rate));
    }
  } else if (ticks >= kInfiniteTicks || ticks <= -kInfiniteTicks) {
    out.set_text(ticks > 0 ? "infinity" : "-infinity");
  } else {
    const int64_t borrow = ticks % rate < 0 ? 1 : 0;
    SetDateTime(ticks / rate - borrow, (ticks % rate + borrow * rate) * nanos_per_tick,
                std::nullopt, type, out);
  }
}

absl::Status NoOffset(std::string_view text) {
  return BadValue(fmt::format("{} has no offset from UTC", Show(text)),
                  "Add one, or declare the column as datetime or time");
}

absl::Status ReadTimeOfDay(std::string_view text, const DeclaredType& type, v1::Value& out) {
  ASSIGN_OR_RETURN(const ClockTime time, ParseClockTime(text));
  if (time.offset_seconds) {
    out.mutable_offset_time()->set_nanos(time.nanos);
    out.mutable_offset_time()->set_offset_seconds(*time.offset_seconds);
    return absl::OkStatus();
  }
  out.set_time(time.nanos);
  return type.column.type() == v1::DATA_TYPE_OFFSET_TIME ? NoOffset(text) : absl::OkStatus();
}

absl::Status ReadMoment(std::string_view text, const DeclaredType& type, DateOrder order,
                        v1::Value& out) {
  if (IsOneOf(text, {"infinity", "-infinity"})) {
    out.set_text(std::string(text));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Moment moment, ParseMoment(text, order));
  const auto& [nanos, offset] = moment.time;
  if (type.column.type() == v1::DATA_TYPE_LOCAL_DATE) {
    out.set_date(moment.days);
    if (nanos == 0) return absl::OkStatus();
    return BadValue(fmt::format("{} has a time of day, which a date would lose", Show(text)),
                    "Declare the column as datetime");
  }
  if (type.column.type() == v1::DATA_TYPE_OFFSET_DATE_TIME && !offset) return NoOffset(text);
  SetDateTime(moment.days * kSecondsPerDay + nanos / kNanosPerSecond, nanos % kNanosPerSecond,
              offset, type, out);
  return absl::OkStatus();
}

// Stores a result through one of Value's setters.
template <typename Result, typename Setter>
absl::Status Store(absl::StatusOr<Result> result, Setter setter) {
  if (!result.ok()) return result.status();
  setter(*std::move(result));
  return absl::OkStatus();
}

// `text` is trimmed and not empty.
absl::Status ReadScalar(std::string_view text, const DeclaredType& type, const Spelling& spelling,
                        v1::Value& out) {
  const NumberStyle style = spelling.numbers;
  if (type.ticks_per_second != 0) {
    return Store(ReadInteger(text, style), [&](int64_t ticks) { SetTicks(ticks, type, out); });
  }
  switch (type.column.type()) {
    case v1::DATA_TYPE_SHORT:
    case v1::DATA_TYPE_INT:
    case v1::DATA_TYPE_LONG:
      return Store(ReadInteger(text, style), [&](int64_t value) { out.set_integer(value); });
    case v1::DATA_TYPE_FLOAT:
      return Store(ReadFloat<float>(text, style), [&](float value) { out.set_float32(value); });
    case v1::DATA_TYPE_DOUBLE:
      return Store(ReadFloat<double>(text, style), [&](double value) { out.set_float64(value); });
    case v1::DATA_TYPE_BIG_DECIMAL:
      return Store(ReadDecimal(text, type, style),
                   [&](std::string value) { out.set_decimal(std::move(value)); });
    case v1::DATA_TYPE_BOOLEAN:
      return Store(ReadBoolean(text), [&](bool value) { out.set_boolean(value); });
    case v1::DATA_TYPE_BYTE_ARRAY:
      return Store(ReadBase64(text), [&](std::string value) { out.set_binary(std::move(value)); });
    case v1::DATA_TYPE_LOCAL_TIME:
    case v1::DATA_TYPE_OFFSET_TIME:
      return ReadTimeOfDay(text, type, out);
    case v1::DATA_TYPE_LOCAL_DATE:
    case v1::DATA_TYPE_LOCAL_DATE_TIME:
    case v1::DATA_TYPE_OFFSET_DATE_TIME:
      return ReadMoment(text, type, spelling.dates, out);
    default:
      // JSON text, which the agent checks.
      out.set_text(std::string(text));
      return absl::OkStatus();
  }
}

}  // namespace

Spelling SpellingOf(const Options& options, bool presume_point) {
  return {{options.decimal_mark, presume_point}, options.date_order};
}

bool IsPlainText(const DeclaredType& type) {
  return type.column.type() == v1::DATA_TYPE_STRING && IsNatural(type);
}

v1::Column ColumnFor(const DeclaredType& type) {
  v1::Column column = type.column;
  switch (column.type()) {
    case v1::DATA_TYPE_ARRAY:
    case v1::DATA_TYPE_MAP:
      column.set_type(v1::DATA_TYPE_STRING);
      if (column.target_type() != v1::TARGET_TYPE_STRING) {
        column.set_target_type(v1::TARGET_TYPE_JSON);
      }
      break;
    case v1::DATA_TYPE_LOCAL_DATE_TIME:
      column.set_type(v1::DATA_TYPE_OFFSET_DATE_TIME);
      [[fallthrough]];
    case v1::DATA_TYPE_LOCAL_DATE:
    case v1::DATA_TYPE_LOCAL_TIME:
    case v1::DATA_TYPE_OFFSET_DATE_TIME:
    case v1::DATA_TYPE_STRING:
      // Only an untyped column takes both text, such as an infinity, and times of every kind.
      if (IsNatural(type)) {
        column.clear_type();
        column.clear_target_type();
      }
      break;
    default:
      break;
  }
  return column;
}

absl::Status ReadText(std::string_view text, const DeclaredType& type, const Spelling& spelling,
                      v1::Value& out) {
  const v1::DataType kind = type.column.type();
  if ((kind == v1::DATA_TYPE_STRING || kind == v1::DATA_TYPE_UNSPECIFIED) && !HoldsJson(type)) {
    out.set_text(text.data(), text.size());
    return absl::OkStatus();
  }
  const bool is_base64 = kind == v1::DATA_TYPE_BYTE_ARRAY || type.scale;
  text = Trim(text);
  if (text.empty() || (!is_base64 && IsOneOf(text, {"NULL", "null", "\\N"}))) {
    out.set_null(true);
    return absl::OkStatus();
  }
  return ReadScalar(text, type, spelling, out);
}

absl::Status ReadJson(const Json& json, const DeclaredType& type, const Spelling& spelling,
                      v1::Value& out) {
  const v1::DataType kind = type.column.type();
  if (json.is_null() || kind == v1::DATA_TYPE_UNSPECIFIED) {
    CopyJson(json, out);
  } else if (json.is_string() && json.text.empty() && kind == v1::DATA_TYPE_BYTE_ARRAY) {
    out.set_binary("");
  } else if (!json.is_number()) {
    return ReadText(json.text, type, spelling, out);
  } else if (kind == v1::DATA_TYPE_BIG_DECIMAL) {
    out.set_decimal(std::string(json.raw));
  } else {
    return ReadText(json.raw, type, {{.decimal_mark = '.'}, spelling.dates}, out);
  }
  return absl::OkStatus();
}

void CopyJson(const Json& json, v1::Value& out) {
  if (json.is_null()) {
    out.set_null(true);
  } else if (json.is_string()) {
    out.set_text(json.text.data(), json.text.size());
  } else if (json.type == Json::Type::kBoolean) {
    out.set_boolean(json.raw == "true");
  } else if (const auto integer = ToNumber<int64_t>(json.raw); integer && json.raw != "-0") {
    out.set_integer(*integer);
  } else {
    out.set_json(json.raw.data(), json.raw.size());
  }
}

std::string SpellValue(const v1::Value& value) {
  switch (value.kind_case()) {
    case v1::Value::kText:
      return value.text();
    case v1::Value::kInteger:
      return std::to_string(value.integer());
    case v1::Value::kDecimal:
      return value.decimal();
    case v1::Value::kJson:
      return NumberAsKey(value.json());
    case v1::Value::kFloat32:
      return NumberAsKey(fmt::to_string(value.float32()));
    case v1::Value::kFloat64:
      return NumberAsKey(fmt::to_string(value.float64()));
    case v1::Value::kBoolean:
      return fmt::to_string(value.boolean());
    case v1::Value::kNull:
    case v1::Value::KIND_NOT_SET:
      return {};
    case v1::Value::kDate:
      return absl::FormatCivilTime(absl::CivilDay() + value.date());
    case v1::Value::kDateTime:
      return absl::FormatCivilTime(absl::CivilSecond() + value.date_time().seconds()) +
             (value.date_time().nanos() == 0 ? ""
                                             : fmt::format(".{:09}", value.date_time().nanos()));
    case v1::Value::kOffsetDateTime:
      // Written as milliseconds, one instant is one id whatever its offset.
      return fmt::format("{}.{:09}", value.offset_date_time().seconds(),
                         value.offset_date_time().nanos());
    default:
      return value.ShortDebugString();
  }
}

}  // namespace couchsync::formats
