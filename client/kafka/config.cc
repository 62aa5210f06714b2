#include "client/kafka/config.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "proto/support/limits.h"
#include "proto/support/status_macros.h"

namespace couchsync::kafka {
namespace {

constexpr char kSinkDatabases[] = "sink-topics-to-databases-mapping";
constexpr char kSourceDatabases[] = "source-topics-to-databases-mapping";
constexpr char kIdFields[] = "topics-to-id-fields-mapping";
constexpr char kSince[] = "databases-to-changes-since-mapping";
constexpr char kDeadLetterTopic[] = "errors.deadletterqueue.topic.name";
constexpr char kRetries[] = "max-conflicting-docs-fetch-retries";
constexpr char kBatchSize[] = "max-source-batch-size";
constexpr char kJavaLatestWins[] = "com.xebia.kafka.connect.couchdb.merging.LatestWinsMerger";

constexpr auto kKnownKeys = std::to_array<std::string_view>(
    {"name", "bootstrap.servers", "host", "port", "ssl", "ssl-truststore-path",
     "ssl-truststore-password", "username", "password", "topics", kSinkDatabases, kIdFields,
     "merger", "merger-library", "merger-argument", kRetries, "value-format", kSourceDatabases,
     kSince, kBatchSize, "checkpoint-topic", kDeadLetterTopic, "errors.tolerance", "converter",
     "key.converter", "value.converter",
     // These say how Kafka Connect runs a connector, and mean nothing here.
     "connector.class", "tasks.max", "key.converter.schemas.enable",
     "value.converter.schemas.enable", "errors.deadletterqueue.context.headers.enable",
     "errors.deadletterqueue.topic.replication.factor"});

constexpr auto kKnownPrefixes = std::to_array<std::string_view>(
    {"kafka.", "consumer.override.", "producer.override.", "couchdb.", "config.providers"});

using Pairs = std::vector<std::pair<std::string, std::string>>;

template <typename... Arguments>
absl::Status Wrong(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return absl::InvalidArgumentError(fmt::format(format, std::forward<Arguments>(arguments)...));
}

std::vector<std::string> SplitList(const std::string& text, char separator) {
  std::vector<std::string> items = absl::StrSplit(text, separator, absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

absl::Status CheckTopicName(std::string_view key, const std::string& topic) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
  };
  if (std::ranges::all_of(topic, allowed)) return absl::OkStatus();
  return Wrong("{}: \"{}\" is not a topic's name, which has letters, digits, '.', '_' and '-'", key,
               topic);
}

// Only a database's name can hold a slash, so the split is at the other side's end.
absl::StatusOr<Pairs> ReadMapping(Properties& file, const std::string& key, std::string_view form) {
  const bool topic_first = form.starts_with("TOPIC");
  Pairs pairs;
  for (const std::string& item : SplitList(file[key], ',')) {
    const size_t slash = topic_first ? item.find('/') : item.rfind('/');
    if (slash == std::string::npos || slash == 0 || slash + 1 == item.size()) {
      return Wrong("{}: \"{}\" is not of the form {}", key, item, form);
    }
    pairs.emplace_back(absl::StripAsciiWhitespace(item.substr(0, slash)),
                       absl::StripAsciiWhitespace(item.substr(slash + 1)));
    if (topic_first) RETURN_IF_ERROR(CheckTopicName(key, pairs.back().first));
  }
  return pairs;
}

absl::StatusOr<Properties> ReadUniqueMapping(Properties& file, const std::string& key,
                                             std::string_view form) {
  ASSIGN_OR_RETURN(const Pairs pairs, ReadMapping(file, key, form));
  Properties mapping;
  for (const auto& [left, right] : pairs) {
    if (!mapping.emplace(left, right).second) return Wrong("{} names {} twice", key, left);
  }
  return mapping;
}

absl::StatusOr<Properties> ReadKnownKeys(std::string_view text) {
  ASSIGN_OR_RETURN(Properties file, ParseProperties(text));
  for (const auto& entry : file) {
    const auto is_prefix = [&](std::string_view prefix) { return entry.first.starts_with(prefix); };
    if (std::ranges::count(kKnownKeys, entry.first) == 0 &&
        std::ranges::none_of(kKnownPrefixes, is_prefix)) {
      return Wrong(
          "unknown key \"{}\". A librdkafka property starts with \"kafka.\", and a setting "
          "of the agent with \"couchdb.\"",
          entry.first);
    }
  }
  RETURN_IF_ERROR(ResolveReferences(file));
  return file;
}

void CopyPrefixed(const Properties& file, std::string_view prefix, Properties& into) {
  for (const auto& [key, value] : file) {
    if (key.starts_with(prefix)) into[key.substr(prefix.size())] = value;
  }
}

void CopyIfSet(Properties& file, const std::string& key, const std::string& name,
               Properties& into) {
  if (!file[key].empty()) into[name] = file[key];
}

absl::Status CheckConnectKeys(Properties& file) {
  for (const char* key : {"converter", "key.converter", "value.converter"}) {
    const auto is = [&](const char* name) { return absl::EndsWithIgnoreCase(file[key], name); };
    if (!file[key].empty() && !is(".JsonConverter") && !is(".StringConverter") &&
        !is(".ByteArrayConverter")) {
      return Wrong("{}: records must be JSON, and {} is not available", key, file[key]);
    }
  }
  const std::string tolerance = absl::AsciiStrToLower(file["errors.tolerance"]);
  if (!tolerance.empty() && tolerance != (file[kDeadLetterTopic].empty() ? "none" : "all")) {
    return Wrong("errors.tolerance is \"all\" with {}, and \"none\" without: nothing is dropped",
                 kDeadLetterTopic);
  }
  return CheckTopicName(kDeadLetterTopic, file[kDeadLetterTopic]);
}

absl::StatusOr<CommonConfig> ReadCommon(Properties& file) {
  RETURN_IF_ERROR(CheckConnectKeys(file));
  CommonConfig common{.name = file["name"],
                      .dead_letter_topic = file[kDeadLetterTopic],
                      .username = file["username"],
                      .password = file["password"],
                      .truststore_path = file["ssl-truststore-path"],
                      .truststore_password = file["ssl-truststore-password"]};
  if (common.name.empty()) return Wrong("name is missing. Kafka keeps the position under it");

  CopyIfSet(file, "bootstrap.servers", "bootstrap.servers", common.consumer);
  CopyPrefixed(file, "kafka.", common.consumer);
  if (!common.consumer.contains("bootstrap.servers")) {
    return Wrong("bootstrap.servers is missing. Give the brokers as HOST:PORT,HOST:PORT");
  }
  common.producer = common.consumer;
  CopyPrefixed(file, "consumer.override.", common.consumer);
  CopyPrefixed(file, "producer.override.", common.producer);

  CopyIfSet(file, "host", "host", common.settings);
  CopyIfSet(file, "port", "port", common.settings);
  CopyIfSet(file, "ssl", "enableTls", common.settings);
  CopyPrefixed(file, "couchdb.", common.settings);
  return common;
}

absl::Status ReadSinkRoutes(Properties& file, SinkConfig& config) {
  ASSIGN_OR_RETURN(Properties databases, ReadUniqueMapping(file, kSinkDatabases, "TOPIC/DATABASE"));
  ASSIGN_OR_RETURN(Properties ids, ReadUniqueMapping(file, kIdFields, "TOPIC/FIELD"));
  const std::vector<std::string> topics = SplitList(file["topics"], ',');
  for (const std::string& topic : topics) {
    if (!databases.contains(topic)) {
      return Wrong("{} lacks the topic {}. Add {}/DATABASE", kSinkDatabases, topic, topic);
    }
  }
  if (databases.empty()) return Wrong("{} is missing. Give TOPIC/DATABASE", kSinkDatabases);
  for (const auto& [topic, database] : databases) {
    SinkRoute route{topic, database, SplitList(ids[topic], '+')};
    if (route.id_fields.empty()) {
      return Wrong("{} lacks the topic {}. Add {}/FIELD", kIdFields, topic, topic);
    }
    if (topic == config.common.dead_letter_topic) {
      return Wrong("{} is {}, which the sink reads", kDeadLetterTopic, topic);
    }
    if (topics.empty() || std::ranges::count(topics, topic) > 0) {
      config.routes.push_back(std::move(route));
    } else {
      config.ignored_topics.push_back(topic);
    }
  }
  return absl::OkStatus();
}

absl::Status ReadSourceRoutes(Properties& file, SourceConfig& config) {
  ASSIGN_OR_RETURN(const Pairs pairs, ReadMapping(file, kSourceDatabases, "TOPIC/DATABASE"));
  ASSIGN_OR_RETURN(Properties since, ReadUniqueMapping(file, kSince, "DATABASE/SINCE"));
  if (pairs.empty()) return Wrong("{} is missing. Give TOPIC/DATABASE", kSourceDatabases);
  for (const auto& [topic, database] : std::set(pairs.begin(), pairs.end())) {
    if (topic == config.checkpoint_topic) {
      return Wrong("checkpoint-topic is {}, which also takes documents", topic);
    }
    config.routes.push_back({topic, database, since.contains(database) ? since[database] : "0"});
  }
  for (const auto& [database, seq] : since) {
    if (std::ranges::count(config.routes, database, &SourceRoute::database) == 0) {
      return Wrong("{} names the database {}, which {} lacks", kSince, database, kSourceDatabases);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<SinkConfig> ParseSinkConfig(std::string_view text) {
  ASSIGN_OR_RETURN(Properties file, ReadKnownKeys(text));
  SinkConfig config;
  ASSIGN_OR_RETURN(config.common, ReadCommon(file));
  RETURN_IF_ERROR(ReadSinkRoutes(file, config));

  Properties& settings = config.common.settings;
  CopyIfSet(file, "merger", "merger", settings);
  CopyIfSet(file, "merger-argument", "mergerArgument", settings);
  CopyIfSet(file, kRetries, "conflictRetries", settings);
  std::string& merger = settings["merger"];
  config.common.merger_library = file["merger-library"];
  if (!config.common.merger_library.empty()) {
    if (!merger.empty()) return Wrong("merger and merger-library are both set. Leave one out");
    merger = kLibraryMerger;
  }
  if (merger.empty() || merger == kJavaLatestWins) merger = "latest-wins";

  const std::string format = absl::AsciiStrToLower(file["value-format"]);
  if (format == "json") {
    config.format = formats::Format::kJson;
  } else if (format == "debezium") {
    config.format = formats::Format::kDebezium;
  } else if (!format.empty() && format != "auto") {
    return Wrong("value-format is \"{}\", and must be auto, json or debezium", format);
  }
  return config;
}

absl::StatusOr<SourceConfig> ParseSourceConfig(std::string_view text) {
  ASSIGN_OR_RETURN(Properties file, ReadKnownKeys(text));
  SourceConfig config{.checkpoint_topic = file["checkpoint-topic"]};
  if (config.checkpoint_topic.empty()) config.checkpoint_topic = "couchsync-checkpoints";
  RETURN_IF_ERROR(CheckTopicName("checkpoint-topic", config.checkpoint_topic));
  ASSIGN_OR_RETURN(config.common, ReadCommon(file));
  RETURN_IF_ERROR(ReadSourceRoutes(file, config));

  int& size = config.max_batch_size;
  if (!file[kBatchSize].empty() && (!absl::SimpleAtoi(file[kBatchSize], &size) || size < 1 ||
                                    size > couchdb_agent::kMaxBatchChanges)) {
    return Wrong("{} must be a number from 1 to {}", kBatchSize, couchdb_agent::kMaxBatchChanges);
  }
  return config;
}

}  // namespace couchsync::kafka
