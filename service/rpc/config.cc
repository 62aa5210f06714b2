#include "service/rpc/config.h"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>

#include "absl/strings/strip.h"
#include "proto/support/error.h"
#include "proto/support/status_macros.h"
#include "service/rpc/files.h"

namespace couchdb_agent::rpc {
namespace {

// The parser's message without what it quotes: a value of the wrong type, or the text around a
// syntax error, which comes on lines of its own with a caret under it.
std::string DescribeJsonError(const std::string& message, const std::string& json) {
  const size_t quote = message.find('\n');
  std::string problem = message.substr(0, quote);
  if (const size_t value = problem.find("invalid value"); value != std::string::npos) {
    return problem.substr(0, value) + "the value has the wrong type or is out of range";
  }
  const size_t caret_line = message.rfind('\n');
  if (caret_line == quote) return problem;
  const size_t found = json.find(message.substr(quote + 1, caret_line - quote - 1));
  if (found == std::string::npos) return problem;
  const std::string before = json.substr(0, found + message.size() - caret_line - 2);
  return fmt::format("line {}: {}", 1 + std::ranges::count(before, '\n'), problem);
}

}  // namespace

absl::StatusOr<AgentConfig> ReadConfig(const std::string& path) {
  using google::protobuf::util::JsonStringToMessage;
  ASSIGN_OR_RETURN(const std::string content, ReadSettingFile("--config", path));
  const std::string json(absl::StripPrefix(content, "\xEF\xBB\xBF"));
  AgentConfig config;
  const auto parsed = JsonStringToMessage(json, &config);
  if (parsed.ok()) return config;

  return MakeError(
      v1::ERROR_CODE_INVALID_CONFIGURATION,
      fmt::format("{}: {}", path, DescribeJsonError(std::string(parsed.message()), json)),
      "The file is one JSON object; docs/agent.md lists its names.");
}

}  // namespace couchdb_agent::rpc
