#include "client/cli/row_spool.h"

#include <cstring>

#include "proto/support/status_macros.h"

namespace couchsync::cli {
namespace {

constexpr size_t kSpoolMemoryBytes = size_t{96} << 20;

// Sorts after every key, as no UTF-8 text holds this byte.
constexpr std::string_view kAfterEveryKey = "\xFF";

constexpr size_t kMostTableBytes = size_t{1} << 20;

// Starts a payload. The original follows, then the table if it has no number, and then the change,
// or the refusal.
struct SpooledHead {
  int64_t line;
  uint32_t original_size;
  uint32_t table : 29;  // Its number or, if it follows, its size.
  uint32_t table_follows : 1;
  uint32_t kind : 2;
};

absl::Status DamagedSpool() {
  return absl::DataLossError("A row could not be read back from the temporary file.");
}

std::string EncodeTable(const formats::Table& table) {
  v1::Entity fields;
  fields.set_name(table.name);
  *fields.mutable_columns() = table.columns;
  fields.mutable_keys()->Add(table.keys.begin(), table.keys.end());
  return static_cast<char>(table.is_change_stream) + fields.SerializeAsString();
}

// Gives consecutive rows of equal tables the same pointer, which lets them share a batch.
class TableDecoder {
 public:
  absl::Status Decode(std::string_view encoded, formats::Record& record) {
    if (encoded != encoded_) {
      v1::Entity fields;
      if (!fields.ParseFromString(std::string(encoded.substr(1)))) return DamagedSpool();
      table_ = std::make_shared<const formats::Table>(
          formats::Table{.name = fields.name(),
                         .columns = std::move(*fields.mutable_columns()),
                         .keys = {fields.keys().begin(), fields.keys().end()},
                         .is_change_stream = encoded.front() != 0});
      encoded_ = encoded;
    }
    if (record.table != table_) record.table = table_;
    return absl::OkStatus();
  }

 private:
  std::string encoded_;
  std::shared_ptr<const formats::Table> table_;
};

}  // namespace

RowSpool::RowSpool(bool keep_originals)
    : keep_originals_(keep_originals), sorter_(kSpoolMemoryBytes) {}

void RowSpool::SwitchTable(const std::shared_ptr<const formats::Table>& table) {
  table_ = table;
  unkept_table_ = EncodeTable(*table);
  auto known = table_numbers_.find(unkept_table_);
  if (known == table_numbers_.end()) {
    if (table_bytes_ >= kMostTableBytes) return;
    table_bytes_ += unkept_table_.size();
    known = table_numbers_.emplace(unkept_table_, tables_.size()).first;
    tables_.push_back(known->first);
  }
  table_number_ = known->second;
  unkept_table_.clear();
}

absl::Status RowSpool::Add(const formats::Record& record, bool sortable) {
  if (record.has_table() && record.table != table_) SwitchTable(record.table);
  const std::string_view table = record.has_table() ? unkept_table_ : std::string_view();
  const std::string_view original = keep_originals_ ? record.original : std::string_view();
  const SpooledHead head{
      .line = record.line,
      .original_size = static_cast<uint32_t>(original.size()),
      .table = table.empty() ? table_number_ : static_cast<uint32_t>(table.size()),
      .table_follows = !table.empty(),
      .kind = static_cast<uint32_t>(record.kind)};
  payload_.assign(reinterpret_cast<const char*>(&head), sizeof head).append(original).append(table);
  ++size_;

  if (!record.has_table()) {
    payload_.append(ShownKey(record.key)).append(1, '\0').append(record.reason);
    payload_.append(1, '\0').append(record.remedy);
    return sorter_.Add({}, payload_);
  }
  record.change.AppendToString(&payload_);
  sorting_ = sorting_ && sortable;
  return sorter_.Add(sorting_ ? record.key : kAfterEveryKey, payload_);
}

absl::Status RowSpool::ForEach(const RecordVisitor& visit) {
  formats::Record record;
  formats::Sorter::Entry entry;
  TableDecoder tables;
  while (true) {
    ASSIGN_OR_RETURN(const bool found, sorter_.Next(entry));
    if (!found) return absl::OkStatus();
    SpooledHead head;
    std::memcpy(&head, entry.payload.data(), sizeof head);
    record.kind = static_cast<formats::Record::Kind>(head.kind);
    record.line = head.line;
    record.original = entry.payload.substr(sizeof head, head.original_size);

    std::string_view rest = entry.payload.substr(sizeof head + head.original_size);
    if (!record.has_table()) {
      record.table = nullptr;
      const size_t reason = rest.find('\0') + 1;
      const size_t remedy = rest.rfind('\0') + 1;
      record.key = rest.substr(0, reason - 1);
      record.reason = rest.substr(reason, remedy - reason - 1);
      record.remedy = rest.substr(remedy);
    } else {
      RETURN_IF_ERROR(tables.Decode(
          head.table_follows ? rest.substr(0, head.table) : tables_[head.table], record));
      if (head.table_follows) rest.remove_prefix(head.table);
      if (!record.change.ParseFromArray(rest.data(), static_cast<int>(rest.size()))) {
        return DamagedSpool();
      }
      record.key = entry.key == kAfterEveryKey ? std::string_view() : entry.key;
    }
    RETURN_IF_ERROR(visit(record));
  }
}

}  // namespace couchsync::cli
