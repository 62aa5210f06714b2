#pragma once

#include <cstddef>

namespace couchdb_agent {

// The largest gRPC message that an agent takes unless its operator says otherwise: twice the
// largest document of a default CouchDB.
inline constexpr size_t kDefaultMaxMessageBytes = size_t{16} << 20;

// How deep arrays and objects may nest in a JSON document.
inline constexpr int kMaxNesting = 200;

// The most columns of a typed row.
inline constexpr int kMaxColumns = 4096;

// The most changes in one batch.
inline constexpr int kMaxBatchChanges = 100'000;

// The most entities of one pipeline.
inline constexpr int kMaxEntities = 10'000;

}  // namespace couchdb_agent
