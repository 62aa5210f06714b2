#include "client/formats/csv_decoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/formats/dead_letter.h"
#include "client/formats/refusal.h"
#include "client/formats/text.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {
namespace {

std::string_view WithoutLineBreak(std::string_view text) {
  ConsumeSuffix(text, "\n");
  ConsumeSuffix(text, "\r");
  return text;
}

bool IsBlank(std::string_view cell) { return Trim(cell).empty(); }

// A line that is drawn across a table.
bool IsRule(std::span<const std::string_view> cells) {
  const auto is_dashes = [](std::string_view cell) {
    return !IsBlank(cell) && Trim(cell).find_first_not_of("-=") == std::string_view::npos;
  };
  return cells.size() > 1 && std::ranges::all_of(cells, is_dashes) &&
         std::ranges::any_of(cells, [](std::string_view cell) { return Trim(cell).size() >= 3; });
}

// A spreadsheet's sum has its label first, and then only figures and gaps. Without a gap, only a
// capital tells it from data.
bool IsTotal(std::string_view label, std::span<const std::string_view> rest) {
  constexpr size_t kLongestLabel = 32;
  if (rest.empty() || label.size() > kLongestLabel) return false;
  label = Trim(label.substr(0, label.find_first_of(":(")));
  if (!IsOneOf(Fold(label), {"total", "totals", "grandtotal", "subtotal", "sum"})) return false;
  const auto has_letters = [](std::string_view cell) {
    return std::ranges::any_of(cell, absl::ascii_isalpha);
  };
  return std::ranges::none_of(rest, has_letters) &&
         (absl::ascii_isupper(label.front()) || std::ranges::any_of(rest, IsBlank));
}

// Several words, alone in their row.
bool IsRemark(std::string_view label, std::span<const std::string_view> rest) {
  return !rest.empty() && std::ranges::all_of(rest, IsBlank) &&
         Trim(label).find(' ') != std::string_view::npos;
}

// Whoever puts a space after every delimiter of the header does so in the rows too.
bool IsPadded(std::string_view header, char delimiter) {
  while (header.ends_with(delimiter)) header.remove_suffix(1);
  size_t position = header.find(delimiter);
  if (position == std::string_view::npos || delimiter == ' ') return false;
  for (; position != std::string_view::npos; position = header.find(delimiter, position + 1)) {
    if (header[position + 1] != ' ') return false;
  }
  return true;
}

absl::Status BadQuote(CsvParser::Result result) {
  return BadRow(result == CsvParser::Result::kUnclosedQuote
                    ? "a quoted cell is not closed"
                    : "a quoted cell goes on after its closing quote",
                "Put the whole cell in quotes, and double each quote inside it");
}

}  // namespace

Dialect HeaderDialect(char delimiter, const Options& options) {
  return {.delimiter = delimiter, .padded = true, .quoted = options.quoting != Quoting::kNone};
}

std::vector<std::string_view> HeaderNames(std::span<const std::string_view> cells) {
  std::vector<std::string_view> names(cells.size());
  std::ranges::transform(cells, names.begin(), Trim);
  return names;
}

absl::StatusOr<std::unique_ptr<CsvDecoder>> CsvDecoder::Create(std::string_view header,
                                                               char delimiter,
                                                               const Options& options) {
  header = WithoutLineBreak(header);
  if (!IsUtf8(header)) return NotUtf8();
  Dialect dialect = HeaderDialect(delimiter, options);
  CsvParser parser(dialect);
  if (const auto result = parser.Parse(header, true); result != CsvParser::Result::kRow) {
    return BadQuote(result);
  }
  const std::vector<std::string_view> names = HeaderNames(parser.cells());
  ASSIGN_OR_RETURN(Layout layout,
                   MakeLayout(names, {.keys = WantedKeys(options)}, Origin::kCsv, options));
  dialect.padded = IsPadded(header, delimiter);
  return std::make_unique<CsvDecoder>(dialect, header, names, std::move(layout), options);
}

CsvDecoder::CsvDecoder(Dialect dialect, std::string_view header,
                       std::span<const std::string_view> names, Layout layout,
                       const Options& options)
    : options_(options),
      dialect_(dialect),
      spelling_(SpellingOf(options, /*presume_point=*/dialect.delimiter == ',')),
      header_(header),
      original_prefix_(CsvOriginalPrefix(dialect.delimiter, header)),
      names_(names.begin(), names.end()),
      layout_(std::move(layout)),
      named_width_(names.size()),
      width_(names.size()) {
  while (named_width_ > 0 && !layout_.fields[named_width_ - 1].column &&
         names_[named_width_ - 1].empty()) {
    --named_width_;
  }
}

bool CsvDecoder::Decode(std::string_view text, std::span<const std::string_view> cells,
                        Record& record) {
  const bool set_apart = std::exchange(skipped_last_, !HoldsData(cells));
  if (skipped_last_) return false;
  KeepOriginal(text, record);
  absl::Status status = IsUtf8(text) ? CheckWidth(cells) : NotUtf8();
  if (status.ok()) status = CheckNotFooter(cells, set_apart);
  if (status.ok()) status = MakeRow(cells, record);
  has_rows_ = true;
  if (!status.ok()) Refuse(status, record);
  return true;
}

