#include "client/formats/csv_parser.h"

#include <algorithm>
#include <utility>

#include "proto/support/limits.h"

namespace couchsync::formats {
namespace {

// Without strictness, a quote that was left open would silently join two rows.
constexpr unsigned char kCsvOptions = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL;

// Spreadsheets pad rows up to their 16,384 columns. Cells past this are not kept.
constexpr size_t kMaxCells = 8 * couchdb_agent::kMaxColumns;

size_t FindLineBreak(std::string_view text) {
  return std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin();
}

}  // namespace

size_t LineLength(std::string_view text, bool at_end) {
  const size_t end = FindLineBreak(text);
  if (end == text.size() || text.substr(end) == "\r") return at_end ? text.size() : 0;
  return end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
}

CsvParser::CsvParser(Dialect dialect) {
  csv_init(&parser_, kCsvOptions);
  csv_set_delim(&parser_, dialect.delimiter);
  // UTF-8 never holds this byte.
  if (!dialect.quoted) csv_set_quote(&parser_, 0xff);
  if (!dialect.padded) csv_set_space_func(&parser_, [](unsigned char) { return 0; });
  // The buffer grows in steps of this size, so the default would make a large cell slow.
  csv_set_blk_size(&parser_, 64 << 10);
}

CsvParser::~CsvParser() { csv_free(&parser_); }

void CsvParser::OnCell(void* data, size_t size, void* self) {
  CsvParser& parser = *static_cast<CsvParser*>(self);
  if (parser.ends_.size() == kMaxCells) return;
  parser.content_.append(static_cast<const char*>(data), size);
  parser.ends_.push_back(parser.content_.size());
}

void CsvParser::OnRowEnd(int /*terminator*/, void* self) {
  static_cast<CsvParser*>(self)->row_ended_ = true;
}

void CsvParser::Restart() {
  csv_set_opts(&parser_, 0);
  csv_fini(&parser_, nullptr, nullptr, nullptr);
  csv_set_opts(&parser_, kCsvOptions);
  row_ended_ = false;
  length_ = 0;
  lines_ = 0;
  content_.clear();
  ends_.clear();
  cells_.clear();
}

CsvParser::Result CsvParser::Parse(std::string_view text, bool at_end) {
  if (!std::exchange(in_row_, false)) Restart();
  // Text goes in a line at a time, since libcsv does not say where a row ended.
  while (!row_ended_) {
    const std::string_view rest = text.substr(length_);
    size_t size = LineLength(rest, at_end);
    const bool whole_line = size > 0;
    if (!whole_line) size = rest.size() - (rest.ends_with('\r') ? 1 : 0);
    if (!Feed(rest.substr(0, size))) return Result::kStrayQuote;
    if (whole_line) {
      ++lines_;
    } else if (!at_end) {
      in_row_ = true;
      return Result::kNeedMore;
    } else if (csv_fini(&parser_, OnCell, OnRowEnd, this) != 0) {
      return Result::kUnclosedQuote;
    } else {
      break;
    }
  }
  return Finish();
}

bool CsvParser::Feed(std::string_view text) {
  while (true) {
    const size_t taken = csv_parse(&parser_, text.data(), text.size(), OnCell, OnRowEnd, this);
    length_ += taken;
    if (taken == text.size()) return true;
    if (parser_.quoted != 0 || csv_error(&parser_) != CSV_EPARSE) return false;
    // A quote inside an unquoted cell, as in 5" disk, is plain text to every spreadsheet.
    csv_set_opts(&parser_, 0);
    length_ += csv_parse(&parser_, &text[taken], 1, OnCell, OnRowEnd, this);
    csv_set_opts(&parser_, kCsvOptions);
    text.remove_prefix(taken + 1);
  }
}

CsvParser::Result CsvParser::Finish() {
  size_t begin = 0;
  for (const size_t end : ends_) {
    cells_.emplace_back(content_.data() + begin, end - begin);
    begin = end;
  }
  return Result::kRow;
}

size_t CsvParser::Forget() {
  content_.clear();
  ends_.clear();
  // libcsv has no call for this. It still takes trailing spaces and a closing quote off the end.
  parser_.spaces = std::min<size_t>(parser_.spaces, 1);
  parser_.entry_pos = std::min<size_t>(parser_.entry_pos, 2);
  return std::exchange(length_, 0);
}

}  // namespace couchsync::formats
