#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/input.h"
#include "client/formats/source.h"

namespace couchsync::cli {

using RecordVisitor = std::function<absl::Status(formats::Record&)>;

// The failure of a job that a signal stopped.
absl::Status InterruptedError();

// A record's key as messages show it.
std::string ShownKey(std::string key);

// An input whose first rows can be looked at before it is read. For one thread, Interrupt aside.
class RowReader {
 public:
  // Reads ahead to the first row that has a table, but does not wait for a pipe. `input` must
  // outlive the reader.
  static absl::StatusOr<std::unique_ptr<RowReader>> Open(const Input& input,
                                                         const std::stop_token& stop);

  // Null if no such row was there yet.
  const formats::Table* first_table() const { return first_table_.get(); }
  bool is_file() const { return source_->size().has_value(); }

  // Passes every record to `visit`, and calls `idle` whenever a pipe has run dry.
  absl::Status ForEach(const RecordVisitor& visit, const std::function<absl::Status()>& idle = {});

  // Makes ForEach return InterruptedError. Thread-safe.
  void Interrupt() { source_->Interrupt(); }

  // How many records a file will have had at its end, going by its part so far; 0 for a pipe.
  int64_t EstimateTotal() const;

 private:
  RowReader(const Input& input, std::unique_ptr<formats::Source> source);

  absl::StatusOr<formats::Step> Read(formats::Record& record);
  void AwaitInput();
  void NoteColumns(const formats::Record& record);

  const Input& input_;
  std::unique_ptr<formats::Source> source_;
  std::deque<formats::Record> ahead_;
  formats::Step step_ = formats::Step::kRecord;  // What the last read came to.
  std::shared_ptr<const formats::Table> first_table_;
  int64_t count_ = 0;
  bool has_skipped_ = false;
  // The columns of --type that no row has had, and the last table that was searched for them.
  std::vector<std::string_view> unseen_;
  std::shared_ptr<const formats::Table> searched_;
};

}  // namespace couchsync::cli
