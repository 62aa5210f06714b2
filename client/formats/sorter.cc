#include "client/formats/sorter.h"

#include <endian.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "client/formats/spill_file.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {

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
