#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "client/formats/sorter.h"

namespace couchsync::cli {

// Counts the rows of a snapshot whose key an earlier row has, which usually means a wrong --key.
// For one thread.
class Repeats {
 public:
  // Keys that do not come `sorted` are kept, on disk if need be, until Report.
  explicit Repeats(bool sorted);

  absl::Status Add(std::string_view key, int64_t line);

  // Returns the count, and warns of it with an example. Can be called once.
  absl::StatusOr<int64_t> Report();

 private:
  void AddInOrder(std::string_view key, int64_t line);

  std::optional<formats::Sorter> unsorted_;
  std::string last_key_;
  int64_t last_line_ = 0;
  int64_t count_ = 0;
  std::string example_;
};

}  // namespace couchsync::cli
