#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "client/formats/options.h"
#include "client/formats/record.h"

namespace couchsync::formats {

// Turns the messages of one topic into records. For one thread at a time.
//
// With Format::kDebezium every value is an event or a flattened record, with kJson a document (also
// inside Kafka Connect's schema and payload), and with kAuto whichever it looks like. The key
// columns are Options::keys. With none, they are the fields of an event's message key, or a
// document's `_id`, for which the message key stands in when it is missing.
class MessageDecoder {
 public:
  explicit MessageDecoder(Options options);
  ~MessageDecoder();

  // Overwrites `record`, or returns false for a message that holds no row, such as a heartbeat. A
  // missing or `null` value is a tombstone, which deletes the document that `key` names.
  bool Decode(std::optional<std::string_view> key, std::optional<std::string_view> value,
              Record& record);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace couchsync::formats
