#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/formats/input.h"

namespace couchsync::formats {

// Finds where each row of a JSON input starts and ends, without parsing it: lines, objects printed
// over many lines or joined on one, and the elements of top-level arrays of any size.
//
// Outside an array, a damaged row ends with its line and the next is unharmed. Inside one nothing
// marks the next row for sure, so damage to the structure is an error.
class JsonSplitter {
 public:
  struct Piece {
    // Valid until the input is filled again. Not all there if `too_large`.
    std::string_view text;
    int64_t line = 0;
    bool too_large = false;
    // A tab and another object follow on its line.
    bool is_message_key = false;
  };

  // Which objects around an array of rows are looked through.
  struct Wrappers {
    bool exports = false;  // {"total_rows": ..., "rows": [
    bool docs = false;     // {"docs": [
  };

  explicit JsonSplitter(Wrappers wrappers) : wrappers_(wrappers) {}

  // The next row, or none when the pending text holds no further one.
  absl::StatusOr<std::optional<Piece>> Next(Input& input);

  int64_t line() const { return line_; }

 private:
  enum class Place { kStart, kTopLevel, kArray };

  struct LineBreak {
    size_t offset;
    int64_t line;
  };

  // How far the scan of one row has come.
  struct Scan {
    enum class Phase { kBrackets, kAfterBrackets, kRestOfLine, kScalar };
    Phase phase = Phase::kBrackets;
    int64_t line = 0;
    size_t offset = 0;
    size_t end = 0;
    int64_t depth = 0;
    bool in_string = false;
    // The opening brace stood alone on its line.
    bool pretty = false;
    // Where the row ends if its brackets turn out not to close.
    std::optional<LineBreak> possible_cut;
    bool too_large = false;
    bool past_start = false;
    // It is the rest of a wrapper, not a row.
    bool discard = false;
  };

  bool ReadOpening(Input& input);
  void SkipRepeatedStart(std::string_view text);
  bool StartRow(Input& input);
  absl::StatusOr<bool> ScanRow(std::string_view text, bool at_end);
  absl::StatusOr<bool> ScanBrackets(std::string_view text, bool at_end);
  bool ScanAfterBrackets(std::string_view text);
  bool LineEndsRow(std::string_view before, char next);
  absl::Status GoBackToCut();
  absl::Status CannotTellRows() const;
  absl::Status CutOff() const;

  const Wrappers wrappers_;
  Place place_ = Place::kStart;
  bool arrays_hold_rows_ = false;
  bool in_wrapper_ = false;
  bool rows_are_lines_ = false;
  bool scanning_ = false;
  Scan scan_;
  // An earlier row up to the end of its first nested value, which in events is the long schema.
  std::string repeated_start_;
  int64_t line_ = 1;
  uint64_t consumed_bytes_ = 0;
  uint64_t reread_bytes_ = 0;
};

}  // namespace couchsync::formats
