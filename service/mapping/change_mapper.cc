#include "service/mapping/change_mapper.h"

#include <fmt/format.h>

#include "proto/support/status_macros.h"
#include "service/mapping/document.h"
#include "service/mapping/names.h"
#include "service/mapping/values.h"

namespace couchdb_agent::mapping {
namespace {

bool HasBefore(const v1::Change& source) {
  return source.before_case() != v1::Change::BEFORE_NOT_SET;
}

absl::Status NothingToMap() {
  return absl::InvalidArgumentError("the change has neither a row nor a document");
}

}  // namespace

size_t ChangeMapper::Map(const v1::Change& source, int32_t row, MappedBatch& batch) {
  Change change{.row = row};
  code_ = v1::REFUSAL_CODE_INVALID_DOCUMENT;
  json_.clear();
  const absl::Status status = Translate(source, change);
  if (status.ok()) {
    return batch.changes.emplace_back(std::move(change)).TextBytes();
  }
  v1::Refusal& refusal = batch.refused.emplace_back();
  refusal.set_index(row);
  refusal.set_id(std::move(change.id));
  refusal.set_code(absl::IsResourceExhausted(status) ? v1::REFUSAL_CODE_TOO_LARGE : code_);
  refusal.set_reason(Message(status));
  // Text that was made and thrown away counts too, so that bad rows cannot cost unbounded time.
  return refusal.id().size() + refusal.reason().size() + json_.size();
}

absl::Status ChangeMapper::Translate(const v1::Change& source, Change& change) {
  switch (source.operation()) {
    case v1::OPERATION_DELETE:
      return TranslateDelete(source, change);
    case v1::OPERATION_INSERT:
    case v1::OPERATION_UPDATE:
    case v1::OPERATION_UPSERT:
      if (source.has_row()) return TranslateRow(source, change);
      return source.has_document() ? TranslateDocument(source, change) : NothingToMap();
    default:
      return absl::InvalidArgumentError(
          "the change has no operation; set it to insert, update, upsert or delete");
  }
}

absl::Status ChangeMapper::TranslateDelete(const v1::Change& source, Change& change) {
  if (source.has_row()) {
    RETURN_IF_ERROR(ReadKey(source.row(), /*key_only=*/true));
  } else if (source.has_document()) {
    RETURN_IF_ERROR(ReadKey(source.document()));
  } else {
    RETURN_IF_ERROR(HasBefore(source) ? ReadOldKey(source) : NothingToMap());
  }
  change.action = Action::kDelete;
  return SetId(change);
}

absl::Status ChangeMapper::TranslateRow(const v1::Change& source, Change& change) {
  const v1::Row& row = source.row();
  RETURN_IF_ERROR(ReadKey(row, /*key_only=*/false));
  RETURN_IF_ERROR(SetId(change));
  RETURN_IF_ERROR(CheckStatedId(layout_.StatedId(row), change));
  const RowLayout::Gaps gaps = layout_.FindGaps(row);
  RETURN_IF_ERROR(SetAction(source, gaps, change));

  const auto write = [&](bool with_unchanged, std::string& out) {
    absl::Status status = layout_.WriteBody(row, with_unchanged, json_);
    if (status.ok()) out = json_;
    return As(v1::REFUSAL_CODE_INVALID_VALUE, std::move(status));
  };
  const bool patch = change.action == Action::kPatch;
  if (patch && gaps.unchanged) RETURN_IF_ERROR(write(true, change.image));
  return write(!patch, change.body);
}

absl::Status ChangeMapper::TranslateDocument(const v1::Change& source, Change& change) {
  const absl::StatusOr<JsonObject> document = JsonObject::Parse(source.document());
  if (!document.ok()) {
    // The refusal names the id if the key can still be read.
    if (ReadKey(source.document()).ok()) SetId(change).IgnoreError();
    return As(v1::REFUSAL_CODE_INVALID_DOCUMENT, document.status());
  }
  RETURN_IF_ERROR(ReadKey(*document));
  RETURN_IF_ERROR(SetId(change));
  if (const auto stated = document->Find("_id"); stated && !ids_.IsKey("_id")) {
    RETURN_IF_ERROR(CheckStatedId(JsonKeyText(*stated), change));
  }
  if (IsDeletion(*document)) {
    change.action = Action::kDelete;
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(SetAction(source, {}, change));
  ASSIGN_OR_RETURN(change.body, BodyOf(*document));
  return absl::OkStatus();
}

absl::Status ChangeMapper::ReadKey(const v1::Row& row, bool key_only) {
  RETURN_IF_ERROR(layout_.CheckWidth(row, key_only));
  return As(v1::REFUSAL_CODE_INVALID_KEY, layout_.ReadKey(row, parts_));
}

absl::Status ChangeMapper::ReadKey(const JsonObject& document) {
  parts_.clear();
  for (const std::string& key : ids_.keys()) {
    const std::optional<std::string_view> json = document.Find(key);
    if (!json) return As(v1::REFUSAL_CODE_INVALID_KEY, MissingKey(key));
    absl::StatusOr<std::string> text = JsonKeyText(*json);
    if (!text.ok()) return As(v1::REFUSAL_CODE_INVALID_KEY, Blame("key", key, text.status()));
    parts_.push_back(*std::move(text));
  }
  return absl::OkStatus();
}

absl::Status ChangeMapper::ReadKey(const std::string& json) {
  ASSIGN_OR_RETURN(const JsonObject document, JsonObject::Split(json));
  return ReadKey(document);
}

absl::Status ChangeMapper::ReadOldKey(const v1::Change& source) {
  const absl::Status status = source.has_old_row() ? ReadKey(source.old_row(), /*key_only=*/true)
                                                   : ReadKey(source.old_document());
  if (status.ok()) return absl::OkStatus();
  return absl::InvalidArgumentError("in the row before the change, " + Message(status));
}

absl::Status ChangeMapper::SetId(Change& change) {
  change.id = ids_.Join(parts_);
  absl::Status status = ids_.Check(parts_, change.id);
  if (!status.ok() && (change.id.size() > kMaxIdBytes || !IsUtf8(change.id))) change.id = {};
  return As(v1::REFUSAL_CODE_INVALID_KEY, std::move(status));
}

// An `_id` outside the key is not stored as a field, so one that says something else would be lost.
absl::Status ChangeMapper::CheckStatedId(const absl::StatusOr<std::string>& stated,
                                         const Change& change) {
  if (stated.ok() && (stated->empty() || *stated == change.id)) return absl::OkStatus();
  return As(v1::REFUSAL_CODE_INVALID_KEY,
            absl::InvalidArgumentError("\"_id\" differs from the id that the key gives; make _id "
                                       "the key, or rename or remove it"));
}

absl::Status ChangeMapper::SetAction(const v1::Change& source, const RowLayout::Gaps& gaps,
                                     Change& change) {
  if (source.operation() == v1::OPERATION_INSERT) {
    change.action = Action::kInsert;
    return absl::OkStatus();
  }
  if (HasBefore(source)) {
    RETURN_IF_ERROR(ReadOldKey(source));
    std::string old_id = ids_.Join(parts_);
    // Nothing was ever written under a key that gives no valid id.
    if (old_id != change.id && ids_.Check(parts_, old_id).ok()) change.old_id = std::move(old_id);
  }
  const bool incomplete = source.partial() || gaps.absent;
  if (change.old_id.empty()) {
    change.action = incomplete || gaps.unchanged ? Action::kPatch : Action::kPut;
    return absl::OkStatus();
  }
  change.action = Action::kPut;
  if (!incomplete) return absl::OkStatus();
  return absl::InvalidArgumentError(fmt::format(
      "the key changes but {}, so the new document would lose fields; send the whole row",
      gaps.absent ? fmt::format("column {} has no value", Cite(*gaps.absent))
                  : "the change is partial"));
}

absl::Status ChangeMapper::As(v1::RefusalCode code, absl::Status status) {
  if (!status.ok()) code_ = code;
  return status;
}

}  // namespace couchdb_agent::mapping
