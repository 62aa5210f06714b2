#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "service/mapping/ids.h"
#include "service/mapping/types.h"

namespace couchdb_agent::mapping {

// The checked columns of typed rows. Immutable. A failed status has the reason as its message.
class RowLayout {
 public:
  // What a row's columns hold, other than values to write.
  struct Gaps {
    bool unchanged = false;
    // The first column that has no value at all.
    std::optional<std::string_view> absent;
  };

  static absl::StatusOr<RowLayout> Create(
      const google::protobuf::RepeatedPtrField<v1::Column>& columns, const IdFormat& ids);

  // OK if the row has a value for each column. One that only gives a key may stop short.
  absl::Status CheckWidth(const v1::Row& row, bool key_only) const;

  // Replaces `parts` with the text of each key value.
  absl::Status ReadKey(const v1::Row& row, std::vector<std::string>& parts) const;

  // The text of the column `_id`; empty if it is part of the key, or there is none.
  absl::StatusOr<std::string> StatedId(const v1::Row& row) const;

  Gaps FindGaps(const v1::Row& row) const;

  // Replaces `json` with the row in the form of Change::body.
  absl::Status WriteBody(const v1::Row& row, bool with_unchanged, std::string& json) const;

 private:
  struct Field {
    std::string name;
    // `,"name":`, or empty for `_id`, which is no part of a body.
    std::string label;
    // Null for a column with no type.
    const TypeRule* rule = nullptr;
    v1::TargetType target = v1::TARGET_TYPE_UNSPECIFIED;
  };

  static absl::StatusOr<Field> CheckColumn(const v1::Column& column);

  std::vector<Field> fields_;
  std::vector<int> key_positions_;
  std::optional<int> stated_id_position_;
};

// The refusal of a row that lacks a key's column or field.
absl::Status MissingKey(std::string_view name);

}  // namespace couchdb_agent::mapping
