#include "service/rpc/config.h"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include "absl/strings/strip.h"
#include "proto/support/error.h"
#include "proto/support/status_macros.h"
#include "service/rpc/files.h"

namespace couchdb_agent::rpc {

absl::StatusOr<AgentConfig> ReadConfig(const std::string& path) {
  using google::protobuf::util::JsonStringToMessage;
  ASSIGN_OR_RETURN(const std::string content, ReadSettingFile("--config", path));
  const std::string json(absl::StripPrefix(content, "\xEF\xBB\xBF"));
  AgentConfig config;
  const auto parsed = JsonStringToMessage(json, &config);
  if (parsed.ok()) return config;

  // The parser quotes the text around a syntax error on later lines, and a value of the wrong type
  // after these words.
  std::string problem(parsed.message());
  problem = problem.substr(0, problem.find('\n'));
  if (const size_t value = problem.find("invalid value"); value != std::string::npos) {
    problem.replace(value, std::string::npos, "the value has the wrong type or is out of range");
  }
  return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION, fmt::format("{}: {}", path, problem),
                   "The file is one JSON object; docs/agent.md lists its names.");
}

}  // namespace couchdb_agent::rpc
