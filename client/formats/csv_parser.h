#pragma once

#include <csv.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace couchsync::formats {

struct Dialect {
  char delimiter = ',';
  // Spaces around a cell are padding, not data.
  bool padded = false;
  bool quoted = true;
};

// The length of the first line of `text` with its break, which is LF, CRLF or CR. It is zero if
// only more text can tell.
size_t LineLength(std::string_view text, bool at_end);

// Splits one row at a time into cells, with libcsv.
class CsvParser {
 public:
  enum class Result {
    kRow,
    kNeedMore,
    // Something other than a delimiter follows a closing quote.
    kStrayQuote,
    kUnclosedQuote,
  };

  explicit CsvParser(Dialect dialect);
  CsvParser(const CsvParser&) = delete;
  CsvParser& operator=(const CsvParser&) = delete;
  ~CsvParser();

  // Reads the row with which `text` starts. After kNeedMore, call again with more of the same text.
  Result Parse(std::string_view text, bool at_end);

  // Lets go of the cells and the text so far, to get past a row that is too large to hold. The
  // next call's text starts after the bytes that this returns.
  size_t Forget();

  // Of the last row: its cells, its bytes with the line break, and how many lines it spans.
  std::span<const std::string_view> cells() const { return cells_; }
  size_t length() const { return length_; }
  int64_t lines() const { return lines_; }

 private:
  static void OnCell(void* data, size_t size, void* self);
  static void OnRowEnd(int terminator, void* self);

  void Restart();
  bool Feed(std::string_view text);
  Result Finish();

  csv_parser parser_{};
  bool in_row_ = false;
  bool row_ended_ = false;
  size_t length_ = 0;
  int64_t lines_ = 0;
  std::string content_;
  std::vector<size_t> ends_;
  std::vector<std::string_view> cells_;
};

}  // namespace couchsync::formats
