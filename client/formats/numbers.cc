#include "client/formats/numbers.h"

#include <fmt/format.h>
#include <openssl/bn.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <memory>

#include "client/formats/refusal.h"
#include "client/formats/text.h"
#include "proto/support/decimal.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {
namespace {

// PostgreSQL's largest numeric fits. Conversion takes quadratic time, hence a limit.
constexpr size_t kMaxUnscaledBytes = 64 << 10;

absl::Status NotANumber(std::string_view text) {
  return BadValue(fmt::format("{} is not a number", Show(text)),
                  "Correct it, or name a text that means no value with --null");
}

// Takes the sign, which accountants put behind the number or write as brackets.
bool ConsumeSign(std::string_view& text) {
  if (text.starts_with('(') && text.ends_with(')')) {
    text = text.substr(1, text.size() - 2);
    return true;
  }
  if (ConsumePrefix(text, "+")) return false;
  return ConsumePrefix(text, "-") || ConsumePrefix(text, "\u2212") || ConsumeSuffix(text, "-");
}

bool ConsumeGroupMark(std::string_view& text) {
  for (const std::string_view mark : {",", ".", " ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"}) {
    if (ConsumePrefix(text, mark)) return true;
  }
  return false;
}

// The digits of a whole part, if its marks group thousands, or lakhs and crores as in India.
std::optional<std::string> Ungroup(std::string_view whole) {
  std::string digits(ConsumeDigits(whole));
  if (whole.empty()) return digits;
  if (digits.empty() || digits.size() > 3 || digits.front() == '0') return std::nullopt;
  const char mark = whole.front();
  while (whole.starts_with(mark) && ConsumeGroupMark(whole)) {
    const std::string_view group = ConsumeDigits(whole);
    const bool indian = group.size() == 2 && mark == ',' && !whole.empty();
    if (group.size() != 3 && !indian) return std::nullopt;
    digits += group;
  }
  return whole.empty() ? std::optional(digits) : std::nullopt;
}

std::optional<std::string> ReadWithMark(std::string_view mantissa, char mark) {
  const size_t split = std::min(mantissa.find(mark), mantissa.size());
  const std::string_view fraction = mantissa.substr(std::min(split + 1, mantissa.size()));
  std::optional<std::string> number = Ungroup(mantissa.substr(0, split));
  if (!number || !std::ranges::all_of(fraction, IsDigit)) return std::nullopt;
  if (number->empty() && fraction.empty()) return std::nullopt;
  number->erase(0, number->find_first_not_of('0'));
  if (number->empty()) *number = "0";
  if (!fraction.empty()) number->append(".").append(fraction);
  return number;
}

absl::StatusOr<std::string> ReadMantissa(std::string_view text, std::string_view mantissa,
                                         NumberStyle style) {
  const bool has_comma = mantissa.find(',') != std::string_view::npos;
  std::optional<std::string> point = ReadWithMark(mantissa, '.');
  const bool point_is_settled =
      style.decimal_mark ? style.decimal_mark == '.' : style.presume_point && !has_comma;
  if (point && point_is_settled) return *std::move(point);
  std::optional<std::string> comma = ReadWithMark(mantissa, ',');
  if (comma && style.decimal_mark == ',') return *std::move(comma);
  if (!point && !comma) return NotANumber(text);

  constexpr std::string_view kRemedy =
      "Say which with --decimal-mark point or --decimal-mark comma";
  if (style.decimal_mark || (style.presume_point && !point)) {
    return BadValue(fmt::format("{} has a decimal {}, where a {} is expected", Show(text),
                                point ? "point" : "comma", point ? "comma" : "point"),
                    kRemedy);
  }
  if (point && comma && *point != *comma) {
    return BadValue(fmt::format("{} could be {} or {}", Show(text), *point, *comma), kRemedy);
  }
  return point ? *std::move(point) : *std::move(comma);
}

}  // namespace

absl::StatusOr<std::string> NormalizeNumber(std::string_view text, NumberStyle style) {
  std::string_view mantissa = text;
  const bool negative = ConsumeSign(mantissa);
  std::string_view exponent;
  if (const size_t e = mantissa.find_first_of("eE"); e != std::string_view::npos) {
    exponent = mantissa.substr(e);
    mantissa = mantissa.substr(0, e);
    std::string_view rest = exponent.substr(1);
    if (!ConsumePrefix(rest, "+")) ConsumePrefix(rest, "-");
    if (ConsumeDigits(rest).empty() || !rest.empty()) return NotANumber(text);
    // Nobody groups the thousands of such a number.
    if (!style.decimal_mark) {
      style.decimal_mark = mantissa.find(',') == std::string_view::npos ? '.' : ',';
    }
  }
  ASSIGN_OR_RETURN(std::string number, ReadMantissa(text, mantissa, style));
  if (negative) number.insert(0, "-");
  number += exponent;
  return number;
}

std::string NumberAsKey(std::string_view number) {
  // The agent refuses one that has no such text.
  return couchdb_agent::CanonicalNumber(number).value_or(std::string(number));
}

absl::StatusOr<std::string> UnscaledToDecimal(std::string_view bytes, int scale) {
  if (bytes.empty() || bytes.size() > kMaxUnscaledBytes) {
    return BadValue(
        fmt::format("a decimal takes 1 to {} bytes, not {}", kMaxUnscaledBytes, bytes.size()));
  }
  const bool negative = (bytes.front() & 0x80) != 0;
  std::basic_string<unsigned char> magnitude(bytes.begin(), bytes.end());
  if (negative) {
    for (unsigned char& byte : magnitude) byte = ~byte;
  }
  const std::unique_ptr<BIGNUM, decltype(&BN_free)> number(
      BN_bin2bn(magnitude.data(), static_cast<int>(magnitude.size()), nullptr), BN_free);
  const std::unique_ptr<char, void (*)(char*)> spelled(
      number && BN_add_word(number.get(), negative ? 1 : 0) ? BN_bn2dec(number.get()) : nullptr,
      [](char* text) { OPENSSL_free(text); });
  if (!spelled) return BadValue("there is no memory for the decimal");

  std::string digits = spelled.get();
  if (scale < 0) digits += fmt::format("E+{}", -scale);
  if (scale > 0) {
    const size_t places = scale;
    if (digits.size() <= places) digits.insert(0, places + 1 - digits.size(), '0');
    digits.insert(digits.size() - places, ".");
  }
  return negative ? "-" + digits : digits;
}

}  // namespace couchsync::formats
