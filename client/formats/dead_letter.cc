#include "client/formats/dead_letter.h"

#include <fmt/format.h>

#include <algorithm>

#include "client/formats/json.h"
#include "client/formats/text.h"

namespace couchsync::formats {
namespace {

// An original is one of these and the text. For CSV that is the delimiter, the header, a byte that
// the header cannot hold because it is UTF-8, and the row.
constexpr std::string_view kJsonOriginal = "j";
constexpr std::string_view kLetterOriginal = "l";
constexpr std::string_view kCsvOriginal = "c";
constexpr char kEndOfHeader = '\xff';

// Between the tokens of JSON a line break is only spacing.
std::string OnOneLine(std::string_view json) {
  std::string line(json);
  std::ranges::replace(line, '\n', ' ');
  std::ranges::replace(line, '\r', ' ');
  return line;
}

void AppendTextMember(std::string_view name, std::string_view text, std::string& out) {
  out += fmt::format(",\"{}\":{}", name, Quoted(text));
}

}  // namespace

void SetJsonOriginal(std::string_view text, std::string& original) {
  original.reserve(kJsonOriginal.size() + text.size());
  original.assign(kJsonOriginal).append(text);
}

void SetLetterOriginal(std::string_view text, std::string& original) {
  original.assign(kLetterOriginal).append(text);
}

std::string CsvOriginalPrefix(char delimiter, std::string_view header) {
  return std::string(kCsvOriginal) + delimiter + std::string(header) + kEndOfHeader;
}

std::string DeadLetterLine(int64_t line, std::string_view id, std::string_view reason,
                           std::string_view original) {
  if (ConsumePrefix(original, kLetterOriginal)) return OnOneLine(original) + '\n';
  std::string out =
      fmt::format(R"({{"{}":{},"line":{})", kDeadLetterMark, kDeadLetterVersion, line);
  if (!id.empty()) AppendTextMember("id", id, out);
  AppendTextMember("reason", reason, out);
  if (ConsumePrefix(original, kCsvOriginal)) {
    const size_t split = original.find(kEndOfHeader);
    AppendTextMember("delimiter", original.substr(0, 1), out);
    AppendTextMember("header", original.substr(1, split - 1), out);
    AppendTextMember("csv", original.substr(split + 1), out);
  } else if (ConsumePrefix(original, kJsonOriginal)) {
    if (JsonParser().Parse(original).ok()) {
      out.append(",\"row\":").append(OnOneLine(original));
    } else {
      AppendTextMember("text", original, out);
    }
  }
  return out + "}\n";
}

}  // namespace couchsync::formats
