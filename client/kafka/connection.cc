#include "client/kafka/connection.h"

#include <fmt/format.h>
#include <syslog.h>

#include <array>

#include "absl/strings/match.h"
#include "proto/support/status_macros.h"

namespace couchsync::kafka {
namespace {

constexpr int kBrokerTries = 10;
constexpr int kBrokerTryMilliseconds = 1500;
constexpr int kMetadataMilliseconds = 10'000;

using Conf = Owned<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using Metadata = Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy>;
using Reason = std::array<char, 512>;

absl::StatusOr<Conf> MakeConf(const Connection::Options& options) {
  for (const auto& [name, value] : options.required) {
    const auto given = options.properties.find(name);
    if (given != options.properties.end() && !absl::EqualsIgnoreCase(given->second, value)) {
      return absl::InvalidArgumentError(fmt::format(
          "The Kafka property {} must stay \"{}\", or records could be lost", name, value));
    }
  }
  Conf conf(rd_kafka_conf_new());
  Reason reason{};
  for (const Properties* layer : {&options.defaults, &options.properties, &options.required}) {
    for (const auto& [name, value] : *layer) {
      if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), reason.data(),
                            reason.size()) != RD_KAFKA_CONF_OK) {
        return absl::InvalidArgumentError(
            fmt::format("The Kafka property {} is refused: {}", name, reason.data()));
      }
    }
  }
  return conf;
}

}  // namespace

absl::Status KafkaFailure(std::string_view action, rd_kafka_resp_err_t error) {
  return absl::UnavailableError(fmt::format("Cannot {}: {}", action, rd_kafka_err2str(error)));
}

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(Options options, Monitor& monitor,
                                                             const std::stop_token& stop) {
  options.defaults.emplace("client.id", "couchsync");
  ASSIGN_OR_RETURN(Conf conf, MakeConf(options));
  std::unique_ptr<Connection> connection(new Connection(std::move(options), monitor));
  connection->SetCallbacks(conf.get());
  Reason reason{};
  connection->handle_ =
      rd_kafka_new(connection->options_.type, conf.get(), reason.data(), reason.size());
  if (connection->handle_ == nullptr) {
    return absl::InvalidArgumentError(
        fmt::format("The Kafka properties are refused: {}", reason.data()));
  }
  std::ignore = conf.release();  // The client owns it now.
  RETURN_IF_ERROR(connection->AwaitBroker(stop));
  return connection;
}

Connection::~Connection() {
  if (handle_ != nullptr) rd_kafka_destroy_flags(handle_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

void Connection::Abandon(std::unique_ptr<Connection> connection) {
  Connection* const kept = connection.release();
  const std::lock_guard lock(kept->mutex_);
  kept->abandoned_ = true;
}

void Connection::SetCallbacks(rd_kafka_conf_t* conf) {
  rd_kafka_conf_set_opaque(conf, this);
  rd_kafka_conf_set_log_cb(
      conf, [](const rd_kafka_t* handle, int level, const char* facility, const char* text) {
        static_cast<Connection*>(rd_kafka_opaque(handle))->Log(level, facility, text);
      });
  // The log has the same in words.
  rd_kafka_conf_set_error_cb(conf, [](rd_kafka_t*, int, const char*, void* self) {
    static_cast<Connection*>(self)->monitor_.errors.Increment();
  });
  if (options_.on_rebalance) {
    rd_kafka_conf_set_rebalance_cb(conf, [](rd_kafka_t*, rd_kafka_resp_err_t event,
                                            rd_kafka_topic_partition_list_t* list, void* self) {
      static_cast<Connection*>(self)->options_.on_rebalance(event, *list);
    });
  }
  if (options_.on_delivery) {
    rd_kafka_conf_set_dr_msg_cb(conf, [](rd_kafka_t*, const rd_kafka_message_t* sent, void* self) {
      static_cast<Connection*>(self)->options_.on_delivery(*sent);
    });
  }
}

void Connection::Log(int level, std::string_view facility, const std::string& text) {
  // Consumers and producers get the same properties, and each would remark on the other's.
  if (facility == "CONFWARN" && absl::StrContains(text, "will be ignored by this")) return;
  // Each line starts with the name of one of the library's threads.
  const size_t thread_end = text.starts_with("[thrd:") ? text.find("]: ") : std::string::npos;
  const std::string line = thread_end == std::string::npos ? text : text.substr(thread_end + 3);
  const std::lock_guard lock(mutex_);
  if (level <= LOG_ERR) last_failure_ = line;
  if (!abandoned_) monitor_.log("Kafka: " + line);
}

absl::Status Connection::AwaitBroker(const std::stop_token& stop) {
  for (int i = 0; i < kBrokerTries; ++i) {
    if (stop.stop_requested()) return absl::CancelledError("Stopped");
    const rd_kafka_metadata_t* reply = nullptr;
    if (rd_kafka_metadata(handle_, 0, nullptr, &reply, kBrokerTryMilliseconds) == 0) {
      rd_kafka_metadata_destroy(reply);
      return absl::OkStatus();
    }
  }
  const std::lock_guard lock(mutex_);
  return absl::UnavailableError(
      fmt::format("No Kafka broker answered at {}. Check bootstrap.servers, and the TLS and SASL "
                  "properties. {}",
                  options_.properties.at("bootstrap.servers"), last_failure_));
}

absl::Status Connection::status() const {
  Reason reason{};
  if (rd_kafka_fatal_error(handle_, reason.data(), reason.size()) == 0) return absl::OkStatus();
  return absl::UnavailableError(fmt::format("The Kafka client failed: {}", reason.data()));
}

absl::StatusOr<int> Connection::CountPartitions(const std::string& topic) const {
  const Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> handle(
      rd_kafka_topic_new(handle_, topic.c_str(), nullptr));
  const rd_kafka_metadata_t* reply = nullptr;
  rd_kafka_resp_err_t error =
      handle ? rd_kafka_metadata(handle_, 0, handle.get(), &reply, kMetadataMilliseconds)
             : rd_kafka_last_error();
  const Metadata metadata(reply);
  if (error == 0)
    error = metadata->topic_cnt == 1 ? metadata->topics->err : RD_KAFKA_RESP_ERR__FAIL;
  if (error == 0) return metadata->topics->partition_cnt;
  if (error != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
    return KafkaFailure("look up the topic " + topic, error);
  }
  return absl::NotFoundError(fmt::format("The topic {} does not exist", topic));
}

}  // namespace couchsync::kafka
