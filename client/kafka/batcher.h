#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "client/formats/message_decoder.h"
#include "client/kafka/config.h"
#include "client/kafka/connection.h"
#include "client/kafka/sink_batch.h"
#include "client/lib/pipeline.h"

namespace couchsync::kafka {

// Decodes the records of a sink's topics, and gathers them into batches that keep each topic's
// order. For one thread.
class Batcher {
 public:
  using Submit = std::function<absl::Status(SinkBatch)>;

  Batcher(const SinkConfig& config, Pipeline& pipeline, const Connection& connection,
          Submit submit);

  // A record that cannot be decoded is no failure: it is among its batch's refusals. After a
  // truncate, or a refusal that stops the sink, nothing is held back.
  absl::Status Add(Message message);

  // Submits what is held.
  absl::Status Flush();

 private:
  struct Partition {
    formats::PartitionHistory history;
    int64_t next_offset = 0;
    // There are earlier records that this process has not read.
    bool has_gap = false;
  };

  struct Topic {
    explicit Topic(const SinkRoute& route) : route(route) {}

    const SinkRoute& route;
    std::optional<formats::MessageDecoder> decoder;
    // For the records of kafka-source, which are documents whatever they look like.
    std::optional<formats::MessageDecoder> document_decoder;
    std::shared_ptr<const formats::Table> table;
    std::map<int32_t, Partition> partitions;
    SinkBatch batch;
    size_t request_bytes = 0;
  };

  void ResetDecoders(Topic& topic) const;
  bool Decode(Topic& topic, const rd_kafka_message_t& message, formats::PartitionHistory& history);
  absl::Status AddChange(Topic& topic);
  absl::Status CheckTruncate(const SinkRoute& route, const Partition& partition);
  void Refuse(v1::RefusalCode code, std::string reason, std::string remedy);
  absl::Status Flush(Topic& topic);

  const SinkConfig& config_;
  Pipeline& pipeline_;
  const Connection& connection_;
  const Submit submit_;
  const size_t max_request_bytes_;
  std::map<std::string, Topic, std::less<>> topics_;
  formats::Record record_;
  // The refusal of `record_` is this class's own, and quotes no value.
  bool refused_here_ = false;
};

}  // namespace couchsync::kafka
