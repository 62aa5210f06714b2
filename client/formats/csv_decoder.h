#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/csv_parser.h"
#include "client/formats/layout.h"
#include "client/formats/options.h"
#include "client/formats/record.h"
#include "client/formats/values.h"

namespace couchsync::formats {

Dialect HeaderDialect(char delimiter, const Options& options);

// The cells of a header without the spaces around them.
std::vector<std::string_view> HeaderNames(std::span<const std::string_view> cells);

// Makes records of the rows below one header.
class CsvDecoder {
 public:
  // `header` is the text of that row. A failure is a row's.
  static absl::StatusOr<std::unique_ptr<CsvDecoder>> Create(std::string_view header, char delimiter,
                                                            const Options& options);

  CsvDecoder(Dialect dialect, std::string_view header, std::span<const std::string_view> names,
             Layout layout, const Options& options);

  const Dialect& dialect() const { return dialect_; }

  // Whether a row goes on past the header, but only with empty cells.
  bool HasEmptyExcess(std::span<const std::string_view> cells) const;

  // Whether a quoted cell that spans lines could as well be rows that hold quotes as plain text.
  bool MayBeSeveralRows(std::string_view text) const;

  // Lets rows have this many cells, as if the header ended in empty ones.
  void Widen(size_t width);

  // Fills `record`, which has been reset, or returns false for a row that holds no data.
  bool Decode(std::string_view text, std::span<const std::string_view> cells, Record& record);

  // The same for text that must be exactly one row, and is split here.
  bool DecodeAlone(std::string_view text, Record& record);

 private:
  bool MayBeUnquoted() const;
  bool HoldsData(std::span<const std::string_view> cells) const;
  absl::Status CheckWidth(std::span<const std::string_view> cells) const;
  absl::Status CheckNotFooter(std::span<const std::string_view> cells, bool set_apart) const;
  absl::Status MakeRow(std::span<const std::string_view> cells, Record& record);
  void KeepOriginal(std::string_view text, Record& record) const;

  const Options& options_;
  const Dialect dialect_;
  const Spelling spelling_;
  const std::string header_;
  std::string original_prefix_;
  const std::vector<std::string> names_;
  const Layout layout_;
  // Up to the last column that has a name.
  size_t named_width_;
  size_t width_;
  bool has_rows_ = false;
  bool skipped_last_ = false;
};

}  // namespace couchsync::formats
