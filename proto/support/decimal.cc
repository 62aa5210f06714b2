#include "proto/support/decimal.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "proto/support/status_macros.h"

namespace couchdb_agent {
namespace {

// Removes a leading sign, and says whether it was a minus.
bool TakeSign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

bool OnlyDigits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

absl::Status NotADecimal() {
  return absl::InvalidArgumentError("not a decimal number such as -12.50 or 1.2E+7");
}

}  // namespace

absl::StatusOr<Decimal> Decimal::Parse(std::string_view text) {
  Decimal number;
  number.spelled_size_ = std::ssize(text);
  number.negative_ = TakeSign(text);
  if (const size_t mark = std::min(text.find('E'), text.find('e')); mark < text.size()) {
    std::string_view digits = text.substr(mark + 1);
    const bool negative = TakeSign(digits);
    int32_t exponent = 0;
    if (!OnlyDigits(digits) ||
        std::from_chars(digits.begin(), digits.end(), exponent).ec != std::errc()) {
      return NotADecimal();
    }
    number.scale_ = negative ? exponent : -exponent;
    text = text.substr(0, mark);
  }
  const size_t point = text.find('.');
  number.digits_ = text.substr(0, point);
  if (point != std::string_view::npos) {
    number.digits_ += text.substr(point + 1);
    number.scale_ += std::ssize(text.substr(point + 1));
  }
  if (!OnlyDigits(number.digits_)) return NotADecimal();
  number.digits_.erase(0,
                       std::min(number.digits_.find_first_not_of('0'), number.digits_.size() - 1));
  if (number.digits_ == "0") number.negative_ = false;
  return number;
}

void Decimal::StripTrailingZeros() {
  if (digits_ == "0") {
    scale_ = 0;
    return;
  }
  const size_t size = digits_.find_last_not_of('0') + 1;
  scale_ -= static_cast<int64_t>(digits_.size() - size);
  digits_.resize(size);
}

absl::Status Decimal::AppendPlain(std::string& out) const {
  const int64_t scale = digits_ == "0" ? std::max<int64_t>(scale_, 0) : scale_;
  if (std::abs(scale) > spelled_size_ + kMaxPlainZeros) {
    return absl::InvalidArgumentError(fmt::format(
        "the exponent would add more than {} zeros to the number's plain text", kMaxPlainZeros));
  }
  AppendWithPoint(scale, out);
  return absl::OkStatus();
}

void Decimal::AppendScientific(std::string& out) const {
  const int64_t fraction = std::ssize(digits_) - 1;
  const int64_t exponent = fraction - scale_;
  if (scale_ >= 0 && exponent >= -6) return AppendWithPoint(scale_, out);
  AppendWithPoint(fraction, out);
  out += exponent < 0 ? "E" : "E+";
  out += std::to_string(exponent);
}

void Decimal::AppendWithPoint(int64_t scale, std::string& out) const {
  if (negative_) out += '-';
  const int64_t whole = std::ssize(digits_) - scale;
  if (scale <= 0) {
    out.append(digits_).append(-scale, '0');
  } else if (whole > 0) {
    out.append(digits_, 0, whole).append(1, '.').append(digits_, whole);
  } else {
    out.append("0.").append(-whole, '0').append(digits_);
  }
}

absl::StatusOr<std::string> CanonicalNumber(std::string_view text) {
  ASSIGN_OR_RETURN(Decimal number, Decimal::Parse(text));
  number.StripTrailingZeros();
  std::string plain;
  RETURN_IF_ERROR(number.AppendPlain(plain));
  return plain;
}

}  // namespace couchdb_agent
