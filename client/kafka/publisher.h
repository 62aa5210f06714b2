#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>

#include <chrono>
#include <deque>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "client/kafka/config.h"
#include "client/kafka/producer.h"
#include "client/lib/feed_checkpoint.h"
#include "client/lib/pipeline.h"

namespace couchsync::kafka {

// Publishes one database to one topic, and keeps a checkpoint that never passes a change which
// Kafka has not confirmed. One thread calls Follow, and one other the rest.
class Publisher {
 public:
  Publisher(const SourceConfig& config, const SourceRoute& route, Pipeline& pipeline,
            Producer& producer, Monitor& monitor);

  // Takes this route's checkpoint, if the checkpoint topic has one. Call it before Follow.
  absl::Status Resume(const Properties& checkpoints);

  // Sends changes until it fails or is stopped.
  absl::Status Follow(const std::stop_token& stop);

  // Sends a checkpoint for what has been confirmed since the last: at most one a second, unless
  // `at_once`.
  absl::Status SaveCheckpoint(bool at_once, const std::stop_token& stop);

  // Kafka holds a checkpoint from this run.
  bool started() const { return started_; }
  // Kafka holds everything that was sent, and its checkpoint.
  bool settled();

 private:
  struct Sent {
    Delivery delivery;
    FeedCheckpoint next;
    int changes = 0;
  };

  absl::Status Publish(const v1::ReadChangesResponse& response, const std::stop_token& stop);
  absl::Status Publish(const v1::DocumentChange& change, const Delivery& delivery,
                       const std::stop_token& stop);
  Headers MakeHeaders(const v1::DocumentChange& change) const;

  const SourceConfig& config_;
  const SourceRoute& route_;
  Pipeline& pipeline_;
  Producer& producer_;
  Monitor& monitor_;
  const std::string key_;
  prometheus::Counter& published_;
  prometheus::Counter& dead_letters_;
  prometheus::Gauge& lag_;
  FeedCheckpoint start_;

  std::mutex mutex_;  // Guards the three below.
  std::deque<Sent> sent_;
  int64_t unconfirmed_ = 0;
  int64_t unread_ = 0;

  FeedCheckpoint confirmed_;
  FeedCheckpoint saved_;
  Delivery saving_;
  std::chrono::steady_clock::time_point next_save_;
  bool started_ = false;
};

}  // namespace couchsync::kafka
