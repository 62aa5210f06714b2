#include "service/rpc/logging.h"

#include <fmt/format.h>
#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <simdjson.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "proto/support/error.h"
#include "service/mapping/json.h"

namespace couchdb_agent::rpc {
namespace {

class QuotedMessage final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& record, const std::tm&,
              spdlog::memory_buf_t& line) override {
    std::string text(record.payload.data(), record.payload.size());
    if (!simdjson::validate_utf8(text)) text = absl::CHexEscape(text);
    std::string quoted;
    mapping::AppendQuoted(text, quoted);
    line.append(quoted);
  }

  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<QuotedMessage>();
  }
};

}  // namespace

void LogAsJson() {
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<QuotedMessage>('*').set_pattern(
      R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%*})");
  spdlog::set_default_logger(spdlog::stderr_logger_mt("couchdb-agent"));
  spdlog::set_formatter(std::move(formatter));
}

absl::Status SetLogLevel(const std::string& level) {
  const auto parsed = spdlog::level::from_str(absl::AsciiStrToLower(level));
  if (parsed < spdlog::level::debug || parsed > spdlog::level::err) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION, fmt::format("logLevel is '{}'", level),
                     "Choose debug, info, warn or error.");
  }
  spdlog::set_level(parsed);
  return absl::OkStatus();
}

void RouteLibraryLogs() {
  gpr_set_log_function([](gpr_log_func_args* record) {
    spdlog::log(
        record->severity == GPR_LOG_SEVERITY_ERROR ? spdlog::level::warn : spdlog::level::debug,
        "gRPC: {}", record->message);
  });
  // Short of a crash, it only says that a message is malformed, which the caller is told anyway.
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel level, const char*, int, const std::string& message) {
        spdlog::log(
            level == google::protobuf::LOGLEVEL_FATAL ? spdlog::level::err : spdlog::level::debug,
            "protobuf: {}", message);
      });
}

}  // namespace couchdb_agent::rpc
