#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "client/formats/csv_decoder.h"
#include "client/formats/csv_header.h"
#include "client/formats/csv_parser.h"
#include "client/formats/reader.h"

namespace couchsync::formats {

// Reads CSV and TSV. A row with a wrong quote costs its first line only.
class CsvReader : public Reader {
 public:
  explicit CsvReader(const Options& options) : header_finder_(options) {}

  absl::StatusOr<bool> Next(Input& input, Record& record) override;
  int64_t line() const override { return line_; }

 private:
  bool SettleWidth(const Input& input);
  absl::StatusOr<std::optional<std::string_view>> TakeRow(Input& input);
  absl::Status CheckRecoverable();

  HeaderFinder header_finder_;
  std::unique_ptr<CsvDecoder> decoder_;
  std::unique_ptr<CsvParser> parser_;
  int64_t line_ = 1;
  bool width_settled_ = false;
  bool too_large_ = false;
  // The row has a wrong quote, and its first line is still to be taken.
  bool recovering_ = false;
  uint64_t consumed_bytes_ = 0;
  uint64_t reread_bytes_ = 0;
};

}  // namespace couchsync::formats
