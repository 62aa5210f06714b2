#include "service/mapping/numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

namespace couchdb_agent::mapping {
namespace {

bool IsIntegerToken(std::string_view token) {
  return std::ranges::none_of(token, [](char c) { return c == '.' || c == 'e' || c == 'E'; });
}

std::optional<double> ToDouble(std::string_view token) {
  double number = 0;
  const auto result = std::from_chars(token.data(), token.data() + token.size(), number);
  return result.ec == std::errc() ? std::optional(number) : std::nullopt;
}

// CouchDB reads a long or subnormal number that has an exponent but no point as digits *
// 10^exponent, in doubles. That turns 5e-324 into zero, and fails the whole request if a factor
// overflows.
constexpr size_t kLongTokenBytes = 32;

bool SurvivesProduct(std::string_view token, double number) {
  const size_t mark = token.find_first_of("eE");
  const std::optional<double> digits = ToDouble(token.substr(0, mark));
  const std::optional<double> power = ToDouble("1" + std::string(token.substr(mark)));
  return digits && power && std::abs(*digits * *power - number) <= std::abs(number) * 1e-14;
}

template <typename Float>
void AppendShortest(Float number, std::string& out) {
  if (!std::isfinite(number)) {
    out += std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
    return;
  }
  const Float magnitude = std::abs(number);
  const bool plain = magnitude == 0 || (magnitude >= Float{1e-3} && magnitude < Float{1e7});
  std::array<char, 32> buffer;
  const char* end = std::to_chars(buffer.begin(), buffer.end(), number,
                                  plain ? std::chars_format::fixed : std::chars_format::scientific)
                        .ptr;
  const std::string_view text(buffer.data(), end);
  const std::string_view digits = text.substr(0, text.find('e'));
  out += digits;
  // Without a point CouchDB would keep an integer.
  if (digits.find('.') == std::string_view::npos) out += ".0";
  if (plain) return;
  const std::string_view exponent = text.substr(digits.size() + 1);
  out += exponent.starts_with('-') ? "E-" : "E";
  out += exponent.substr(exponent.find_first_not_of("+-0"));
}

}  // namespace

bool CouchCanHold(std::string_view token) {
  if (IsIntegerToken(token)) return true;
  const std::optional<double> number = ToDouble(token);
  if (!number) return false;
  const bool ordinary = token.size() < kLongTokenBytes && std::fpclassify(*number) != FP_SUBNORMAL;
  return ordinary || token.find('.') != std::string_view::npos || SurvivesProduct(token, *number);
}

absl::Status NumberOutOfRange() {
  return absl::InvalidArgumentError(
      "a number is beyond the range of the doubles that CouchDB stores; write it as a string");
}

void AppendStoredNumber(std::string_view token, std::string& out) {
  if (const auto number = IsIntegerToken(token) ? std::nullopt : ToDouble(token)) {
    // CouchDB gives a negative zero back without its sign.
    AppendFloat(*number == 0 ? 0.0 : *number, out);
  } else {
    out += token == "-0" ? "0" : token;
  }
}

void AppendInteger(int64_t number, std::string& out) {
  std::array<char, 20> buffer;
  const char* end = std::to_chars(buffer.begin(), buffer.end(), number).ptr;
  out.append(buffer.data(), end - buffer.data());
}

void AppendFloat(float number, std::string& out) { AppendShortest(number, out); }

void AppendFloat(double number, std::string& out) { AppendShortest(number, out); }

}  // namespace couchdb_agent::mapping
