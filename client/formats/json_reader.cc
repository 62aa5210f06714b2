#include "client/formats/json_reader.h"

#include <fmt/format.h>

#include "client/formats/dead_letter.h"
#include "client/formats/refusal.h"
#include "client/formats/text.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {
namespace {

// The mark stands this early in a letter, however that is indented.
constexpr size_t kLetterOpeningBytes = 48;

JsonSplitter::Wrappers WrappersFor(const Options& options) {
  // A row of the user's own could start with "docs", but would hardly be keyed by `_id` then.
  return {.exports = !options.verbatim,
          .docs = WantedKeys(options) == std::vector<std::string>{"_id"} &&
                  options.format != Format::kJsonLines};
}

}  // namespace

JsonReader::JsonReader(const Options& options)
    : options_(options),

      splitter_(WrappersFor(options)),
      decoder_(options) {}

absl::StatusOr<bool> JsonReader::Next(Input& input, Record& record) {
  while (true) {
    ASSIGN_OR_RETURN(const std::optional<JsonSplitter::Piece> piece, splitter_.Next(input));
    if (!piece) return false;
    Reset(piece->line, record);
    if (piece->too_large) {
      Refuse(TooLarge(), record);
      return true;
    }
    if (piece->is_message_key && !options_.verbatim) {
      return ForAllRows(piece->line,
                        BadRow("the line looks like a Kafka message's key, a tab and its value",
                               "Leave the keys out, as with cut -f2-"));
    }
    // A user may replace any letter by the repaired row itself.
    const bool is_letter =
        piece->text.substr(0, kLetterOpeningBytes).find(kDeadLetterMark) != std::string_view::npos;
    ASSIGN_OR_RETURN(const bool filled, is_letter ? DecodeLetter(piece->text, record)
                                                  : DecodeRow(piece->text, record));
    record.is_dead_letter = is_letter;
    if (filled) return true;
  }
}

absl::StatusOr<bool> JsonReader::DecodeRow(std::string_view text, Record& record) {
  SetJsonOriginal(text, record.original);
  return decoder_.Decode(text, record);
}

absl::StatusOr<bool> JsonReader::DecodeLetter(std::string_view text, Record& record) {
  const absl::StatusOr<const Json*> parsed = letter_parser_.Parse(text);
  if (!parsed.ok()) {
    SetLetterOriginal(text, record.original);
    return Outcome(parsed.status(), record);
  }
  const Json& letter = **parsed;
  if (!letter[kDeadLetterMark].exists()) return DecodeRow(text, record);
  if (const std::string_view version = letter[kDeadLetterMark].raw; version != kDeadLetterVersion) {
    return absl::FailedPreconditionError(
        fmt::format("line {}: the dead letter has version {}. Load it with a newer couchsync",
                    record.line, Show(version)));
  }
  if (letter["row"].exists()) return DecodeRow(letter["row"].raw, record);
  if (letter["text"].exists()) return DecodeRow(letter["text"].text, record);
  if (letter["csv"].exists()) return DecodeCsvLetter(letter, record);
  Refuse(BadRow("the dead letter holds no row, as happens when one is too large to keep",
                "Take the row from the original input"),
         record);
  return true;
}

absl::StatusOr<bool> JsonReader::DecodeCsvLetter(const Json& letter, Record& record) {
  const std::string_view header = letter["header"].text;
  const absl::StatusOr<char> delimiter = ParseDelimiter(letter["delimiter"].text);
  if (!delimiter.ok()) return ForAllRows(record.line, delimiter.status());
  if (std::string heading = *delimiter + std::string(header); heading != csv_heading_) {
    auto decoder = CsvDecoder::Create(header, *delimiter, options_);
    if (!decoder.ok()) return ForAllRows(record.line, decoder.status());
    csv_decoder_ = *std::move(decoder);
    csv_heading_ = std::move(heading);
  }
  return csv_decoder_->DecodeAlone(letter["csv"].text, record);
}

}  // namespace couchsync::formats
