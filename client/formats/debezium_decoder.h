#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "client/formats/event_parser.h"
#include "client/formats/layout.h"
#include "client/formats/options.h"
#include "client/formats/record.h"

namespace couchsync::formats {

// Whether `json` can only have come from Debezium: an event, a flattened record with its marks, a
// heartbeat with its schema, or a note on a transaction or a schema change.
bool LooksLikeDebezium(const Json& json);

// Whether an event or a flattened record deletes its row.
bool IsDeleteEvent(const Json& payload);

// A heartbeat has too little in it to be told from a row for sure.
bool IsHeartbeat(const Json& payload);

// Makes changes of Debezium's events and flattened records. A failure is a row's.
class DebeziumDecoder {
 public:
  explicit DebeziumDecoder(const Options& options);

  // Returns false for an event that holds no row. `key` is the message's, if it has one.
  absl::StatusOr<bool> Decode(const Event& event, const Event* key, Record& record);

  // Deletes the row that a message key with named fields stands for.
  absl::Status DecodeTombstone(const Event& key, Record& record);

 private:
  absl::StatusOr<bool> DecodeEnvelope(const Event& event, const Event* key, Record& record);
  absl::Status DecodeDelete(const Event& image, const Event* key, Record& record);
  absl::Status DecodeRow(const Event& image, Op op, Record& record);
  absl::Status AddOldKey(const Event& before, const Event& after, Record& record);
  absl::Status CheckOrigin(const Json& source);
  void ChooseTable(std::string_view name);

  const Options& options_;
  const Spelling spelling_;
  LayoutCache layouts_;
  // The name and wanted keys of the current event's table, and the layout of its row.
  Table table_;
  const Layout* layout_ = nullptr;
  // The database and schema that each table name came from.
  absl::flat_hash_map<std::string, std::pair<std::string, std::string>> origins_;
  bool has_seen_envelope_ = false;
};

}  // namespace couchsync::formats
