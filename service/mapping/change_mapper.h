#pragma once

#include <string>
#include <vector>

#include "service/mapping/change.h"
#include "service/mapping/ids.h"
#include "service/mapping/json_reader.h"
#include "service/mapping/row_layout.h"

namespace couchdb_agent::mapping {

// Translates the changes of one batch, reusing its buffers from row to row. For one thread.
class ChangeMapper {
 public:
  // `ids` has at least one key. Both outlive this object.
  ChangeMapper(const IdFormat& ids, const RowLayout& layout) : ids_(ids), layout_(layout) {}

  // Adds the change to one of the lists of `batch`, and returns the bytes of text that it added.
  size_t Map(const v1::Change& source, int32_t row, MappedBatch& batch);

 private:
  absl::Status Translate(const v1::Change& source, Change& change);
  absl::Status TranslateDelete(const v1::Change& source, Change& change);
  absl::Status TranslateRow(const v1::Change& source, Change& change);
  absl::Status TranslateDocument(const v1::Change& source, Change& change);

  // These leave the key's texts in `parts_`.
  absl::Status ReadKey(const v1::Row& row, bool key_only);
  absl::Status ReadKey(const JsonObject& document);
  absl::Status ReadKey(const std::string& json);
  absl::Status ReadOldKey(const v1::Change& source);

  absl::Status SetId(Change& change);
  absl::Status CheckStatedId(const absl::StatusOr<std::string>& stated, const Change& change);
  absl::Status SetAction(const v1::Change& source, const RowLayout::Gaps& gaps, Change& change);

  // Returns `status`, and if it is a failure, notes how the row is refused.
  absl::Status As(v1::RefusalCode code, absl::Status status);

  const IdFormat& ids_;
  const RowLayout& layout_;
  std::vector<std::string> parts_;
  std::string json_;
  v1::RefusalCode code_ = v1::REFUSAL_CODE_UNSPECIFIED;
};

}  // namespace couchdb_agent::mapping
