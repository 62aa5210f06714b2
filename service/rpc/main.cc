#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <functional>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "proto/support/settings.h"
#include "proto/support/status_macros.h"
#include "service/rpc/agent.h"
#include "service/rpc/config.h"
#include "service/rpc/logging.h"

namespace couchdb_agent::rpc {
namespace {

using google::protobuf::FieldDescriptor;

constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;

constexpr char kExamples[] = R"(Examples:
  couchdb-agent
  couchdb-agent --config /etc/couchdb-agent/config.json
  couchdb-agent --listen 0.0.0.0:50051 --tls-certificate-file tls.crt --tls-key-file tls.key \
      --token-file token)";

// What the flags do to the configuration once the file has been read.
using Overrides = std::vector<std::function<void(AgentConfig&)>>;

template <typename Value, typename Setter>
std::function<void(const Value&)> Override(const FieldDescriptor* field, Setter set,
                                           Overrides& overrides) {
  return [field, set, &overrides](const Value& value) {
    overrides.push_back(
        [=](AgentConfig& config) { (AgentConfig::GetReflection()->*set)(&config, field, value); });
  };
}

void AddFlag(const FieldDescriptor* field, CLI::App& app, Overrides& overrides) {
  using google::protobuf::Reflection;
  const v1::SettingRule& rule = field->options().GetExtension(v1::setting);
  const std::string flag = "--" + absl::StrReplaceAll(field->name(), {{"_", "-"}});
  if (field->type() == FieldDescriptor::TYPE_BOOL) {
    const auto set = Override<bool>(field, &Reflection::SetBool, overrides);
    app.add_flag_function(
        flag, [set](int64_t count) { set(count > 0); }, rule.help());
  } else if (field->type() == FieldDescriptor::TYPE_INT32) {
    app.add_option_function(flag, Override<int32_t>(field, &Reflection::SetInt32, overrides),
                            rule.help())
        ->check(CLI::Range(rule.min(), rule.max()).description(""))
        ->default_str(rule.default_());
  } else {
    app.add_option_function(flag, Override<std::string>(field, &Reflection::SetString, overrides),
                            rule.help())
        ->default_str(rule.default_());
  }
}

absl::Status Serve(const std::string& config_file, const Overrides& overrides) {
  // Threads inherit the mask, so only sigwait sees these signals.
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  sigaddset(&stop, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  std::signal(SIGPIPE, SIG_IGN);

  AgentConfig config;
  if (!config_file.empty()) {
    ASSIGN_OR_RETURN(config, ReadConfig(config_file));
  }
  for (const auto& apply : overrides) apply(config);
  RETURN_IF_ERROR(ResolveSettings(config));
  RETURN_IF_ERROR(SetLogLevel(config.log_level()));
  spdlog::info("couchdb-agent {} is starting", AGENT_VERSION);
  ASSIGN_OR_RETURN(auto agent, Agent::Start(config));

  int received = 0;
  sigwait(&stop, &received);
  spdlog::info("draining");
  // Ctrl-C now ends the process at once. SIGTERM does not, as supervisors often send it twice.
  sigdelset(&stop, SIGTERM);
  pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
  agent->Drain();
  agent.reset();
  spdlog::info("stopped");
  return absl::OkStatus();
}

int Main(int argc, char** argv) {
  CLI::App app("Writes table snapshots and change streams to Apache CouchDB, over gRPC.",
               "couchdb-agent");
  app.set_version_flag("--version", "couchdb-agent " AGENT_VERSION);
  app.footer(kExamples);
  std::string config_file;
  app.add_option("--config", config_file,
                 "A JSON file with any of these settings, the pinned connection, the allowed "
                 "hosts and the mergers. Flags win over it.");
  Overrides overrides;
  for (int i = 0; i < AgentConfig::descriptor()->field_count(); ++i) {
    const FieldDescriptor* field = AgentConfig::descriptor()->field(i);
    if (field->options().HasExtension(v1::setting)) AddFlag(field, app, overrides);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }

  LogAsJson();
  const absl::Status status = Serve(config_file, overrides);
  if (status.ok()) return 0;
  spdlog::error("{}", Message(status));
  // A supervisor should try again when an address is not free, but not when a setting is wrong.
  return absl::IsUnavailable(status) ? kExitFailed : kExitUsage;
}

}  // namespace
}  // namespace couchdb_agent::rpc

// NOLINTNEXTLINE(bugprone-exception-escape): CLI11 throws here only for a flag declared wrongly.
int main(int argc, char** argv) { return couchdb_agent::rpc::Main(argc, argv); }
