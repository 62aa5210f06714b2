#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "client/cli/row_reader.h"
#include "client/formats/sorter.h"

namespace couchsync::cli {

// Holds a whole input, on disk where it does not fit in memory, and gives it back: the unreadable
// and skipped rows first, then the rows that were added as sortable by key, then the rest as they
// came. Rows with one key keep their order. For one thread.
class RowSpool {
 public:
  explicit RowSpool(bool keep_originals);

  // Once a row is not `sortable`, no later one is: it may depend on any row before it.
  absl::Status Add(const formats::Record& record, bool sortable);

  // Can be called once. A row that was not sorted comes back with no key.
  absl::Status ForEach(const RecordVisitor& visit);

  int64_t size() const { return size_; }

 private:
  // Makes `table` the current one, and gives it a number if there is room to keep it.
  void SwitchTable(const std::shared_ptr<const formats::Table>& table);

  const bool keep_originals_;
  formats::Sorter sorter_;
  // JSON rows with optional fields can each have a table of their own. Only the first tables are
  // kept here, encoded; a row of any other takes its table along.
  std::unordered_map<std::string, uint32_t> table_numbers_;
  std::vector<std::string_view> tables_;  // The keys of the above, by number.
  size_t table_bytes_ = 0;
  std::shared_ptr<const formats::Table> table_;
  uint32_t table_number_ = 0;
  std::string unkept_table_;  // Empty if `table_` has a number.
  std::string payload_;
  bool sorting_ = true;
  int64_t size_ = 0;
};

}  // namespace couchsync::cli
