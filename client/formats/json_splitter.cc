#include "client/formats/json_splitter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "client/formats/options.h"
#include "client/formats/text.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {
namespace {

// The members before a wrapper's array fit in this, an update sequence of many shards included.
constexpr size_t kMaxOpeningBytes = 64 << 10;

// Compares the start of an input with what is expected there, white space aside.
class Opening {
 public:
  explicit Opening(std::string_view text) : text_(text), rest_(text) {}

  bool Take(std::string_view token) {
    while (!rest_.empty() && IsSpace(rest_.front())) rest_.remove_prefix(1);
    ran_out_ |= rest_.size() < token.size() && token.starts_with(rest_);
    return ConsumePrefix(rest_, token);
  }

  bool TakeName(std::string_view name) { return Take(fmt::format("\"{}\"", name)) && Take(":"); }

  // Passes over scalars up to and including `last`.
  bool SkipPast(char last) {
    const size_t stop = rest_.find_first_of(std::string{last, '{', '[', '}'});
    ran_out_ |= stop == std::string_view::npos;
    if (stop == std::string_view::npos || rest_[stop] != last) return false;
    rest_.remove_prefix(stop + 1);
    return true;
  }

  bool SkipMember(std::string_view name) { return TakeName(name) && SkipPast(','); }

  std::string_view taken() const { return text_.substr(0, text_.size() - rest_.size()); }

  // More text might have changed an answer.
  bool ran_out() const { return ran_out_; }

 private:
  std::string_view text_;
  std::string_view rest_;
  bool ran_out_ = false;
};

}  // namespace

absl::StatusOr<std::optional<JsonSplitter::Piece>> JsonSplitter::Next(Input& input) {
  while (scanning_ || StartRow(input)) {
    const std::string_view text = input.pending();
    ASSIGN_OR_RETURN(const bool complete, ScanRow(text, input.at_end()));
    if (!complete) {
      if (scan_.offset > kMaxRecordBytes) {
        if (scan_.possible_cut) return CannotTellRows();
        scan_.too_large = true;
        scan_.end = 0;
        input.Consume(std::exchange(scan_.offset, 0));
      }
      return std::nullopt;
    }
    scanning_ = false;
    input.Consume(scan_.offset);
    consumed_bytes_ += scan_.offset;
    if (scan_.discard) continue;
    if (scan_.phase == Scan::Phase::kAfterBrackets) rows_are_lines_ = scan_.line == line_;
    return Piece{text.substr(0, scan_.end), scan_.line,
                 scan_.too_large || scan_.offset > kMaxRecordBytes,
                 place_ == Place::kTopLevel && text.substr(scan_.end).starts_with("\t{")};
  }
  if (input.at_end() && place_ == Place::kArray) return CutOff();
  return std::nullopt;
}

// Decides what the input's first value is. Returns false if that takes more text.
bool JsonSplitter::ReadOpening(Input& input) {
  Opening opening(input.pending().substr(0, kMaxOpeningBytes));
  bool backup = false;
  bool wrapper = false;
  if (wrappers_.exports && opening.Take("{")) {
    if (opening.TakeName("name")) {
      backup = opening.Take("\"@cloudant/couchbackup\"") && opening.Take(",") &&
               opening.SkipMember("version") && opening.TakeName("mode") && opening.SkipPast('}');
    } else if (opening.SkipMember("total_rows")) {
      while (opening.SkipMember("offset") || opening.SkipMember("update_seq")) continue;
      wrapper = opening.TakeName("rows") && opening.Take("[");
    } else if (opening.SkipMember("new_edits") || wrappers_.docs) {
      wrapper = opening.TakeName("docs") && opening.Take("[");
    }
  }
  if (backup || wrapper) {
    line_ += std::ranges::count(opening.taken(), '\n');
    input.Consume(opening.taken().size());
  } else if (opening.ran_out() && !input.at_end() && input.pending().size() < kMaxOpeningBytes) {
    return false;
  }
  in_wrapper_ = wrapper;
  arrays_hold_rows_ = backup || (!wrapper && input.pending().starts_with('['));
  place_ = wrapper ? Place::kArray : Place::kTopLevel;
  return true;
}

// Consumes what stands between rows. Returns whether one starts.
bool JsonSplitter::StartRow(Input& input) {
  for (std::string_view text; !(text = input.pending()).empty();) {
    const char c = text.front();
    if (IsSpace(c) || c == ',') {
      line_ += c == '\n';
      input.Consume(1);
    } else if (c == kByteOrderMark.front() && text.size() < 3 && !input.at_end()) {
      return false;
    } else if (text.starts_with(kByteOrderMark)) {
      input.Consume(kByteOrderMark.size());
    } else if (place_ == Place::kStart) {
      if (!ReadOpening(input)) return false;
    } else if (place_ == Place::kTopLevel && c == '[' && arrays_hold_rows_) {
      place_ = Place::kArray;
      input.Consume(1);
    } else if (place_ == Place::kArray && c == ']') {
      input.Consume(1);
      if (in_wrapper_) {
        // Whatever follows the wrapper may be another one.
        in_wrapper_ = false;
        place_ = Place::kStart;
        scan_ = {.line = line_, .depth = 1, .discard = true};
        return scanning_ = true;
      }
      place_ = Place::kTopLevel;
    } else {
      scan_ = {.line = line_};
      if (c != '{' && c != '[') {
        scan_.phase = place_ == Place::kArray ? Scan::Phase::kScalar : Scan::Phase::kRestOfLine;
      }
      SkipRepeatedStart(text);
      return scanning_ = true;
    }
  }
  return false;
}

