#pragma once

#include <librdkafka/rdkafka.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/kafka/handles.h"

struct rd_kafka_mock_cluster_s;

namespace couchdb_agent::test {

struct KafkaRecord {
  std::optional<std::string> key;
  std::optional<std::string> value;
  // Only in what is read.
  std::map<std::string, std::string> headers;
};

// librdkafka's mock cluster on loopback, which keeps about 5 MB of each partition; or the brokers
// that COUCHDB_AGENT_TEST_KAFKA names. Records go in and out through kcat. Throws on failure.
class Kafka {
 public:
  // The protocol's numbers for requests.
  enum class Api : int16_t { kProduce = 0, kFetch = 1, kOffsetCommit = 8, kHeartbeat = 12 };

  Kafka();
  ~Kafka();

  const std::string& address() const { return address_; }
  bool is_mock() const { return mock_ != nullptr; }

  // A name that no other test or run has.
  static std::string UniqueName(const std::string& stem);

  // Returns its name.
  std::string CreateTopic(int partitions = 1, bool compacted = false);

  // No key or value may hold a tab or a line break; an empty one is sent as null.
  void Produce(const std::string& topic, const std::vector<KafkaRecord>& records) const;

  // All that the topic holds, each partition in order.
  std::vector<KafkaRecord> Read(const std::string& topic) const;

  // The sum of the group's committed offsets over the topic's partitions.
  int64_t Committed(const std::string& group, const std::string& topic);

  // Answers the next `times` requests of this kind with `error`. For the mock alone.
  void Inject(Api api, rd_kafka_resp_err_t error, int times = 1);
  void Heal(Api api);
  void SetKnown(const std::string& topic, bool known);
  void SetReachable(bool reachable);

 private:
  using Client = couchsync::kafka::Owned<rd_kafka_t, rd_kafka_destroy>;
  Client Connect(rd_kafka_type_t type, const std::string& group) const;

  std::string address_;
  Client owner_;
  rd_kafka_mock_cluster_s* mock_ = nullptr;
  std::map<std::string, int> partitions_;
  std::map<std::string, Client> groups_;
};

}  // namespace couchdb_agent::test
