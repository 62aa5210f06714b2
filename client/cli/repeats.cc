#include "client/cli/repeats.h"

#include <cstring>

#include "client/cli/console.h"
#include "client/cli/row_reader.h"
#include "client/cli/text.h"
#include "fmt/format.h"
#include "proto/support/status_macros.h"

namespace couchsync::cli {

Repeats::Repeats(bool sorted) {
  if (!sorted) unsorted_.emplace(size_t{16} << 20);
}

absl::Status Repeats::Add(std::string_view key, int64_t line) {
  if (key.empty()) return absl::OkStatus();
  if (unsorted_) return unsorted_->Add(key, {reinterpret_cast<const char*>(&line), sizeof line});
  AddInOrder(key, line);
  return absl::OkStatus();
}

void Repeats::AddInOrder(std::string_view key, int64_t line) {
  if (key != last_key_) {
    last_key_ = key;
    last_line_ = line;
  } else if (++count_ == 1) {
    example_ = fmt::format("{} on lines {} and {}", Quoted(ShownKey(last_key_)), last_line_, line);
  }
}

absl::StatusOr<int64_t> Repeats::Report() {
  formats::Sorter::Entry entry;
  while (unsorted_) {
    ASSIGN_OR_RETURN(const bool found, unsorted_->Next(entry));
    if (!found) break;
    int64_t line = 0;
    std::memcpy(&line, entry.payload.data(), sizeof line);
    AddInOrder(entry.key, line);
  }
  if (count_ > 0) {
    Note(
        fmt::format("Warning: {} repeated an earlier row's key, such as {}. Rows with one key are "
                    "one document: check that --key names every key column.",
                    Counted(count_, "row"), example_));
  }
  return count_;
}

}  // namespace couchsync::cli
