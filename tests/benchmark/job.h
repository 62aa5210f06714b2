#pragma once

#include <string>
#include <vector>

#include "tests/benchmark/rows.h"

namespace couchdb_agent::bench {

// The spec's defaults.
inline constexpr int kBatchSize = 1000;
inline constexpr size_t kBatchBytes = size_t{8} << 20;
inline constexpr int kInFlight = 8;

// The documents of the usual seeded database, and how many of them a workload changes.
inline constexpr int kExisting = 100'000;
inline constexpr int kChanged = 50'000;

enum class Action { kInsert, kUpsert, kPatch, kDelete, kTruncate };

// A row of the input. Version 0 is what a seeded database holds.
struct Edit {
  int key = 0;
  int version = 0;
};

// Edits for one of a job's databases.
struct Chunk {
  int entity = 0;
  std::vector<Edit> edits;
};

// What every contender of a workload is asked to do.
struct Job {
  Action action = Action::kInsert;
  Table table;
  // The keys below this are in the database beforehand.
  int existing = 0;
  // Each key at most once.
  std::vector<Edit> edits;
  bool snapshot = false;
  // A key belongs to the database numbered key % entities.
  int entities = 1;

  Part part() const;

  // The edits in order, in chunks of at most `rows`.
  std::vector<Chunk> Chunks(int rows) const;

  // How many of the rows fit a request of the spec's size.
  int RowsPerRequest() const;

  // The edits, a document on each line. `extra` is added to each.
  std::string JsonLines(const Json& extra = Json::object()) const;
};

// The first `count` keys, in order.
std::vector<Edit> FirstKeys(int count, int version);

// `count` of the keys below `bound`, in an order that follows from `version`.
std::vector<Edit> RandomKeys(int count, int bound, int version);

}  // namespace couchdb_agent::bench
