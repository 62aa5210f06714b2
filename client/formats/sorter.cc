#include "client/formats/sorter.h"

#include <endian.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <tuple>
#include <vector>

#include "client/formats/descriptor.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {
namespace {

// An entry is stored as this, then its key, then its payload.
struct EntrySizes {
  uint32_t key;
  uint32_t payload;
  size_t total() const { return sizeof(EntrySizes) + key + payload; }
};

EntrySizes SizesAt(const char* stored) {
  EntrySizes sizes{};
  std::memcpy(&sizes, stored, sizeof sizes);
  return sizes;
}

Sorter::Entry EntryAt(const char* stored) {
  const EntrySizes sizes = SizesAt(stored);
  const char* key = stored + sizeof sizes;
  return {{key, sizes.key}, {key + sizes.key, sizes.payload}};
}

// The file that holds every sorted run, one after the other.
class SpillFile {
 public:
  uint64_t size() const { return size_; }

  absl::Status Append(std::string_view bytes) {
    if (!file_.valid()) RETURN_IF_ERROR(Create());
    while (!bytes.empty()) {
      const ssize_t count = write(file_.get(), bytes.data(), bytes.size());
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) return Failure(errno);
      bytes.remove_prefix(count);
      size_ += count;
    }
    return absl::OkStatus();
  }

  absl::Status Read(uint64_t offset, char* out, size_t bytes) const {
    const ssize_t count = pread(file_.get(), out, bytes, static_cast<off_t>(offset));
    if (count < 0) return Failure(errno);
    return static_cast<size_t>(count) == bytes ? absl::OkStatus() : Failure(EIO);
  }

 private:
  absl::Status Create() {
    // Unlike /tmp, /var/tmp is seldom kept in memory; a container may lack it, though.
    const char* chosen = std::getenv("TMPDIR");
    folder_ = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
    if (chosen != nullptr && *chosen != '\0') folder_ = chosen;
    std::string path = folder_ + "/couchsync-XXXXXX";
    file_ = Descriptor(mkostemp(path.data(), O_CLOEXEC));
    return file_.valid() && unlink(path.c_str()) == 0 ? absl::OkStatus() : Failure(errno);
  }

  absl::Status Failure(int error) const {
    return absl::ResourceExhaustedError(
        fmt::format("cannot use a temporary file in {}: {}. Set TMPDIR to a folder with room",
                    folder_, std::strerror(error)));
  }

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
  absl::StatusOr<bool> Advance(const SpillFile& file, size_t buffer_bytes) {
    position_ += std::exchange(entry_bytes_, 0);
    if (position_ == buffer_.size() && next_ == end_) return false;
    RETURN_IF_ERROR(Hold(sizeof(EntrySizes), file, buffer_bytes));
    entry_bytes_ = SizesAt(buffer_.data() + position_).total();
    RETURN_IF_ERROR(Hold(entry_bytes_, file, buffer_bytes));
    return true;
  }

 private:
  absl::Status Hold(size_t bytes, const SpillFile& file, size_t buffer_bytes) {
    const size_t held = buffer_.size() - position_;
    if (held >= bytes) return absl::OkStatus();
    const size_t more = std::min<uint64_t>(std::max(bytes, buffer_bytes) - held, end_ - next_);
    buffer_.erase(0, std::exchange(position_, 0));
    buffer_.resize(held + more);
    // One huge entry must not leave every run with a huge buffer.
    if (buffer_.capacity() > 2 * buffer_.size()) buffer_.shrink_to_fit();
    return file.Read(std::exchange(next_, next_ + more), buffer_.data() + held, more);
  }

  uint64_t next_;
  uint64_t end_;
  std::string buffer_;
  size_t position_ = 0;
  size_t entry_bytes_ = 0;
};

}  // namespace

class Sorter::Impl {
 public:
  explicit Impl(size_t memory_bytes) : memory_bytes_(memory_bytes) {}

