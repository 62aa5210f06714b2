#include "service/mapping/convert.h"

#include <fmt/format.h>

#include <charconv>
#include <optional>
#include <utility>

#include "proto/support/decimal.h"
#include "proto/support/status_macros.h"
#include "service/mapping/json_reader.h"
#include "service/mapping/numbers.h"
#include "service/mapping/times.h"

namespace couchdb_agent::mapping {
namespace {

// The text of a value that is, or may spell, a number or a truth value.
std::optional<std::string> Spelling(const v1::Value& value) {
  std::string text;
  switch (value.kind_case()) {
    case v1::Value::kText:
      return value.text();
    case v1::Value::kDecimal:
      return value.decimal();
    case v1::Value::kJson:
      return value.json();
    case v1::Value::kBoolean:
      return value.boolean() ? "true" : "false";
    case v1::Value::kInteger:
      AppendInteger(value.integer(), text);
      return text;
    case v1::Value::kFloat32:
      AppendFloat(value.float32(), text);
      return text;
    case v1::Value::kFloat64:
      AppendFloat(value.float64(), text);
      return text;
    default:
      return std::nullopt;
  }
}

template <typename Number>
std::optional<Number> ReadWhole(const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// The float that is written as the same number that `text` spells, if there is one.
template <typename Float>
std::optional<Float> ExactFloat(const std::string& text) {
  if (text == "NaN" || text == "Infinity" || text == "-Infinity") return ReadWhole<Float>(text);
  const absl::StatusOr<std::string> wanted = CanonicalNumber(text);
  const std::optional<Float> number = wanted.ok() ? ReadWhole<Float>(*wanted) : std::nullopt;
  if (!number) return std::nullopt;
  std::string written;
  AppendFloat(*number, written);
  return CanonicalNumber(written) == wanted ? number : std::nullopt;
}

// Sets no kind when `text` spells no value of this one.
v1::Value FromSpelling(const std::string& text, v1::Value::KindCase kind) {
  v1::Value value;
  if (kind == v1::Value::kText) {
    value.set_text(text);
  } else if (kind == v1::Value::kDecimal) {
    value.set_decimal(text);
  } else if (kind == v1::Value::kInteger) {
    const auto number = ReadWhole<int64_t>(CanonicalNumber(text).value_or(""));
    if (number) value.set_integer(*number);
  } else if (kind == v1::Value::kFloat32) {
    if (const auto number = ExactFloat<float>(text)) value.set_float32(*number);
  } else if (kind == v1::Value::kFloat64) {
    if (const auto number = ExactFloat<double>(text)) value.set_float64(*number);
  } else if (kind == v1::Value::kBoolean) {
    if (text == "true" || text == "1") value.set_boolean(true);
    if (text == "false" || text == "0") value.set_boolean(false);
  }
  return value;
}

}  // namespace

bool Fits(const v1::Value& value, const TypeRule& rule) {
  if (value.kind_case() != rule.kind) return false;
  if (rule.type == v1::DATA_TYPE_SHORT) return std::in_range<int16_t>(value.integer());
  return rule.type != v1::DATA_TYPE_INT || std::in_range<int32_t>(value.integer());
}

absl::StatusOr<v1::Value> Convert(const v1::Value& value, const TypeRule& rule) {
  v1::Value converted;
  if (value.has_json() && (rule.kind == v1::Value::kArray || rule.kind == v1::Value::kMap)) {
    ASSIGN_OR_RETURN(const std::string_view json, CheckJson(value.json(), 1));
    if (json.starts_with(rule.kind == v1::Value::kArray ? '[' : '{')) return value;
  } else if (value.has_date() && rule.kind == v1::Value::kDateTime) {
    ASSIGN_OR_RETURN(const int64_t seconds, MidnightOf(value.date()));
    converted.mutable_date_time()->set_seconds(seconds);
  } else if (const std::optional<std::string> text = Spelling(value)) {
    converted = FromSpelling(*text, rule.kind);
  }
  if (Fits(converted, rule)) return converted;
  return absl::InvalidArgumentError(fmt::format(
      "this {} value does not fit the type {}; correct the value or the column's type",
      v1::Value::descriptor()->FindFieldByNumber(value.kind_case())->name(), TypeName(rule.type)));
}

}  // namespace couchdb_agent::mapping
