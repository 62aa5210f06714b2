#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace couchsync::formats {

// What is known of how an input spells its numbers.
struct NumberStyle {
  // What the user said.
  std::optional<char> decimal_mark;
  // The input is of a kind that programs write, in which 1.234 has a decimal point.
  bool presume_point = false;
};

// Rewrites a number as people spell it, such as "(1 234,50)", as JSON does: "-1234.50". Fails for
// the row if it is no number or could be two.
absl::StatusOr<std::string> NormalizeNumber(std::string_view text, NumberStyle style);

// One text for a JSON number however it is spelled, as in a document id: 1.50 and 15e-1 are "1.5".
std::string NumberAsKey(std::string_view number);

// The decimal that a big-endian two's-complement integer and a scale stand for.
absl::StatusOr<std::string> UnscaledToDecimal(std::string_view bytes, int scale);

}  // namespace couchsync::formats
