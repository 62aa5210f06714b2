#include "client/cli/kafka_command.h"

#include <prometheus/text_serializer.h>

#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/console.h"
#include "client/kafka/sink.h"
#include "client/kafka/source.h"
#include "client/lib/files.h"
#include "proto/support/status_macros.h"
#include "service/metrics/http_server.h"

namespace couchsync::cli {
namespace {

using couchdb_agent::metrics::HttpServer;

constexpr char kSinkExamples[] = R"(  couchsync kafka-sink --config sink.properties

  where sink.properties holds:
    name=orders
    bootstrap.servers=localhost:9092
    topics=orders
    sink-topics-to-databases-mapping=orders/orders
    topics-to-id-fields-mapping=orders/id)";

constexpr char kSourceExamples[] = R"(  couchsync kafka-source --config source.properties

  where source.properties holds:
    name=orders
    bootstrap.servers=localhost:9092
    source-topics-to-databases-mapping=order-changes/orders
    databases-to-changes-since-mapping=orders/now)";

struct KafkaFlags {
  std::string config;
  std::string metrics_listen;
};

// How to run a sink, or a source.
template <typename Config>
struct Connector {
  absl::StatusOr<Config> (*parse)(std::string_view);
  std::vector<v1::Entity> (*entities)(const Config&);
  absl::Status (*run)(const Config&, Pipeline&, kafka::Monitor&, const std::stop_token&);
};

// The command line wins over the file, and the file over the environment.
void MergeConnection(const kafka::CommonConfig& file, ConnectionFlags& flags) {
  // The rest of that URL, such as its login, is meant for another server.
  if (file.settings.contains("host")) flags.inherited_url.clear();
  for (const auto& [name, value] : file.settings) {
    flags.file_settings.push_back(absl::StrCat(name, "=", value));
  }
  flags.file_user = file.username;
  flags.file_password = file.password;
  if (flags.ca_file.empty()) flags.ca_file = file.truststore_path;
  if (!file.truststore_password.empty()) flags.ca_password = file.truststore_password;
}

// Whoever writes the file is the operator of the embedded agent, but not of another.
absl::Status ConnectWithMerger(const std::string& library, Session& session) {
  if (library.empty()) return session.Connect().status();
  if (!session.flags().agent.address.empty()) {
    return UsageError(
        "merger-library cannot be used with --agent. Have that agent's operator load the library, "
        "and give its name as merger.");
  }
  // A bare file name would be looked for among the system's libraries.
  const std::string path = std::filesystem::path(".") / library;
  const absl::Status status = session.Connect({{kafka::kLibraryMerger, path}}).status();
  return status.ok() ? status : AsUsageError(status);
}

absl::StatusOr<std::unique_ptr<HttpServer>> ServeMonitor(const std::string& address,
                                                         kafka::Monitor& monitor,
                                                         const Session& session) {
  if (address.empty()) return nullptr;
  const auto metrics = [&] {
    return prometheus::TextSerializer().Serialize(monitor.registry.Collect()) +
           session.RenderMetrics();
  };
  return HttpServer::Start(address,
                           {.metrics = metrics, .ready = [&] { return monitor.ready.load(); }});
}

template <typename Config>
absl::StatusOr<ExitCode> RunConnector(const Connector<Config>& connector, const KafkaFlags& flags,
                                      Session& session) {
  const absl::StatusOr<std::string> text = ReadFile(flags.config);
  if (!text.ok()) return AsUsageError(text.status());
  const absl::StatusOr<Config> config = connector.parse(*text);
  if (!config.ok()) {
    return UsageError(flags.config + ": " + couchdb_agent::Message(config.status()) + ".");
  }
  MergeConnection(config->common, session.flags());
  RETURN_IF_ERROR(ConnectWithMerger(config->common.merger_library, session));

  kafka::Monitor monitor;
  monitor.log = Note;
  ASSIGN_OR_RETURN(const auto server, ServeMonitor(flags.metrics_listen, monitor, session));
  const auto pipeline = session.Open(config->common.name, connector.entities(*config));
  absl::Status status = pipeline.status();
  if (status.ok()) {
    status = connector.run(*config, **pipeline, monitor, session.stop());
    const bool from_agent = couchdb_agent::HasCode(status, v1::ERROR_CODE_REQUEST_REJECTED);
    if (absl::IsInvalidArgument(status) && !from_agent) return AsUsageError(status);
  }
  if (!(absl::IsCancelled(status) && session.stop().stop_requested())) RETURN_IF_ERROR(status);
  return ExitCode::kDone;
}

template <typename Config>
void AddConnector(CommandLine& line, const char* name, const char* description,
                  const char* examples, Connector<Config> connector) {
  const auto flags = std::make_shared<KafkaFlags>();
  CLI::App& app = line.Add(name, description, examples, [connector, flags](Session& session) {
    return RunConnector(connector, *flags, session);
  });
  app.add_option("--config", flags->config, "A Java properties file")
      ->required()
      ->type_name("FILE");
  app.add_option("--metrics-listen", flags->metrics_listen, "Serve /metrics, /healthz and /readyz")
      ->type_name("HOST:PORT");
}

}  // namespace

void AddKafkaCommands(CommandLine& line) {
  AddConnector<kafka::SinkConfig>(line, "kafka-sink", "Write Kafka topics to databases",
                                  kSinkExamples,
                                  {kafka::ParseSinkConfig, kafka::SinkEntities, kafka::RunSink});
  AddConnector<kafka::SourceConfig>(
      line, "kafka-source", "Publish databases' changes to Kafka topics", kSourceExamples,
      {kafka::ParseSourceConfig, kafka::SourceEntities, kafka::RunSource});
}

}  // namespace couchsync::cli
