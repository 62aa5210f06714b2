#include "client/kafka/properties.h"

#include <fmt/format.h>

#include <cstdlib>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/lib/files.h"
#include "proto/support/error.h"
#include "proto/support/status_macros.h"

namespace couchsync::kafka {
namespace {

std::optional<std::string> Unescape(absl::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool escaped = text[i] == '\\' && i + 1 < text.size();
    if (escaped) ++i;
    if (!escaped || absl::string_view("tnrfu").find(text[i]) == absl::string_view::npos) {
      plain += text[i];
    } else {
      // C spells these five as Java does.
      const size_t length = text[i] == 'u' ? 6 : 2;
      std::string character;
      if (!absl::CUnescape(text.substr(i - 1, length), &character)) return std::nullopt;
      plain += character;
      i += length - 2;
    }
  }
  return plain;
}

bool IsContinued(absl::string_view line) {
  return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

bool AddProperty(absl::string_view line, Properties& properties) {
  size_t end = 0;
  while (end < line.size() && line[end] != '=' && line[end] != ':' &&
         !absl::ascii_isspace(line[end])) {
    end += line[end] == '\\' && end + 1 < line.size() ? 2 : 1;
  }
  absl::string_view rest = absl::StripLeadingAsciiWhitespace(line.substr(end));
  if (!absl::ConsumePrefix(&rest, "=")) absl::ConsumePrefix(&rest, ":");
  const std::optional<std::string> key = Unescape(line.substr(0, end));
  const std::optional<std::string> value = Unescape(absl::StripAsciiWhitespace(rest));
  if (key && value) properties[*key] = *value;
  return key && value;
}

absl::StatusOr<std::string> LookUp(const std::string& provider, const std::string& argument) {
  if (provider == "env") {
    if (const char* value = std::getenv(argument.c_str())) return value;
    return absl::NotFoundError(fmt::format("the environment has no variable {}", argument));
  }
  if (provider != "file") return absl::NotFoundError("a reference starts with ${env: or ${file:");
  const auto [path, key] =
      std::pair<std::string, std::string>(absl::StrSplit(argument, absl::MaxSplits(':', 1)));
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  if (key.empty()) return std::string(absl::StripSuffix(absl::StripSuffix(text, "\n"), "\r"));
  ASSIGN_OR_RETURN(Properties properties, ParseProperties(text));
  if (properties.contains(key)) return properties[key];
  return absl::NotFoundError(fmt::format("{} has no key {}", path, key));
}

absl::Status Resolve(std::string& value) {
  for (size_t start = 0; (start = value.find("${", start)) != std::string::npos;) {
    const size_t colon = value.find(':', start);
    const size_t end = value.find('}', start);
    if (end == std::string::npos || colon > end) {
      ++start;
      continue;
    }
    ASSIGN_OR_RETURN(const std::string secret, LookUp(value.substr(start + 2, colon - start - 2),
                                                      value.substr(colon + 1, end - colon - 1)));
    value.replace(start, end + 1 - start, secret);
    start += secret.size();
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Properties> ParseProperties(std::string_view text) {
  const absl::string_view content = absl::StripPrefix({text.data(), text.size()}, "\xEF\xBB\xBF");
  if (absl::StartsWith(absl::StripLeadingAsciiWhitespace(content), "{")) {
    return absl::InvalidArgumentError("this is JSON; write one key=value on each line instead");
  }
  if (content.find('\0') != absl::string_view::npos) {
    return absl::InvalidArgumentError("this is not UTF-8 text; save it as UTF-8");
  }
  const std::vector<absl::string_view> lines = absl::StrSplit(content, '\n');
  const auto trimmed = [&](size_t index) {
    return absl::StripLeadingAsciiWhitespace(absl::StripSuffix(lines[index], "\r"));
  };
  Properties properties;
  for (size_t i = 0; i < lines.size(); ++i) {
    std::string line(trimmed(i));
    if (line.empty() || line[0] == '#' || line[0] == '!') continue;
    while (IsContinued(line)) {
      line.pop_back();
      if (i + 1 < lines.size()) line += std::string(trimmed(++i));
    }
    if (!AddProperty(line, properties)) {
      return absl::InvalidArgumentError(
          fmt::format(R"(line {} has a bad \u escape; write a backslash as \\)", i + 1));
    }
  }
  return properties;
}

absl::Status ResolveReferences(Properties& properties) {
  for (auto& [key, value] : properties) {
    if (const absl::Status status = Resolve(value); !status.ok()) {
      return absl::InvalidArgumentError(key + ": " + couchdb_agent::Message(status));
    }
  }
  return absl::OkStatus();
}

}  // namespace couchsync::kafka
