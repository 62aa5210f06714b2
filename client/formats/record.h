#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "client/formats/options.h"
#include "couchdb/agent/v1/data.pb.h"
#include "couchdb/agent/v1/error.pb.h"

namespace couchsync::formats {

// What consecutive records share. Records with the same pointer can travel in one batch.
struct Table {
  // The source table that an event names; empty in other formats.
  std::string name;
  // For WriteBatchRequest.columns; empty when the changes are documents.
  google::protobuf::RepeatedPtrField<v1::Column> columns;
  // The key columns to configure the entity with, spelled as the changes spell them. A truncate
  // has no row to learn that from, so its keys are only what the options asked for.
  std::vector<std::string> keys;
  // The records are a stream of changes, not a snapshot: their order matters and keys repeat.
  bool is_change_stream = false;
};

// One row or event of an input.
struct Record {
  // What is skipped is a design document in an export or a feed.
  enum class Kind { kChange, kTruncate, kRefused, kSkipped };

  bool has_table() const { return kind == Kind::kChange || kind == Kind::kTruncate; }

  Kind kind = Kind::kChange;
  // The line on which it starts, from 1.
  int64_t line = 0;
  // Null unless has_table().
  std::shared_ptr<const Table> table;
  v1::Change change;
  // The key's values, joined and unescaped: for sorting and for counting repeats. Only the agent
  // knows the id itself.
  std::string key;
  // What the input held, as DeadLetterLine takes it.
  std::string original;
  // It was read from a dead-letter file, which holds only a part of its table.
  bool is_dead_letter = false;

  // Why it was refused, and what to do about it (may be empty).
  v1::RefusalCode code = v1::REFUSAL_CODE_UNSPECIFIED;
  std::string reason;
  std::string remedy;
};

}  // namespace couchsync::formats
