#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "client/formats/options.h"
#include "client/formats/record.h"

namespace couchsync::formats {

// What the messages of one partition have said so far.
struct PartitionHistory {
  // Another reader may have taken the messages between the last and the next, so a tombstone no
  // longer counts as the echo of the last delete, unless it could be nothing else.
  void OnGap() { started = started && awaits_tombstone; }

  bool started = false;
  // The key of the last message if that was a delete event; empty for one with no key.
  std::optional<std::string> deleted_key;
  // The tombstone that may follow the last message would be misread without it, so whoever starts
  // over must read that message again.
  bool awaits_tombstone = false;
  // The database, schema and name of the first table that an event came from.
  std::string table;
  bool has_several_tables = false;
};

// Turns the messages of one topic into records. For one thread at a time.
//
// With Format::kDebezium every value is an event or a flattened record, with kJson a document (also
// inside Kafka Connect's schema and payload), and with kAuto whichever it looks like. The key
// columns are Options::keys. A document or a delete that lacks them takes them from a message key
// that names them; a key of one bare value stands in only for `_id`.
class MessageDecoder {
 public:
  explicit MessageDecoder(Options options);
  ~MessageDecoder();

  // Overwrites `record`, or returns false for a message that holds no row, such as a heartbeat. A
  // missing or `null` value is a tombstone, which deletes the document that `key` names, unless
  // it only repeats the delete event before it.
  bool Decode(std::optional<std::string_view> key, std::optional<std::string_view> value,
              PartitionHistory& history, Record& record);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace couchsync::formats
