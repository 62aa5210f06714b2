#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "client/kafka/handles.h"
#include "client/lib/agent.h"

namespace couchsync::kafka {

// Consecutive records of one topic, and what they ask of CouchDB.
struct SinkBatch {
  struct Entry {
    int32_t partition = 0;
    int64_t offset = 0;
    // It is not committed before the next record of its partition, which may depend on it.
    bool awaits_next = false;
    // Kept only if it may be needed as a dead letter.
    Message record;
  };

  // Also the name of its entity.
  std::string topic;
  // Every record, whether or not it holds a change.
  std::vector<Entry> entries;
  v1::WriteBatchRequest request;
  // For each change of `request`, the index of its entry.
  std::vector<size_t> rows;
  // By the index of the entry.
  std::map<size_t, v1::Refusal> refused;
  // What a log may say of a refusal, whose reason can quote the record. By the same index.
  std::map<size_t, std::string> hints;
  // The batch is one record, which empties the database.
  bool truncate = false;
  // About what it takes in memory.
  size_t bytes = 0;
};

}  // namespace couchsync::kafka
