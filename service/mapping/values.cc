#include "service/mapping/values.h"

#include <fmt/format.h>

#include <cmath>

#include "absl/strings/escaping.h"
#include "proto/support/decimal.h"
#include "proto/support/limits.h"
#include "proto/support/status_macros.h"
#include "service/mapping/convert.h"
#include "service/mapping/json.h"
#include "service/mapping/json_reader.h"
#include "service/mapping/numbers.h"
#include "service/mapping/times.h"

namespace couchdb_agent::mapping {
namespace {

// Appends `value` inside `depth` arrays and objects. Its kind allows `target`.
absl::Status AppendShaped(const v1::Value& value, v1::TargetType target, int depth,
                          std::string& out);

// The text of a scalar other than a string. None of it needs escaping.
absl::Status AppendScalarText(const v1::Value& value, std::string& out) {
  switch (value.kind_case()) {
    case v1::Value::kInteger:
      AppendInteger(value.integer(), out);
      break;
    case v1::Value::kFloat32:
      AppendFloat(value.float32(), out);
      break;
    case v1::Value::kFloat64:
      AppendFloat(value.float64(), out);
      break;
    case v1::Value::kBoolean:
      out += value.boolean() ? "true" : "false";
      break;
    case v1::Value::kBinary:
      out += absl::Base64Escape(value.binary());
      break;
    case v1::Value::kDecimal: {
      ASSIGN_OR_RETURN(const Decimal number, Decimal::Parse(value.decimal()));
      return number.AppendPlain(out);
    }
    default:
      return AppendIsoText(value, out);
  }
  return absl::OkStatus();
}

bool IsFiniteFloat(const v1::Value& value) {
  return (value.has_float64() && std::isfinite(value.float64())) ||
         (value.has_float32() && std::isfinite(value.float32()));
}

absl::Status AppendDecimalNumber(const std::string& text, std::string& out) {
  ASSIGN_OR_RETURN(const Decimal number, Decimal::Parse(text));
  const size_t start = out.size();
  number.AppendScientific(out);
  return CouchCanHold(std::string_view{out}.substr(start)) ? absl::OkStatus() : NumberOutOfRange();
}

absl::Status AppendScalar(const v1::Value& value, v1::TargetType target, std::string& out) {
  if (target == v1::TARGET_TYPE_EPOCH_MILLIS) {
    ASSIGN_OR_RETURN(const int64_t millis, EpochMillis(value));
    AppendInteger(millis, out);
    return absl::OkStatus();
  }
  if (target == v1::TARGET_TYPE_NUMBER && value.has_decimal()) {
    return AppendDecimalNumber(value.decimal(), out);
  }
  const bool has_literal = value.has_integer() || value.has_boolean() || IsFiniteFloat(value);
  if (has_literal && target != v1::TARGET_TYPE_STRING) return AppendScalarText(value, out);
  out += '"';
  RETURN_IF_ERROR(AppendScalarText(value, out));
  out += '"';
  return absl::OkStatus();
}

absl::Status AppendJsonText(std::string_view text, int depth, std::string& out) {
  ASSIGN_OR_RETURN(const std::string_view json, CheckJson(text, depth));
  AppendCompact(json, out);
  return absl::OkStatus();
}

absl::Status AppendNested(const v1::Value& value, int depth, std::string& out) {
  // Exponents make short decimals long, so a row's size says little about its JSON.
  if (out.size() > kMaxRowJsonBytes) {
    return absl::ResourceExhaustedError(
        fmt::format("the row makes more than {} MiB of JSON", kMaxRowJsonBytes >> 20));
  }
  return AppendShaped(value, v1::TARGET_TYPE_UNSPECIFIED, depth, out);
}

absl::Status AppendContainer(const v1::Value& value, int depth, std::string& out) {
  if (value.has_json()) return AppendJsonText(value.json(), depth, out);
  if (depth >= kMaxNesting) return NestedTooDeep();
  out += value.has_array() ? '[' : '{';
  for (const v1::Value& element : value.array().values()) {
    RETURN_IF_ERROR(AppendNested(element, depth + 1, out));
    out += ',';
  }
  for (const v1::Map::Entry& entry : value.map().entries()) {
    AppendQuoted(entry.key(), out);
    out += ':';
    RETURN_IF_ERROR(AppendNested(entry.value(), depth + 1, out));
    out += ',';
  }
  if (out.back() == ',') out.pop_back();
  out += value.has_array() ? ']' : '}';
  return absl::OkStatus();
}

absl::Status AppendShaped(const v1::Value& value, v1::TargetType target, int depth,
                          std::string& out) {
  switch (value.kind_case()) {
    case v1::Value::KIND_NOT_SET:
    case v1::Value::kUnchanged:
      return absl::InvalidArgumentError("only a whole column can be absent or unchanged");
    case v1::Value::kNull:
      out += "null";
      return absl::OkStatus();
    case v1::Value::kText:
      if (target == v1::TARGET_TYPE_JSON) return AppendJsonText(value.text(), depth, out);
      AppendQuoted(value.text(), out);
      return absl::OkStatus();
    case v1::Value::kArray:
    case v1::Value::kMap:
    case v1::Value::kJson: {
      if (target != v1::TARGET_TYPE_STRING) return AppendContainer(value, depth, out);
      std::string json;
      RETURN_IF_ERROR(AppendContainer(value, depth, json));
      AppendQuoted(json, out);
      return absl::OkStatus();
    }
    default:
      return AppendScalar(value, target, out);
  }
}

absl::Status NotAKey() {
  return absl::InvalidArgumentError("an array or an object cannot be a key");
}

}  // namespace

absl::Status AppendValue(const v1::Value& value, const TypeRule* rule, v1::TargetType target,
                         std::string& out) {
  if (rule == nullptr && target != v1::TARGET_TYPE_UNSPECIFIED) {
    const TypeRule* natural = RuleOfKind(value.kind_case());
    if (natural != nullptr) RETURN_IF_ERROR(CheckTarget(*natural, target));
  }
  if (rule == nullptr || Fits(value, *rule) || value.has_null()) {
    return AppendShaped(value, target, 1, out);
  }
  ASSIGN_OR_RETURN(const v1::Value converted, Convert(value, *rule));
  return AppendShaped(converted, target, 1, out);
}

absl::StatusOr<std::string> KeyText(const v1::Value& value, const TypeRule* rule) {
  if (value.has_null()) return std::string();
  if (value.has_array() || value.has_map()) return NotAKey();
  if (rule != nullptr && !Fits(value, *rule)) {
    ASSIGN_OR_RETURN(const v1::Value converted, Convert(value, *rule));
    return KeyText(converted, nullptr);
  }
  if (value.has_text()) return value.text();
  if (value.has_json()) return JsonKeyText(value.json());
  std::string text;
  RETURN_IF_ERROR(AppendScalarText(value, text));
  if (IsFiniteFloat(value)) return CanonicalNumber(text);
  return text;
}

absl::StatusOr<std::string> JsonKeyText(std::string_view json) {
  if (IsJsonNumber(json)) return CanonicalNumber(json);
  if (json.starts_with('"')) return Unquote(json);
  ASSIGN_OR_RETURN(const std::string_view token, CheckJson(json, 0));
  if (token.size() < json.size()) return JsonKeyText(token);
  if (token.starts_with('{') || token.starts_with('[')) return NotAKey();
  return std::string(token == "null" ? "" : token);
}

}  // namespace couchdb_agent::mapping
