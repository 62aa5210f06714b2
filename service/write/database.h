#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/config.pb.h"
#include "proto/support/error.h"
#include "service/couch/client.h"
#include "service/couch/databases.h"
#include "service/metrics/metrics.h"
#include "service/write/audit.h"
#include "service/write/memory.h"

namespace couchdb_agent::write {

// Larger requests are no faster, and each one in flight is a copy outside the budget.
inline constexpr size_t kUsefulRequestBytes = size_t{4} << 20;

// Where a pipeline writes, and how.
struct Target {
  std::shared_ptr<couch::Client> client;
  // With its defaults filled in.
  v1::Settings settings;
};

// What the server says of a database that exists.
struct Layout {
  // The position of the shard that holds `id`.
  size_t ShardOf(std::string_view id) const;

  couch::DatabaseInfo info;
  std::vector<uint32_t> shard_starts;
  // It has no documents but design documents.
  bool empty = false;
  // The mean size of a document.
  size_t document_bytes = 0;
};

// Finds the layout, first creating the database if it is missing and the settings allow. Blocks.
absl::StatusOr<Layout> OpenDatabase(const Target& target, std::string_view name);

// Whether snapshot rows go out without a lookup.
enum class Optimism : uint8_t { kOff, kOn, kEnded };

// What the bulk writes to one database share. `layout` changes only while none
// is running.
struct Database {
  // Starts afresh with what the server says now.
  void Adopt(Layout current);

  bool replicated() const { return layout.info.shape.replicas > 1; }

  const std::string name;
  metrics::DatabaseMetrics& metrics;
  Memory& memory;
  const uint64_t memory_space = memory.NewSpace();
  Layout layout;
  Audit audit;
  std::atomic<Optimism> optimism = Optimism::kOff;
  // How many upserts in a row, snapshots aside, have turned out to create their document.
  std::atomic<int64_t> upserts_that_created = 0;
  // Halved when the server, or a proxy before it, refuses a request for its size. It grows back
  // slowly, in case that limit has been lifted.
  std::atomic<size_t> request_limit = kUsefulRequestBytes;
};

// The most JSON to put in one request.
size_t RequestBytes(const Database& database, const v1::Settings& settings);

}  // namespace couchdb_agent::write
