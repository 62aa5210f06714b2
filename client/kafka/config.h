#pragma once

// The configuration file of a sink or a source, checked. docs/kafka.md lists its keys.

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/options.h"
#include "client/kafka/properties.h"

namespace couchsync::kafka {

// The name under which `merger_library` is to be loaded.
inline constexpr char kLibraryMerger[] = "merger-library";

struct CommonConfig {
  std::string name;
  // librdkafka's properties, as the user set them.
  Properties consumer;
  Properties producer;
  std::string dead_letter_topic;

  // What the file says about CouchDB. `settings` has the agent's names.
  Properties settings;
  std::string username;
  std::string password;
  std::string truststore_path;
  std::string truststore_password;
  // A path. Only a sink has one.
  std::string merger_library;
};

struct SinkRoute {
  std::string topic;
  std::string database;
  std::vector<std::string> id_fields;
};

struct SinkConfig {
  CommonConfig common;
  std::vector<SinkRoute> routes;
  // Mapped to a database, but left out of `topics`.
  std::vector<std::string> ignored_topics;
  formats::Format format = formats::Format::kAuto;
};

struct SourceRoute {
  std::string topic;
  std::string database;
  std::string since = "0";
};

struct SourceConfig {
  CommonConfig common;
  std::vector<SourceRoute> routes;
  std::string checkpoint_topic;
  // 0 is the agent's default.
  int max_batch_size = 0;
};

// Each takes the other's keys too, so one file can serve both. A failure names the key at fault.
absl::StatusOr<SinkConfig> ParseSinkConfig(std::string_view text);
absl::StatusOr<SourceConfig> ParseSourceConfig(std::string_view text);

}  // namespace couchsync::kafka