bool CsvDecoder::DecodeAlone(std::string_view text, Record& record) {
  CsvParser parser(dialect_);
  const CsvParser::Result result = parser.Parse(text, true);
  const bool is_row = result == CsvParser::Result::kRow;
  if (is_row && parser.length() == text.size()) return Decode(text, parser.cells(), record);
  if (!is_row && MayBeUnquoted() && LineLength(text, true) == text.size()) {
    CsvParser plain({.delimiter = '\t', .padded = dialect_.padded, .quoted = false});
    if (plain.Parse(text, true) == CsvParser::Result::kRow) {
      return Decode(text, plain.cells(), record);
    }
  }
  KeepOriginal(text, record);
  Refuse(is_row ? BadRow("the text holds more than one row") : BadQuote(result), record);
  return true;
}

// Databases write tab-separated values with no quoting at all.
bool CsvDecoder::MayBeUnquoted() const {
  return dialect_.delimiter == '\t' && options_.quoting == Quoting::kUnknown;
}

bool CsvDecoder::MayBeSeveralRows(std::string_view text) const {
  if (!MayBeUnquoted()) return false;
  text = WithoutLineBreak(text);
  const size_t first_break = text.find_first_of("\r\n");
  if (first_break == std::string_view::npos) return false;
  const auto is_whole = [&](std::string_view line) {
    return static_cast<size_t>(std::ranges::count(line, '\t')) + 1 >= named_width_;
  };
  return is_whole(text.substr(0, first_break)) && is_whole(text.substr(text.find_last_of("\r\n")));
}

void CsvDecoder::KeepOriginal(std::string_view text, Record& record) const {
  record.original.reserve(original_prefix_.size() + text.size());
  record.original.assign(original_prefix_).append(WithoutLineBreak(text));
}

bool CsvDecoder::HoldsData(std::span<const std::string_view> cells) const {
  if (std::ranges::all_of(cells, IsBlank) || IsRule(cells)) return false;
  // Files that were joined repeat their header. One column alone could be a value, though.
  return names_.size() < 2 ||
         !std::ranges::equal(cells, names_, [](std::string_view cell, std::string_view name) {
           ConsumePrefix(cell, kByteOrderMark);
           cell = Trim(cell);
           return absl::EqualsIgnoreCase({cell.data(), cell.size()}, {name.data(), name.size()});
         });
}

bool CsvDecoder::HasEmptyExcess(std::span<const std::string_view> cells) const {
  return cells.size() > names_.size() && std::ranges::all_of(cells.subspan(names_.size()), IsBlank);
}

void CsvDecoder::Widen(size_t width) {
  width_ = width;
  original_prefix_ = CsvOriginalPrefix(
      dialect_.delimiter, header_ + std::string(width - names_.size(), dialect_.delimiter));
}

absl::Status CsvDecoder::CheckWidth(std::span<const std::string_view> cells) const {
  if (cells.size() < named_width_) {
    return BadRow(
        fmt::format("the row has {} of the header's {} cells", cells.size(), named_width_),
        "Add the missing cells, even if they are empty");
  }
  if (cells.size() <= names_.size() || (cells.size() == width_ && HasEmptyExcess(cells))) {
    return absl::OkStatus();
  }
  return BadRow(
      fmt::format("the row has {} cells, but the header has {}", cells.size(), names_.size()),
      fmt::format("Put quotes around a cell that holds {}", Show({&dialect_.delimiter, 1})));
}

absl::Status CsvDecoder::CheckNotFooter(std::span<const std::string_view> cells,
                                        bool set_apart) const {
  if (!has_rows_ || options_.verbatim) return absl::OkStatus();
  const auto rest = cells.first(named_width_).subspan(1);
  const bool total = IsTotal(cells.front(), rest);
  if (!total && !(set_apart && IsRemark(cells.front(), rest))) return absl::OkStatus();
  return BadRow(total ? "the row looks like a total of the rows above it"
                      : "the row looks like a remark below the table",
                "Remove it, or give --verbatim if it is data");
}

absl::Status CsvDecoder::MakeRow(std::span<const std::string_view> cells, Record& record) {
  record.table = layout_.table;
  SetOperation(options_.op, record.change);
  v1::Row& row = *record.change.mutable_row();
  row.mutable_values()->Reserve(layout_.table->columns.size());
  for (size_t i = 0; i < std::min(cells.size(), names_.size()); ++i) {
    const Layout::Field& field = layout_.fields[i];
    const std::string_view cell = cells[i];
    if (!field.column) {
      if (!names_[i].empty() || IsBlank(cell) || options_.op == Op::kDelete) continue;
      return BadRow(fmt::format("column {} holds {}, but has no name", i + 1, Show(cell)),
                    fmt::format("Name it in the header, or with --rename '#{}=NAME'", i + 1));
    }
    v1::Value& value = *row.add_values();
    if (options_.op == Op::kDelete && !field.is_key) continue;
    if (std::ranges::find(options_.nulls, cell) != options_.nulls.end()) {
      value.set_null(true);
    } else if (field.type == nullptr) {
      value.set_text(cell.data(), cell.size());
    } else {
      RETURN_IF_ERROR(InColumn(names_[i], ReadText(cell, *field.type, spelling_, value)));
    }
  }
  ASSIGN_OR_RETURN(record.key, KeyText(row, layout_, options_));
  return absl::OkStatus();
}

}  // namespace couchsync::formats
