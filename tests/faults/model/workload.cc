#include "tests/faults/model/workload.h"

#include <array>

namespace couchdb_agent::test {
namespace {

constexpr std::array kValueColumns = {"a", "b", "c"};
constexpr int kHotKeys = 8;
constexpr int kWindowKeys = 24;

void SetValue(const Json& json, v1::Value& value) {
  if (json.is_null()) {
    value.set_null(true);
  } else if (json.is_string()) {
    value.set_text(json.get<std::string>());
  } else {
    value.set_integer(json.get<int64_t>());
  }
}

void SetRow(const Json& fields, const Json& unchanged, v1::Row& row) {
  SetValue(fields.at("id"), *row.add_values());
  for (const char* column : kValueColumns) {
    v1::Value& value = *row.add_values();
    if (fields.contains(column)) SetValue(fields.at(column), value);
    if (unchanged.contains(column)) SetValue(unchanged.at(column), *value.mutable_unchanged());
  }
}

v1::Operation OperationOf(Edit::Kind kind, bool snapshot) {
  if (kind == Edit::Kind::kInsert) return v1::OPERATION_INSERT;
  if (kind == Edit::Kind::kDelete) return v1::OPERATION_DELETE;
  return snapshot ? v1::OPERATION_UPSERT : v1::OPERATION_UPDATE;
}

}  // namespace

EditBatch Workload::Next(int max_rows, const Model& model) {
  EditBatch batch{.snapshot = dice_.Percent(12), .typed = dice_.Percent(60)};
  const int rows = 1 + dice_.Below(dice_.Percent(25) ? 3 : max_rows);
  for (int row = 0; row < rows; ++row) {
    batch.edits.push_back(batch.snapshot ? SnapshotEdit(model) : ChangeEdit(batch.typed));
  }
  return batch;
}

std::string Workload::NextKey() {
  if (dice_.Below(spread_) == 0) return "key" + std::to_string(dice_.Below(keys_));
  if (dice_.Percent(45)) return "hot" + std::to_string(dice_.Below(kHotKeys));
  return "key" + std::to_string((serial_ / spread_ + dice_.Below(kWindowKeys)) % keys_);
}

Edit Workload::WholeEdit(Edit::Kind kind) {
  Edit edit{kind, NextKey()};
  edit.fields["id"] = edit.id;
  // The serial number tells which change a stored value came from. The zeros bring earlier
  // bodies back, and CouchDB derives a revision from the body.
  ++serial_;
  const int64_t value = dice_.Percent(10) ? 0 : serial_;
  for (const char* column : kValueColumns) {
    edit.fields[column] = dice_.Percent(3) ? Json() : Json(value);
  }
  return edit;
}

Edit Workload::ChangeEdit(bool typed) {
  using enum Edit::Kind;
  constexpr std::array kMix = {kInsert, kInsert, kReplace, kReplace, kPatch,
                               kPatch,  kPatch,  kMove,    kDelete,  kDelete};
  Edit edit = WholeEdit(kMix.at(dice_.Below(kMix.size())));
  if (edit.kind == kDelete) edit.fields = {{"id", edit.id}};
  if (edit.kind == kMove) edit.old_id = NextKey();
  if (edit.kind == kReplace && dice_.Percent(2)) edit.fields["id"] = edit.id = "_reserved";

  const bool moves = edit.kind == kMove && edit.old_id != edit.id;
  if (edit.kind != kPatch && !(moves && typed && dice_.Percent(30))) return edit;
  // One or two columns are left out. A move needs their values, and a document cannot carry them.
  const int first = dice_.Below(kValueColumns.size());
  for (int i = dice_.Below(2); i >= 0; --i) {
    const char* const column = kValueColumns.at((first + i) % kValueColumns.size());
    if (moves || (typed && dice_.Percent(50))) edit.unchanged[column] = -serial_;
    edit.fields.erase(column);
  }
  return edit;
}

Edit Workload::SnapshotEdit(const Model& model) {
  Edit edit = WholeEdit(dice_.Percent(10) ? Edit::Kind::kInsert : Edit::Kind::kReplace);
  const auto stored = model.documents().find(edit.id);
  if (stored != model.documents().end() && stored->second.size() == edit.fields.size() &&
      dice_.Percent(60)) {
    edit.fields = stored->second;
  }
  return edit;
}

v1::WriteBatchRequest ToRequest(const EditBatch& batch) {
  v1::WriteBatchRequest request;
  request.set_snapshot(batch.snapshot);
  request.set_continue_on_refusal(true);
  for (const Edit& edit : batch.edits) {
    v1::Change& change = *request.add_changes();
    change.set_operation(OperationOf(edit.kind, batch.snapshot));
    if (batch.typed) {
      SetRow(edit.fields, edit.unchanged, *change.mutable_row());
    } else {
      change.set_document(edit.fields.dump());
      change.set_partial(edit.kind == Edit::Kind::kPatch);
    }
    if (edit.kind != Edit::Kind::kMove) continue;
    const Json before = {{"id", edit.old_id}};
    if (batch.typed) {
      SetRow(before, Json::object(), *change.mutable_old_row());
    } else {
      change.set_old_document(before.dump());
    }
  }
  return request;
}

}  // namespace couchdb_agent::test