  absl::Status Add(std::string_view key, std::string_view payload) {
    if (reading_) return absl::FailedPreconditionError("the sorter is already being read");
    const EntrySizes sizes{static_cast<uint32_t>(key.size()),
                           static_cast<uint32_t>(payload.size())};
    if (stored_.size() + sizes.total() + (slots_.size() + 1) * sizeof(Slot) > memory_bytes_) {
      RETURN_IF_ERROR(Spill());
    }
    // Pages count only once they are written, whereas growing would copy them.
    if (slots_.empty()) stored_.reserve(memory_bytes_);
    slots_.push_back({.offset = stored_.size()});
    stored_.append(reinterpret_cast<const char*>(&sizes), sizeof sizes).append(key).append(payload);
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Next(Entry& entry) {
    if (!std::exchange(reading_, true)) RETURN_IF_ERROR(StartReading());
    if (!runs_.empty()) return NextMerged(entry);
    if (next_slot_ == slots_.size()) return false;
    entry = EntryAt(Visit(next_slot_++));
    return true;
  }

 private:
  struct Slot {
    // Eight bytes of the key, which settle most comparisons without a visit to the entry.
    uint64_t prefix;
    size_t offset;
  };

  std::string_view Key(const Slot& slot) const { return EntryAt(&stored_[slot.offset]).key; }

  // The entry at a sorted position. Entries lie scattered, so later ones are fetched ahead.
  const char* Visit(size_t position) const {
    __builtin_prefetch(&stored_[slots_[std::min(position + 8, slots_.size() - 1)].offset]);
    return &stored_[slots_[position].offset];
  }

  void Sort() {
    if (slots_.empty()) return;
    std::string_view shared = Key(slots_.front());
    for (const Slot& slot : slots_) {
      shared = {shared.begin(), std::ranges::mismatch(shared, Key(slot)).in1};
    }
    for (Slot& slot : slots_) {
      uint64_t bytes = 0;
      Key(slot).copy(reinterpret_cast<char*>(&bytes), sizeof bytes, shared.size());
      slot.prefix = be64toh(bytes);
    }
    std::sort(slots_.begin(), slots_.end(), [this](const Slot& a, const Slot& b) {
      if (a.prefix != b.prefix) return a.prefix < b.prefix;
      return std::pair(Key(a), a.offset) < std::pair(Key(b), b.offset);
    });
  }

  absl::Status Spill() {
    if (slots_.empty()) return absl::OkStatus();
    Sort();
    const uint64_t begin = file_.size();
    std::string block;
    for (size_t i = 0; i < slots_.size(); ++i) {
      const char* stored = Visit(i);
      block.append(stored, SizesAt(stored).total());
      if (block.size() < kBlockBytes && i + 1 < slots_.size()) continue;
      RETURN_IF_ERROR(file_.Append(block));
      block.clear();
    }
    runs_.emplace_back(begin, file_.size());
    slots_.clear();
    stored_.clear();
    return absl::OkStatus();
  }

  absl::Status StartReading() {
    if (runs_.empty()) {
      Sort();
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(Spill());
    stored_.shrink_to_fit();
    slots_.shrink_to_fit();
    for (SpilledRun& run : runs_) RETURN_IF_ERROR(Offer(run));
    return absl::OkStatus();
  }

  // The order of the heap. Among equal keys the earlier run goes first.
  static bool Later(const SpilledRun* a, const SpilledRun* b) {
    return std::pair(a->entry().key, a) > std::pair(b->entry().key, b);
  }

  absl::Status Offer(SpilledRun& run) {
    const size_t buffer_bytes = std::min(memory_bytes_ / runs_.size(), kBlockBytes);
    ASSIGN_OR_RETURN(const bool more, run.Advance(file_, buffer_bytes));
    if (more) {
      heap_.push_back(&run);
      std::ranges::push_heap(heap_, Later);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<bool> NextMerged(Entry& entry) {
    if (current_ != nullptr) RETURN_IF_ERROR(Offer(*std::exchange(current_, nullptr)));
    if (heap_.empty()) return false;
    std::ranges::pop_heap(heap_, Later);
    current_ = heap_.back();
    heap_.pop_back();
    entry = current_->entry();
    return true;
  }

  static constexpr size_t kBlockBytes = 256 << 10;

  const size_t memory_bytes_;
  bool reading_ = false;
  std::string stored_;
  std::vector<Slot> slots_;
  size_t next_slot_ = 0;

  SpillFile file_;
  std::vector<SpilledRun> runs_;
  std::vector<SpilledRun*> heap_;
  SpilledRun* current_ = nullptr;
};

Sorter::Sorter(size_t memory_bytes) : impl_(std::make_unique<Impl>(memory_bytes)) {}
Sorter::~Sorter() = default;

absl::Status Sorter::Add(std::string_view key, std::string_view payload) {
  return impl_->Add(key, payload);
}

absl::StatusOr<bool> Sorter::Next(Entry& entry) { return impl_->Next(entry); }

}  // namespace couchsync::formats
