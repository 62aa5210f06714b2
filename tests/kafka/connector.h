#pragma once

#include <fmt/format.h>

#include <csignal>
#include <string>

#include "tests/kafka/support/kafka.h"
#include "tests/support/fault_proxy.h"
#include "tests/support/matchers.h"
#include "tests/support/ports.h"

namespace couchdb_agent::test {

// A running `couchsync kafka-sink` or `kafka-source`.
class Connector {
 public:
  Connector(const std::string& command, const std::string& config, Environment environment,
            std::vector<std::string> flags = {})
      : process_(Command(command, config, std::move(flags)),
                 {.environment = std::move(environment)}) {}

  ~Connector() {
    if (::testing::Test::HasFailure()) std::cerr << process_.Err();
  }

  Process& process() { return process_; }
  HttpReply Get(const std::string& path) const {
    return Http({.url = "http://" + Loopback(port_) + path});
  }

  [[nodiscard]] bool AwaitReady() {
    return Await([&] { return Get("/readyz").ok(); });
  }
  [[nodiscard]] bool AwaitLog(const std::string& text) {
    return Await([&] { return process_.Err().find(text) != std::string::npos; });
  }
  [[nodiscard]] bool AwaitMetric(const std::string& line) {
    return Await([&] { return Get("/metrics").body.find(line + "\n") != std::string::npos; });
  }

  // Gives up at once if the process ends.
  template <typename Condition>
  [[nodiscard]] bool Await(Condition condition) {
    bool holds = false;
    return WaitUntil([&] { return (holds = condition()) || !process_.Running(); }) && holds;
  }

  int Stop() {
    process_.Signal(SIGTERM);
    return process_.Wait().exit_code;
  }

 private:
  std::vector<std::string> Command(const std::string& command, const std::string& config,
                                   std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {command, "--config", folder_.Write("config", config),
                                 "--metrics-listen", Loopback(port_)});
    return Couchsync(flags);
  }

  TempDir folder_;
  int port_ = FreePort();
  Process process_;
};

class ConnectorTest : public ::testing::Test {
 protected:
  std::string Common() const {
    // A real broker takes no session under six seconds.
    return fmt::format(R"(name={}
bootstrap.servers={}
kafka.session.timeout.ms={}
kafka.heartbeat.interval.ms=200
kafka.fetch.wait.max.ms=20
kafka.auto.commit.interval.ms=50
)",
                       name_, kafka_.address(), kafka_.is_mock() ? 3000 : 6000);
  }

  // Writes `topic_` to `db_` through `proxy_`.
  Connector StartSink(const std::string& more = "", std::vector<std::string> flags = {}) const {
    return {"kafka-sink",
            Common() + fmt::format("sink-topics-to-databases-mapping={0}/{1}\n"
                                   "topics-to-id-fields-mapping={0}/id\n{2}",
                                   topic_, db_.name(), more),
            proxy_.environment(), std::move(flags)};
  }

  // Publishes `database` to `topic_`.
  Connector StartSource(const Database& database, const std::string& more = "") const {
    return {"kafka-source",
            Common() + fmt::format("source-topics-to-databases-mapping={}/{}\n"
                                   "checkpoint-topic={}\n{}",
                                   topic_, database.name(), checkpoints_, more),
            CouchDb::Shared().environment()};
  }

  int64_t Committed() { return kafka_.Committed("connect-" + name_, topic_); }

  Kafka kafka_;
  std::string name_ = Kafka::UniqueName("test");
  std::string topic_ = kafka_.CreateTopic();
  std::string checkpoints_ = kafka_.CreateTopic(1, true);
  Database db_ = CouchDb::Shared().Create();
  FaultProxy proxy_{CouchDb::Shared().port()};
};

}  // namespace couchdb_agent::test
