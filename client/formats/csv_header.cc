#include "client/formats/csv_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "client/formats/layout.h"
#include "client/formats/refusal.h"
#include "client/formats/text.h"

namespace couchsync::formats {
namespace {

constexpr int kMaxTitleLines = 100;
constexpr int kRowsCheckedForRivals = 10;
constexpr size_t kMaxHeaderBytes = 1 << 20;

// The delimiter that Excel's line "sep=;" names.
std::optional<char> DeclaredDelimiter(std::string_view line) {
  ConsumePrefix(line, "\"");
  if (line.size() < 5 || Lowercase(line.substr(0, 4)) != "sep=") return std::nullopt;
  const std::string rest = {line[4], '"', '\r', '\n'};
  if (line.find_first_not_of(rest, 5) != std::string_view::npos) return std::nullopt;
  const absl::StatusOr<char> delimiter = ParseDelimiter(line.substr(4, 1));
  return delimiter.ok() ? std::optional(*delimiter) : std::nullopt;
}

absl::Status TwoHeaders(int64_t line, int64_t other) {
  return ForAllRows(
      line,
      BadRow(fmt::format("this line names the key, but line {} could be the header too", other),
             fmt::format("Say which with --header-line {} or --header-line {}", line, other)));
}

}  // namespace

HeaderFinder::HeaderFinder(const Options& options)
    : options_(options), delimiters_(options.format == Format::kTsv ? "\t,;|" : ",;\t|") {
  if (options.delimiter) delimiters_ = *options.delimiter;
}

absl::StatusOr<std::unique_ptr<CsvDecoder>> HeaderFinder::Find(Input& input, int64_t& line) {
  while (!input.pending().empty()) {
    const std::string_view text = input.pending().substr(0, kMaxHeaderBytes);
    const bool at_end = input.at_end() || text.size() == kMaxHeaderBytes;
    const std::string_view first_line = text.substr(0, LineLength(text, at_end));
    if (first_line.empty()) return nullptr;
    if (first_line.size() == kMaxHeaderBytes) {
      return ForAllRows(line, BadRow("a line of more than 1 MiB is no header", "Check --format"));
    }
    if (const std::optional<char> declared = DeclaredDelimiter(first_line)) {
      delimiters_ = options_.delimiter.value_or(*declared);
    } else if (line >= options_.header_line.value_or(0) && !Trim(first_line).empty()) {
      std::optional<Candidate> row = BestSplit(text, at_end);
      if (!row) return nullptr;
      row->line = line;
      if (row->has_keys || options_.header_line) {
        input.Consume(row->text.size());
        line += row->lines;
        return Accept(*row);
      }
      const bool is_comment = first_line.starts_with('#');
      if (fullest_.line == 0 || (!is_comment && row->filled_cells > fullest_.filled_cells)) {
        fullest_ = *std::move(row);
      }
      if (++titles_ > kMaxTitleLines) return NotFound();
    }
    input.Consume(first_line.size());
    ++line;
  }
  if (!input.at_end()) return nullptr;
  if (options_.header_line && line > 1) {
    return ForAllRows(line - 1, BadRow("the input ends before its header", "Check --header-line"));
  }
  if (titles_ > 0) return NotFound();
  return nullptr;
}

absl::Status HeaderFinder::CheckNoRival(std::string_view row, int64_t line) {
  if (options_.header_line || rows_checked_ == kRowsCheckedForRivals) return absl::OkStatus();
  ++rows_checked_;
  const Candidate rival =
      BestSplit(row.substr(0, kMaxHeaderBytes), /*at_end=*/true).value_or(Candidate());
  const bool starts_block = std::exchange(starts_block_, rival.filled_cells == 0);
  if (!rival.has_keys || rival.has_figures || rival.names == header_.names) return absl::OkStatus();
  // Among rows of one width, it is only a value that is spelled like the key.
  const bool stands_out = header_.text.starts_with('#') || rival.delimiter != header_.delimiter ||
                          rival.filled_cells > header_.filled_cells ||
                          (starts_block && rival.filled_cells == header_.filled_cells);
  return stands_out ? TwoHeaders(line, header_.line) : absl::OkStatus();
}

std::optional<HeaderFinder::Candidate> HeaderFinder::BestSplit(std::string_view text,
                                                               bool at_end) const {
  Candidate best{.delimiter = delimiters_.front(),
                 .text = std::string(text.substr(0, LineLength(text, at_end)))};
  for (const char delimiter : delimiters_) {
    CsvParser parser(HeaderDialect(delimiter, options_));
    const CsvParser::Result result = parser.Parse(text, at_end);
    if (result == CsvParser::Result::kNeedMore) return std::nullopt;
    if (result != CsvParser::Result::kRow) continue;
    const std::vector<std::string_view> names = HeaderNames(parser.cells());
    const std::vector<std::string_view> renamed = Renamed(names, options_);
    const size_t filled = names.size() - std::ranges::count(names, std::string_view());
    const bool has_keys = std::ranges::all_of(WantedKeys(options_), [&](const std::string& key) {
      return FindField(names, renamed, key).has_value();
    });
    if (std::pair(has_keys, filled) > std::pair(best.has_keys, best.filled_cells)) {
      best = {.delimiter = delimiter,
              .text = std::string(text.substr(0, parser.length())),
              .lines = parser.lines(),
              .filled_cells = filled,
              .has_keys = has_keys};
      for (const std::string_view name : names) {
        best.names += Fold(name);
        best.has_figures |= !name.empty() && IsDigit(name.front());
      }
    }
  }
  return best;
}

absl::StatusOr<std::unique_ptr<CsvDecoder>> HeaderFinder::Accept(const Candidate& header) {
  header_ = header;
  // A row as full as the header may be data, or the true header, and must not vanish as a title.
  const bool is_comment = fullest_.text.starts_with('#');
  if (!is_comment && fullest_.filled_cells > 1 && fullest_.delimiter == header.delimiter &&
      fullest_.filled_cells >= header.filled_cells) {
    return TwoHeaders(header.line, fullest_.line);
  }
  auto decoder = CsvDecoder::Create(header.text, header.delimiter, options_);
  if (!decoder.ok()) return ForAllRows(header.line, decoder.status());
  return decoder;
}

absl::Status HeaderFinder::NotFound() const {
  if (!IsUtf8(fullest_.text) || fullest_.text.find('\0') != std::string::npos) {
    return ForAllRows(fullest_.line, NotUtf8());
  }
  CsvParser parser(HeaderDialect(fullest_.delimiter, options_));
  parser.Parse(fullest_.text, true);
  const std::vector<std::string> keys = WantedKeys(options_);
  return ForAllRows(
      fullest_.line,
      BadRow(fmt::format("no header has the key {}; this line has {}",
                         ShowAll(std::vector<std::string_view>(keys.begin(), keys.end())),
                         ShowAll(HeaderNames(parser.cells()))),
             "Name the columns that identify a row with --key. If the line is split wrongly, "
             "give --delimiter or --format"));
}

}  // namespace couchsync::formats
