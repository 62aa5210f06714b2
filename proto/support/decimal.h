#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace couchdb_agent {

// The most zeros that an exponent may add to a decimal's plain text.
inline constexpr int64_t kMaxPlainZeros = 10'000;

// A decimal number of any size that keeps its scale, as Java's BigDecimal does.
class Decimal {
 public:
  // Takes an optional sign, digits with an optional point, and an optional exponent.
  static absl::StatusOr<Decimal> Parse(std::string_view text);

  // Gives equal numbers one form: 1.50 becomes 1.5, and 100 becomes 1E+2.
  void StripTrailingZeros();

  // Appends the text of BigDecimal.toPlainString(), unless the exponent would make it too long.
  absl::Status AppendPlain(std::string& out) const;

  // Appends the text of BigDecimal.toString(), which is also a JSON number.
  void AppendScientific(std::string& out) const;

 private:
  void AppendWithPoint(int64_t scale, std::string& out) const;

  // The number is digits_ / 10^scale_. The digits have no leading zero, unless they are "0".
  bool negative_ = false;
  std::string digits_;
  int64_t scale_ = 0;
  // The length of the text that it was parsed from.
  int64_t spelled_size_ = 0;
};

// The plain text of a number with no trailing zero in its fraction, so one text for each value.
absl::StatusOr<std::string> CanonicalNumber(std::string_view text);

}  // namespace couchdb_agent
