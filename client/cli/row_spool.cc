#include "client/cli/row_spool.h"

#include <cstring>

#include "proto/support/status_macros.h"

namespace couchsync::cli {
namespace {

constexpr size_t kSpoolMemoryBytes = size_t{96} << 20;

// Sorts after every key, as no UTF-8 text holds this byte.
constexpr std::string_view kAfterEveryKey = "\xFF";

// Starts a payload. The original follows, and then the change, or the refusal.
struct SpooledHead {
  int64_t line;
  uint32_t original_size;
  uint32_t table : 30;
  uint32_t kind : 2;
};

}  // namespace

RowSpool::RowSpool(bool keep_originals)
    : keep_originals_(keep_originals), sorter_(kSpoolMemoryBytes) {}

absl::Status RowSpool::Add(const formats::Record& record, bool sortable) {
  const size_t table = table_numbers_.try_emplace(record.table.get(), tables_.size()).first->second;
  if (table == tables_.size()) tables_.push_back(record.table);

  const std::string_view original = keep_originals_ ? record.original : std::string_view();
  const SpooledHead head{record.line, static_cast<uint32_t>(original.size()),
                         static_cast<uint32_t>(table), static_cast<uint32_t>(record.kind)};
  payload_.assign(reinterpret_cast<const char*>(&head), sizeof head).append(original);
  ++size_;

  if (record.kind == formats::Record::Kind::kRefused) {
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
  while (true) {
    ASSIGN_OR_RETURN(const bool found, sorter_.Next(entry));
    if (!found) return absl::OkStatus();
    SpooledHead head;
    std::memcpy(&head, entry.payload.data(), sizeof head);
    record.kind = static_cast<formats::Record::Kind>(head.kind);
    record.line = head.line;
    if (record.table != tables_[head.table]) record.table = tables_[head.table];
    record.original = entry.payload.substr(sizeof head, head.original_size);

    const std::string_view rest = entry.payload.substr(sizeof head + head.original_size);
    if (record.kind == formats::Record::Kind::kRefused) {
      const size_t reason = rest.find('\0') + 1;
      const size_t remedy = rest.rfind('\0') + 1;
      record.key = rest.substr(0, reason - 1);
      record.reason = rest.substr(reason, remedy - reason - 1);
      record.remedy = rest.substr(remedy);
    } else if (record.change.ParseFromArray(rest.data(), static_cast<int>(rest.size()))) {
      record.key = entry.key == kAfterEveryKey ? std::string_view() : entry.key;
    } else {
      return absl::DataLossError("A row could not be read back from the temporary file.");
    }
    RETURN_IF_ERROR(visit(record));
  }
}

}  // namespace couchsync::cli
