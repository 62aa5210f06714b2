#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/formats/csv_decoder.h"
#include "client/formats/input.h"
#include "client/formats/options.h"

namespace couchsync::formats {

// Finds the header and the delimiter of a CSV input: the first row that, split in some way, names
// every key column. Whatever stands above it is a title.
class HeaderFinder {
 public:
  explicit HeaderFinder(const Options& options);

  // Consumes lines up to and including the header, and counts them in `line`. Gives null when it
  // needs more text, and at the end of a blank input.
  absl::StatusOr<std::unique_ptr<CsvDecoder>> Find(Input& input, int64_t& line);

  // Takes the rows after the header. Fails if one of the first looks like the true header, below a
  // title that happens to name the key.
  absl::Status CheckNoRival(std::string_view row, int64_t line);

 private:
  // One way to read the row at the start of the pending text.
  struct Candidate {
    char delimiter = ',';
    std::string text;
    int64_t line = 0;
    int64_t lines = 1;
    size_t filled_cells = 0;
    // Its cells' names, folded and joined.
    std::string names;
    bool has_figures = false;
    bool has_keys = false;
  };

  std::optional<Candidate> BestSplit(std::string_view text, bool at_end) const;
  absl::StatusOr<std::unique_ptr<CsvDecoder>> Accept(const Candidate& header);
  absl::Status NotFound() const;

  const Options& options_;
  std::string delimiters_;
  // The fullest row that was passed over.
  Candidate fullest_;
  int titles_ = 0;
  Candidate header_;
  int rows_checked_ = 0;
  // Nothing but the header, or a blank row, stands right above the next row.
  bool starts_block_ = true;
};

}  // namespace couchsync::formats
