#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "client/cli/row_reader.h"
#include "client/formats/sorter.h"

namespace couchsync::cli {

// Holds a whole input, on disk where it does not fit in memory, and gives it back: the unreadable
// rows first, then the rows that were added as sortable by key, then the rest as they came. Rows
// with one key keep their order. For one thread.
class RowSpool {
 public:
  explicit RowSpool(bool keep_originals);

  // Once a row is not `sortable`, no later one is: it may depend on any row before it.
  absl::Status Add(const formats::Record& record, bool sortable);

  // Can be called once. A row that was not sorted comes back with no key.
  absl::Status ForEach(const RecordVisitor& visit);

  int64_t size() const { return size_; }

 private:
  const bool keep_originals_;
  formats::Sorter sorter_;
  std::vector<std::shared_ptr<const formats::Table>> tables_;
  std::unordered_map<const formats::Table*, size_t> table_numbers_;
  std::string payload_;
  bool sorting_ = true;
  int64_t size_ = 0;
};

}  // namespace couchsync::cli
