#pragma once

// The sorter's entries as it stores them, in memory and on disk.

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/formats/descriptor.h"
#include "client/formats/sorter.h"

namespace couchsync::formats {

// An entry is stored as this, then its key, then its payload.
struct EntrySizes {
  uint32_t key;
  uint32_t payload;
  size_t total() const { return sizeof(EntrySizes) + key + payload; }
};

inline EntrySizes SizesAt(const char* stored) {
  EntrySizes sizes{};
  std::memcpy(&sizes, stored, sizeof sizes);
  return sizes;
}

inline Sorter::Entry EntryAt(const char* stored) {
  const EntrySizes sizes = SizesAt(stored);
  const char* key = stored + sizeof sizes;
  return {{key, sizes.key}, {key + sizes.key, sizes.payload}};
}

// The unlinked file that holds every sorted run, one after the other.
class SpillFile {
 public:
  uint64_t size() const { return size_; }
  absl::Status Append(std::string_view bytes);
  absl::Status Read(uint64_t offset, char* out, size_t bytes) const;

 private:
  absl::Status Create();
  absl::Status Failure(int error) const;

  std::string folder_;
  Descriptor file_;
  uint64_t size_ = 0;
};

// Reads one sorted run back.
class SpilledRun {
 public:
  SpilledRun(uint64_t begin, uint64_t end) : next_(begin), end_(end) {}

  Sorter::Entry entry() const { return EntryAt(buffer_.data() + position_); }

  // Moves to the next entry, or returns false after the last.
  absl::StatusOr<bool> Advance(const SpillFile& file, size_t buffer_bytes);

 private:
  absl::Status Hold(size_t bytes, const SpillFile& file, size_t buffer_bytes);

  uint64_t next_;
  uint64_t end_;
  std::string buffer_;
  size_t position_ = 0;
  size_t entry_bytes_ = 0;
};

}  // namespace couchsync::formats
