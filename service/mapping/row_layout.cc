#include "service/mapping/row_layout.h"

#include <fmt/format.h>

#include "absl/container/flat_hash_map.h"
#include "proto/support/limits.h"
#include "proto/support/status_macros.h"
#include "service/mapping/json.h"
#include "service/mapping/json_reader.h"
#include "service/mapping/names.h"
#include "service/mapping/values.h"

namespace couchdb_agent::mapping {
namespace {

// The value that the source holds for a column, changed or not; null if it did not send one.
const v1::Value* SourceValue(const v1::Row& row, int position) {
  if (position >= row.values_size()) return nullptr;
  const v1::Value* value = &row.values(position);
  while (value->has_unchanged()) value = &value->unchanged();
  return value->kind_case() == v1::Value::KIND_NOT_SET ? nullptr : value;
}

}  // namespace

absl::StatusOr<RowLayout> RowLayout::Create(
    const google::protobuf::RepeatedPtrField<v1::Column>& columns, const IdFormat& ids) {
  RowLayout layout;
  if (columns.empty()) return layout;
  if (columns.size() > kMaxColumns) {
    return absl::InvalidArgumentError(
        fmt::format("there are {} columns; use at most {}", columns.size(), kMaxColumns));
  }
  absl::flat_hash_map<std::string_view, int> positions;
  for (int i = 0; i < columns.size(); ++i) {
    const std::string& name = columns[i].name();
    if (name.empty()) {
      return absl::InvalidArgumentError(fmt::format("column {} has no name; give it one", i + 1));
    }
    if (!positions.emplace(name, i).second) {
      return absl::InvalidArgumentError(
          fmt::format("two columns are named {}; rename one", Cite(name)));
    }
    if (name == "_id" && !ids.IsKey(name)) layout.stated_id_position_ = i;
    ASSIGN_OR_RETURN(layout.fields_.emplace_back(), CheckColumn(columns[i]));
  }
  for (const std::string& key : ids.keys()) {
    const auto found = positions.find(key);
    if (found == positions.end()) {
      return absl::InvalidArgumentError(fmt::format(
          "key {} is not among the columns; check its spelling and letter case", Cite(key)));
    }
    const v1::DataType type = columns[found->second].type();
    if (type == v1::DATA_TYPE_ARRAY || type == v1::DATA_TYPE_MAP) {
      return absl::InvalidArgumentError(fmt::format(
          "key {} has the type {}, which makes no id; choose another", Cite(key), TypeName(type)));
    }
    layout.key_positions_.push_back(found->second);
  }
  return layout;
}

absl::StatusOr<RowLayout::Field> RowLayout::CheckColumn(const v1::Column& column) {
  Field field{
      .name = column.name(), .rule = RuleOfType(column.type()), .target = column.target_type()};
  if (!v1::DataType_IsValid(column.type()) || !v1::TargetType_IsValid(field.target)) {
    return absl::InvalidArgumentError(
        fmt::format("column {} has an unknown type; choose one from ListTypes", Cite(field.name)));
  }
  if (field.rule != nullptr) {
    const absl::Status allowed = CheckTarget(*field.rule, field.target);
    if (!allowed.ok()) return Blame("column", field.name, allowed);
  }
  if (field.name == "_id") return field;
  if (field.name.starts_with('_')) return ReservedName("column", field.name);
  field.label = ",";
  AppendQuoted(field.name, field.label);
  field.label += ':';
  return field;
}

absl::Status RowLayout::CheckWidth(const v1::Row& row, bool key_only) const {
  if (fields_.empty()) {
    return absl::InvalidArgumentError(
        "a typed row needs columns; declare them in the entity or in the batch");
  }
  const size_t width = row.values_size();
  if (width == fields_.size() || (key_only && width < fields_.size())) return absl::OkStatus();
  return absl::InvalidArgumentError(fmt::format(
      "the row has {} values for {} columns; send one for each", width, fields_.size()));
}

absl::Status RowLayout::ReadKey(const v1::Row& row, std::vector<std::string>& parts) const {
  parts.clear();
  for (const int position : key_positions_) {
    const Field& field = fields_[position];
    const v1::Value* value = SourceValue(row, position);
    if (value == nullptr) return MissingKey(field.name);
    absl::StatusOr<std::string> text = KeyText(*value, field.rule);
    if (!text.ok()) return Blame("key", field.name, text.status());
    parts.push_back(*std::move(text));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> RowLayout::StatedId(const v1::Row& row) const {
  const v1::Value* value = stated_id_position_ ? SourceValue(row, *stated_id_position_) : nullptr;
  if (value == nullptr) return std::string();
  return KeyText(*value, fields_[*stated_id_position_].rule);
}

RowLayout::Gaps RowLayout::FindGaps(const v1::Row& row) const {
  Gaps gaps;
  for (int i = 0; i < row.values_size(); ++i) {
    if (fields_[i].label.empty()) continue;
    if (SourceValue(row, i) == nullptr) {
      if (!gaps.absent) gaps.absent = fields_[i].name;
    } else if (row.values(i).has_unchanged()) {
      gaps.unchanged = true;
    }
  }
  return gaps;
}

absl::Status RowLayout::WriteBody(const v1::Row& row, bool with_unchanged,
                                  std::string& json) const {
  json.clear();
  for (int i = 0; i < row.values_size(); ++i) {
    const Field& field = fields_[i];
    const v1::Value* value = SourceValue(row, i);
    if (value == nullptr || field.label.empty()) continue;
    if (!with_unchanged && row.values(i).has_unchanged()) continue;
    json += field.label;
    const absl::Status written = AppendValue(*value, field.rule, field.target, json);
    if (!written.ok()) return Blame("column", field.name, written);
  }
  // The brace takes the place of the first label's comma.
  json.replace(0, 1, 1, '{');
  json += '}';
  // Protocol Buffers checks text as it parses a message, so one look at the whole is enough here.
  return IsUtf8(json) ? absl::OkStatus() : absl::InvalidArgumentError("a text is not valid UTF-8");
}

absl::Status MissingKey(std::string_view name) {
  return absl::InvalidArgumentError(
      fmt::format("key {} is missing; add it, or choose another key", Cite(name)));
}

}  // namespace couchdb_agent::mapping