void JsonSplitter::SkipRepeatedStart(std::string_view text) {
  if (repeated_start_.empty() || !text.starts_with(repeated_start_)) return;
  scan_.offset = repeated_start_.size();
  scan_.depth = 1;
  scan_.past_start = true;
}

// Returns whether the row is complete.
absl::StatusOr<bool> JsonSplitter::ScanRow(std::string_view text, bool at_end) {
  if (scan_.phase == Scan::Phase::kBrackets || scan_.phase == Scan::Phase::kScalar) {
    ASSIGN_OR_RETURN(const bool ended, ScanBrackets(text, at_end));
    scan_.end = scan_.offset;
    if (place_ != Place::kTopLevel) {
      if (!ended && at_end) return CutOff();
      return ended;
    }
    if (!ended && !at_end) return false;
    if (scan_.depth > 0) {
      RETURN_IF_ERROR(GoBackToCut());
      return true;
    }
    scan_.possible_cut.reset();
    scan_.phase = Scan::Phase::kAfterBrackets;
  }
  if (scan_.phase == Scan::Phase::kAfterBrackets) {
    if (!ScanAfterBrackets(text)) return at_end;
    if (scan_.phase == Scan::Phase::kAfterBrackets) return true;
  }
  scan_.end = scan_.offset = std::min(text.find('\n', scan_.offset), text.size());
  return scan_.offset < text.size() || at_end;
}

// Goes on to the bracket that closes the row, or to the line break that cuts it short.
absl::StatusOr<bool> JsonSplitter::ScanBrackets(std::string_view text, bool at_end) {
  const bool scalar = scan_.phase == Scan::Phase::kScalar;
  for (size_t& i = scan_.offset; i < text.size(); ++i) {
    // The pending text ends in a NUL, as any std::string does.
    i += std::strcspn(&text[i], scan_.in_string ? "\"\\\n" : scalar ? "\",]\n" : "\"{}[]\n");
    if (i == text.size()) break;
    const char c = text[i];
    const bool last = i + 1 == text.size();
    if (c == '"') {
      scan_.in_string = !scan_.in_string;
    } else if (c == '\\') {
      if (last && !at_end) return false;
      if (!last && text[i + 1] != '\n') ++i;
    } else if (c == '\0') {
      continue;
    } else if (scan_.in_string) {
      if (place_ == Place::kTopLevel && !scan_.pretty) return true;
      return absl::DataLossError(fmt::format(
          "line {}: a string is not closed, so the rows after it cannot be told apart. Repair "
          "that line",
          line_));
    } else if (scalar) {
      return true;
    } else if (c == '\n') {
      if (place_ == Place::kTopLevel) {
        if (last) return at_end;
        if (LineEndsRow(text.substr(0, i), text[i + 1])) return true;
      }
      ++line_;
    } else if (c == '{' || c == '[') {
      ++scan_.depth;
    } else if (--scan_.depth == 0) {
      ++i;
      return true;
    } else if (scan_.depth == 1 && !std::exchange(scan_.past_start, true)) {
      const bool whole = scan_.line == line_ && !scan_.too_large && !scan_.discard;
      if (whole) repeated_start_ = text.substr(0, i + 1);
    }
  }
  return false;
}

// Tells a line that was cut off from a row that goes on in the next line. Where it could be either,
// the scan goes on: whole rows after a cut one never close its brackets.
bool JsonSplitter::LineEndsRow(std::string_view before, char next) {
  if (line_ == scan_.line) scan_.pretty = Trim(before) == "{";
  if (!scan_.pretty && !scan_.possible_cut && (rows_are_lines_ || next == '{')) {
    scan_.possible_cut = {before.size(), line_};
  }
  if (next != '{') return false;
  before = Trim(before);
  return !before.ends_with('[') && !before.ends_with(',') && !before.ends_with(':');
}

// Ends a row that did not close where it may have been cut. What follows is read again, and that
// must not happen so often that the time grows with the square of the input.
absl::Status JsonSplitter::GoBackToCut() {
  if (!scan_.possible_cut) return absl::OkStatus();
  reread_bytes_ += scan_.offset - scan_.possible_cut->offset;
  if (reread_bytes_ > 4 * (consumed_bytes_ + kMaxRecordBytes)) return CannotTellRows();
  scan_.end = scan_.offset = scan_.possible_cut->offset;
  line_ = scan_.possible_cut->line;
  return absl::OkStatus();
}

// A brace too many closes an object early, and half a row must not pass for a whole one: unless
// the line ends or another row starts, the rest of the line belongs to this one.
bool JsonSplitter::ScanAfterBrackets(std::string_view text) {
  scan_.offset = std::min(text.find_first_not_of(" \t\r,", scan_.offset), text.size());
  if (scan_.offset == text.size()) return false;
  const char next = text[scan_.offset];
  if (next != '\n' && next != '{' && next != kByteOrderMark.front()) {
    scan_.phase = Scan::Phase::kRestOfLine;
  }
  return true;
}

absl::Status JsonSplitter::CannotTellRows() const {
  return absl::DataLossError(
      fmt::format("line {}: the row is not closed, so the rows after it cannot be told from its "
                  "parts. Repair that line",
                  scan_.line));
}

absl::Status JsonSplitter::CutOff() const {
  return absl::DataLossError(fmt::format(
      "line {}: the input ends before its JSON array does, so it is cut off or a bracket is "
      "missing. Fetch or export it again",
      scanning_ ? scan_.line : line_));
}

}  // namespace couchsync::formats
