#pragma once

// Parsing with a bound on memory. Two bytes on the wire can be forty once parsed, so the limit on
// a message's size is not enough.

#include <google/protobuf/arena.h>
#include <google/protobuf/message.h>
#include <grpcpp/support/byte_buffer.h>

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace couchdb_agent::rpc {

// Empties `message` into one piece of memory, unless it is longer than `max_bytes`.
absl::StatusOr<grpc::Slice> Flatten(grpc::ByteBuffer& message, size_t max_bytes);

inline std::string_view View(const grpc::Slice& bytes) {
  return {reinterpret_cast<const char*>(bytes.begin()), bytes.size()};
}

enum class Parsed { kWhole, kMalformed, kTooManyValues };

// Parses into `message`, which lives on an arena, and gives up when that grows by too much.
Parsed ParseWithinBounds(std::string_view bytes, google::protobuf::Message& message);

// The same, with the error that a caller gets for its request.
absl::Status ParseRequest(std::string_view bytes, google::protobuf::Message& request);

// Parses into `request` all but the message field with this number, whose occurrences it returns
// unparsed. More than `max_occurrences` are refused.
absl::StatusOr<std::vector<std::string_view>> ParseAllBut(int field_number, size_t max_occurrences,
                                                          std::string_view bytes,
                                                          google::protobuf::Message& request);

}  // namespace couchdb_agent::rpc
