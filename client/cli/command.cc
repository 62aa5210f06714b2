#include "client/cli/command.h"

#include <memory>
#include <regex>

#include "CLI/Config.hpp"
#include "CLI/Formatter.hpp"
#include "client/cli/console.h"
#include "proto/support/settings.h"

namespace couchsync::cli {
namespace {

constexpr char kProgramFooter[] = R"(Examples:
  export COUCHDB_URL=http://127.0.0.1:5984 COUCHDB_USER=admin COUCHDB_PASSWORD=...
  couchsync check
  couchsync load customers.csv --db customers --key id
  couchsync verify customers.csv --db customers --key id
  couchsync load --help

Exit codes: 0 done, 1 failed, 2 wrong usage, 3 some rows refused or differences found.)";

constexpr char kEnvironmentHelp[] = R"(Environment:
  COUCHDB_URL, COUCHDB_USER, COUCHDB_PASSWORD   the server and the login
  COUCHDB_CA_PASSWORD                           of a PKCS12 or JKS --couchdb-ca
  COUCHDB_AGENT_TOKEN                           the bearer token of --agent)";

// An empty `group` leaves the flags out of the help.
void AddConnectionFlags(CLI::App& app, ConnectionFlags& flags, const std::string& group) {
  const auto text = [&](const char* name, std::string& value, const char* type, const char* help) {
    app.add_option(name, value, help)->type_name(type)->group(group);
  };
  text("--couchdb", flags.couchdb_url, "URL", "The server [http://127.0.0.1:5984]");
  text("--couchdb-ca", flags.ca_file, "FILE", "The server's certificate authority");
  AddRepeatedOption(app, "--set", flags.settings, "A setting; see couchsync --help-settings")
      ->type_name("NAME=VALUE")
      ->group(group);
  text("--agent", flags.agent.address, "HOST:PORT",
       "A running agent, in place of the embedded one");
  app.add_flag("--agent-tls", flags.agent.tls, "Reach the agent over TLS")->group(group);
  text("--agent-ca", flags.agent.ca_file, "FILE", "The agent's certificate authority (PEM)");
  text("--agent-cert", flags.agent.certificate_file, "FILE", "A client certificate (PEM)");
  text("--agent-key", flags.agent.key_file, "FILE", "That certificate's key (PEM)");
  text("--agent-token-file", flags.agent.token_file, "FILE", "Holds the agent's bearer token");
  text("--pipeline-id", flags.pipeline_id, "ID", "Names the job in the agent's logs and metrics");
  app.add_option("--retry-for", flags.retry_seconds, "How long to retry without progress [120]")
      ->check(CLI::Range(0, 1'000'000'000).description(""))
      ->type_name("SECONDS")
      ->group(group);
  app.add_flag("--verbose", flags.verbose, "Show the embedded agent's log")->group(group);
}

// The parser quotes the arguments that it does not understand, and one may be a URL or a setting.
std::string WithoutPasswords(const std::string& message) {
  static const std::regex secret(R"((://[^:/\s]*:)\S*(@)|(password[= ])\S+)", std::regex::icase);
  return std::regex_replace(message.substr(0, 1000), secret, "$1$3***$2");
}

}  // namespace

CLI::Option* AddRepeatedOption(CLI::App& app, const std::string& name,
                               std::vector<std::string>& values, const std::string& description) {
  return app.add_option(name, description)
      ->expected(1)
      ->take_all()
      ->each([&values](const std::string& value) { values.push_back(value); });
}

CommandLine::CommandLine()
    : app_("Loads files and change events into Apache CouchDB, and reads its changes.",
           "couchsync") {
  app_.get_formatter()->column_width(32);
  app_.set_version_flag("--version", "couchsync " COUCHSYNC_VERSION, "Print the version and exit");
  app_.add_flag_callback(
      "--help-settings", [] { throw CLI::CallForVersion(couchdb_agent::DescribeSettings(), 0); },
      "List the settings that --set takes and exit");
  app_.require_subcommand(0, 1);
  app_.footer(kProgramFooter);
  AddConnectionFlags(app_, flags_, "");
}

CLI::App& CommandLine::Add(const std::string& name, const std::string& description,
                           const std::string& examples, Run run) {
  CLI::App& command = *app_.add_subcommand(name, description)->group("Commands");
  const bool titled = examples.starts_with("Example");
  command.footer(std::string(kEnvironmentHelp) + (titled ? "\n\n" : "\n\nExamples:\n") + examples);
  commands_.emplace_back(&command, std::move(run));
  return command;
}

ExitCode CommandLine::Main(int argc, char** argv) {
  // Added last, so that the help lists a command's own flags first.
  for (const auto& [command, run] : commands_) AddConnectionFlags(*command, flags_, "Connection");
  try {
    app_.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app_.exit(request);
    return ExitCode::kDone;
  } catch (const CLI::ParseError& error) {
    const auto named = app_.get_subcommands();
    const auto rest = app_.remaining();
    const bool unknown = named.empty() && !rest.empty() && !rest.front().starts_with('-');
    Note("couchsync: " +
         WithoutPasswords(unknown ? rest.front() + " is not a command." : error.what()));
    Note("See couchsync " + (named.empty() ? "" : named.front()->get_name() + " ") + "--help.");
    return ExitCode::kUsage;
  }

  for (const auto& [command, run] : commands_) {
    if (!command->parsed()) continue;
    ReadEnvironment(flags_);
    Session session(flags_);
    const absl::StatusOr<ExitCode> result = run(session);
    absl::Status status = result.status();
    status.Update(FlushOutput());
    if (status.ok()) return *result;
    Note("couchsync: " + couchdb_agent::Message(status));
    if (session.anonymous() &&
        couchdb_agent::HasCode(status, v1::ERROR_CODE_AUTHENTICATION_FAILED)) {
      Note("To log in, set COUCHDB_USER and COUCHDB_PASSWORD.");
    }
    return ExitCodeOf(status);
  }
  std::cerr << app_.help();
  return ExitCode::kUsage;
}

}  // namespace couchsync::cli
