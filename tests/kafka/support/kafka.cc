#include "tests/kafka/support/kafka.h"

#include <librdkafka/rdkafka_mock.h>

#include <cstdlib>
#include <random>
#include <sstream>
#include <stdexcept>

#include "tests/support/http.h"
#include "tests/support/process.h"

namespace couchdb_agent::test {
namespace {

using couchsync::kafka::Owned;

constexpr int kBrokerId = 1;
constexpr int kKafkaMilliseconds = static_cast<int>(kPatience.count());

void CheckKafka(rd_kafka_resp_err_t error) {
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) throw std::runtime_error(rd_kafka_err2str(error));
}

std::string RunKcat(std::vector<std::string> command, std::string input = {}) {
  ProcessResult result = RunProgram(std::move(command), {.input = std::move(input)});
  if (result.exit_code != 0) throw std::runtime_error("kcat failed: " + result.err);
  return std::move(result.out);
}

std::optional<std::string> TextOrNull(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<std::string>());
}

}  // namespace

Kafka::Kafka() {
  if (const char* real = std::getenv("COUCHDB_AGENT_TEST_KAFKA")) address_ = real;
  owner_ = Connect(RD_KAFKA_PRODUCER, "");
  if (!address_.empty()) return;
  mock_ = rd_kafka_mock_cluster_new(owner_.get(), 1);
  if (mock_ == nullptr) throw std::runtime_error("The mock cluster did not start");
  address_ = rd_kafka_mock_cluster_bootstraps(mock_);
}

Kafka::~Kafka() {
  groups_.clear();
  if (mock_ != nullptr) rd_kafka_mock_cluster_destroy(mock_);
}

Kafka::Client Kafka::Connect(rd_kafka_type_t type, const std::string& group) const {
  rd_kafka_conf_t* const conf = rd_kafka_conf_new();
  rd_kafka_conf_set(conf, "log_level", "0", nullptr, 0);
  if (!address_.empty()) rd_kafka_conf_set(conf, "bootstrap.servers", address_.c_str(), nullptr, 0);
  if (!group.empty()) rd_kafka_conf_set(conf, "group.id", group.c_str(), nullptr, 0);
  Client client(rd_kafka_new(type, conf, nullptr, 0));
  if (!client) throw std::runtime_error("Cannot make a Kafka client");
  return client;
}

std::string Kafka::UniqueName(const std::string& stem) {
  std::random_device random;
  return stem + "-" + std::to_string(random());
}

std::string Kafka::CreateTopic(int partitions, bool compacted) {
  std::string name = UniqueName("couchsync-test");
  partitions_[name] = partitions;
  if (is_mock()) {
    CheckKafka(rd_kafka_mock_topic_create(mock_, name.c_str(), partitions, 1));
    return name;
  }
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> topic(
      rd_kafka_NewTopic_new(name.c_str(), partitions, 1, nullptr, 0));
  if (compacted) rd_kafka_NewTopic_set_config(topic.get(), "cleanup.policy", "compact");
  rd_kafka_NewTopic_t* topics = topic.get();
  const couchsync::kafka::Queue replies(rd_kafka_queue_new(owner_.get()));
  rd_kafka_CreateTopics(owner_.get(), &topics, 1, nullptr, replies.get());
  const Owned<rd_kafka_event_t, rd_kafka_event_destroy> reply(
      rd_kafka_queue_poll(replies.get(), kKafkaMilliseconds));
  CheckKafka(reply ? rd_kafka_event_error(reply.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT);
  return name;
}

void Kafka::Produce(const std::string& topic, const std::vector<KafkaRecord>& records) const {
  std::string lines;
  for (const KafkaRecord& record : records) {
    lines += record.key.value_or("") + "\t" + record.value.value_or("") + "\n";
  }
  RunKcat({"kcat", "-P", "-b", address_, "-t", topic, "-K", "\t", "-Z"}, std::move(lines));
}

std::vector<KafkaRecord> Kafka::Read(const std::string& topic) const {
  std::istringstream lines(RunKcat(
      {"kcat", "-C", "-b", address_, "-t", topic, "-e", "-J", "-X", "fetch.wait.max.ms=10"}));
  std::vector<KafkaRecord> records;
  for (std::string line; std::getline(lines, line);) {
    Json json = Json::parse(line);
    KafkaRecord record{TextOrNull(json["key"]), TextOrNull(json["payload"])};
    const Json& headers = json["headers"];
    for (size_t i = 0; i + 1 < headers.size(); i += 2) record.headers[headers[i]] = headers[i + 1];
    records.push_back(std::move(record));
  }
  return records;
}

int64_t Kafka::Committed(const std::string& group, const std::string& topic) {
  Client& client = groups_[group];
  if (!client) client = Connect(RD_KAFKA_CONSUMER, group);
  const couchsync::kafka::Partitions list(rd_kafka_topic_partition_list_new(0));
  rd_kafka_topic_partition_list_add_range(list.get(), topic.c_str(), 0, partitions_.at(topic) - 1);
  CheckKafka(rd_kafka_committed(client.get(), list.get(), kKafkaMilliseconds));
  int64_t sum = 0;
  for (const auto& each : couchsync::kafka::Elements(*list))
    sum += std::max<int64_t>(each.offset, 0);
  return sum;
}

void Kafka::Inject(Api api, rd_kafka_resp_err_t error, int times) {
  const std::vector errors(times, error);
  rd_kafka_mock_push_request_errors_array(mock_, static_cast<int16_t>(api), errors.size(),
                                          errors.data());
}

void Kafka::Heal(Api api) { rd_kafka_mock_clear_request_errors(mock_, static_cast<int16_t>(api)); }

void Kafka::SetKnown(const std::string& topic, bool known) {
  rd_kafka_mock_topic_set_error(
      mock_, topic.c_str(),
      known ? RD_KAFKA_RESP_ERR_NO_ERROR : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
}

void Kafka::SetReachable(bool reachable) {
  CheckKafka(reachable ? rd_kafka_mock_broker_set_up(mock_, kBrokerId)
                       : rd_kafka_mock_broker_set_down(mock_, kBrokerId));
}

}  // namespace couchdb_agent::test
