#include "service/mapping/types.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "service/mapping/entity_mapper.h"

namespace couchdb_agent::mapping {
namespace {

using enum v1::DataType;
using enum v1::TargetType;

constexpr auto kTypeRules = std::to_array<TypeRule>({
    {DATA_TYPE_STRING, v1::Value::kText, TARGET_TYPE_STRING, TARGET_TYPE_JSON},
    {DATA_TYPE_BYTE_ARRAY, v1::Value::kBinary, TARGET_TYPE_BASE64},
    {DATA_TYPE_SHORT, v1::Value::kInteger, TARGET_TYPE_INTEGER, TARGET_TYPE_STRING},
    {DATA_TYPE_INT, v1::Value::kInteger, TARGET_TYPE_INTEGER, TARGET_TYPE_STRING},
    {DATA_TYPE_LONG, v1::Value::kInteger, TARGET_TYPE_INTEGER, TARGET_TYPE_STRING},
    {DATA_TYPE_FLOAT, v1::Value::kFloat32, TARGET_TYPE_NUMBER, TARGET_TYPE_STRING},
    {DATA_TYPE_DOUBLE, v1::Value::kFloat64, TARGET_TYPE_NUMBER, TARGET_TYPE_STRING},
    {DATA_TYPE_BIG_DECIMAL, v1::Value::kDecimal, TARGET_TYPE_STRING, TARGET_TYPE_NUMBER},
    {DATA_TYPE_BOOLEAN, v1::Value::kBoolean, TARGET_TYPE_BOOLEAN},
    {DATA_TYPE_LOCAL_DATE, v1::Value::kDate, TARGET_TYPE_STRING, TARGET_TYPE_EPOCH_MILLIS},
    {DATA_TYPE_LOCAL_TIME, v1::Value::kTime, TARGET_TYPE_STRING},
    {DATA_TYPE_OFFSET_TIME, v1::Value::kOffsetTime, TARGET_TYPE_STRING},
    {DATA_TYPE_LOCAL_DATE_TIME, v1::Value::kDateTime, TARGET_TYPE_STRING, TARGET_TYPE_EPOCH_MILLIS},
    {DATA_TYPE_OFFSET_DATE_TIME, v1::Value::kOffsetDateTime, TARGET_TYPE_STRING,
     TARGET_TYPE_EPOCH_MILLIS},
    {DATA_TYPE_ARRAY, v1::Value::kArray, TARGET_TYPE_ARRAY, TARGET_TYPE_STRING},
    {DATA_TYPE_MAP, v1::Value::kMap, TARGET_TYPE_OBJECT, TARGET_TYPE_STRING},
});

// JSON text is a kind of value, but no source type.
constexpr TypeRule kJsonRule = {DATA_TYPE_STRING, v1::Value::kJson, TARGET_TYPE_JSON,
                                TARGET_TYPE_STRING};

std::string TargetName(v1::TargetType target) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::TargetType_Name(target), "TARGET_TYPE_"));
}

}  // namespace

const TypeRule* RuleOfType(v1::DataType type) {
  const auto* rule = std::ranges::find(kTypeRules, type, &TypeRule::type);
  return rule == kTypeRules.end() ? nullptr : rule;
}

const TypeRule* RuleOfKind(v1::Value::KindCase kind) {
  if (kind == v1::Value::kJson) return &kJsonRule;
  if (kind == v1::Value::kInteger) return RuleOfType(DATA_TYPE_LONG);
  const auto* rule = std::ranges::find(kTypeRules, kind, &TypeRule::kind);
  return rule == kTypeRules.end() ? nullptr : rule;
}

absl::Status CheckTarget(const TypeRule& rule, v1::TargetType target) {
  if (target == TARGET_TYPE_UNSPECIFIED || target == rule.usual || target == rule.alternative) {
    return absl::OkStatus();
  }
  std::string choices = TargetName(rule.usual);
  if (rule.alternative != TARGET_TYPE_UNSPECIFIED) choices += " or " + TargetName(rule.alternative);
  return absl::InvalidArgumentError(fmt::format("{} cannot be written as {}; choose {}",
                                                TypeName(rule.type), TargetName(target), choices));
}

std::string TypeName(v1::DataType type) {
  return std::string(absl::StripPrefix(v1::DataType_Name(type), "DATA_TYPE_"));
}

v1::ListTypesResponse TypeMatrix() {
  v1::ListTypesResponse matrix;
  for (const TypeRule& rule : kTypeRules) {
    v1::TypeMapping& entry = *matrix.add_types();
    entry.set_type(rule.type);
    entry.set_default_target(rule.usual);
    if (rule.alternative != TARGET_TYPE_UNSPECIFIED) entry.add_alternatives(rule.alternative);
  }
  return matrix;
}

}  // namespace couchdb_agent::mapping
