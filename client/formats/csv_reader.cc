#include "client/formats/csv_reader.h"

#include <fmt/format.h>

#include "client/formats/refusal.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {
namespace {

constexpr size_t kMaxLookaheadBytes = 1 << 20;

}  // namespace

absl::StatusOr<bool> CsvReader::Next(Input& input, Record& record) {
  if (!decoder_) {
    ASSIGN_OR_RETURN(decoder_, header_finder_.Find(input, line_));
    if (!decoder_) return false;
    parser_ = std::make_unique<CsvParser>(decoder_->dialect());
  }
  if (!width_settled_) width_settled_ = SettleWidth(input);
  while (width_settled_) {
    Reset(line_, record);
    ASSIGN_OR_RETURN(const std::optional<std::string_view> text, TakeRow(input));
    if (!text) break;
    if (std::exchange(too_large_, false)) {
      Refuse(TooLarge(), record);
      return true;
    }
    RETURN_IF_ERROR(header_finder_.CheckNoRival(*text, record.line));
    if (std::exchange(recovering_, false) ? decoder_->DecodeAlone(*text, record)
                                          : decoder_->Decode(*text, parser_->cells(), record)) {
      return true;
    }
  }
  return false;
}

// Some programs end every row but the header with a delimiter. In one row alone, though, an empty
// cell too many is what an unquoted delimiter leaves after pushing values into the wrong columns,
// so the first two rows must agree. Returns false if telling takes more text.
bool CsvReader::SettleWidth(const Input& input) {
  std::string_view text = input.pending().substr(0, kMaxLookaheadBytes);
  const bool at_end = input.at_end() || text.size() == kMaxLookaheadBytes;
  CsvParser parser(decoder_->dialect());
  size_t width = 0;
  while (!text.empty() || !at_end) {
    const CsvParser::Result result = parser.Parse(text, at_end);
    if (result != CsvParser::Result::kRow) return result != CsvParser::Result::kNeedMore;
    text.remove_prefix(parser.length());
    if (parser.cells().empty()) continue;
    if (!decoder_->HasEmptyExcess(parser.cells())) return true;
    if (std::exchange(width, parser.cells().size()) == parser.cells().size()) {
      decoder_->Widen(width);
      break;
    }
  }
  return true;
}

// Consumes the next row, or its first line if it has a wrong quote. Gives none if that is not all
// there yet.
absl::StatusOr<std::optional<std::string_view>> CsvReader::TakeRow(Input& input) {
  const std::string_view text = input.pending();
  if (text.empty() && !(too_large_ && input.at_end())) return std::nullopt;
  if (!recovering_) {
    const CsvParser::Result result = parser_->Parse(text, input.at_end());
    too_large_ |= parser_->length() > kMaxRecordBytes;
    if (result == CsvParser::Result::kNeedMore) {
      if (too_large_) input.Consume(parser_->Forget());
      return std::nullopt;
    }
    recovering_ = result != CsvParser::Result::kRow;
  }
  size_t length = parser_->length();
  if (recovering_) {
    length = LineLength(text, input.at_end());
    too_large_ |= (length == 0 ? text.size() : length) > kMaxRecordBytes;
    if (length == 0 && !too_large_) return std::nullopt;
    RETURN_IF_ERROR(CheckRecoverable());
  } else if (decoder_->MayBeSeveralRows(text.substr(0, length))) {
    return absl::InvalidArgumentError(
        fmt::format("line {}: a quote opens here and closes on a later line, which could be one "
                    "cell or several rows. Give --quoting none if quotes are plain text, or "
                    "--quoting csv if they enclose cells",
                    line_));
  }
  line_ += recovering_ ? 1 : parser_->lines();
  input.Consume(length);
  consumed_bytes_ += length;
  return text.substr(0, length);
}

// Going on means reading again what the open quote swallowed, so that must still be there, and
// must not happen so often that the time grows with the square of the input.
absl::Status CsvReader::CheckRecoverable() {
  reread_bytes_ += parser_->length();
  if (!too_large_ && reread_bytes_ <= 4 * (consumed_bytes_ + kMaxRecordBytes)) {
    return absl::OkStatus();
  }
  return absl::DataLossError(
      fmt::format("line {}: a quoted cell is not closed properly, so the rows after it cannot be "
                  "told apart. Close it, and double each quote inside it",
                  line_));
}

}  // namespace couchsync::formats
