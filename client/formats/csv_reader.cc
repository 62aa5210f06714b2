#include "client/formats/csv_reader.h"

#include <fmt/format.h>

#include "client/formats/refusal.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {

absl::StatusOr<bool> CsvReader::Next(Input& input, Record& record) {
  if (!decoder_) {
    ASSIGN_OR_RETURN(decoder_, header_finder_.Find(input, line_));
    if (!decoder_) return false;
    parser_ = std::make_unique<CsvParser>(decoder_->dialect());
  }
  while (!input.pending().empty() || (too_large_ && input.at_end())) {
    std::string_view text = input.pending();
    if (!recovering_) {
      const CsvParser::Result result = parser_->Parse(text, input.at_end());
      too_large_ |= parser_->length() > kMaxRecordBytes;
      if (result == CsvParser::Result::kNeedMore) {
        if (too_large_) input.Consume(parser_->Forget());
        return false;
      }
      recovering_ = result != CsvParser::Result::kRow;
    }
    if (recovering_) {
      const size_t length = LineLength(text, input.at_end());
      too_large_ |= (length == 0 ? text.size() : length) > kMaxRecordBytes;
      if (length == 0 && !too_large_) return false;
      RETURN_IF_ERROR(CheckRecoverable());
      text = text.substr(0, length);
    } else {
      text = text.substr(0, parser_->length());
    }

    Reset(line_, record);
    line_ += recovering_ ? 1 : parser_->lines();
    input.Consume(text.size());
    consumed_bytes_ += text.size();
    if (std::exchange(too_large_, false)) {
      Refuse(TooLarge(), record);
      return true;
    }
    if (std::exchange(recovering_, false) ? decoder_->DecodeAlone(text, record)
                                          : decoder_->Decode(text, parser_->cells(), record)) {
      return true;
    }
  }
  return false;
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
