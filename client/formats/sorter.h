#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"

namespace couchsync::formats {

// Sorts entries by the bytes of their keys; equal keys keep the order in which they were added.
// What exceeds the memory budget goes to an unlinked file in $TMPDIR, or else /var/tmp. For one
// thread at a time.
class Sorter {
 public:
  struct Entry {
    std::string_view key;
    std::string_view payload;
  };

  explicit Sorter(size_t memory_bytes = size_t{128} << 20);
  ~Sorter();

  // Copies an entry in. Not allowed after the first Next.
  absl::Status Add(std::string_view key, std::string_view payload = {});

  // Gives the next entry, valid until the next call, or false after the last.
  absl::StatusOr<bool> Next(Entry& entry);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace couchsync::formats
