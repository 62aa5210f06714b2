#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "couchdb/agent/v1/write.pb.h"
#include "proto/support/error.h"
#include "tests/faults/model/dice.h"
#include "tests/faults/model/model.h"

namespace couchdb_agent::test {

// The columns and key of the workload's tables, as an Entity in text format.
inline constexpr char kWorkloadTable[] = R"(
    columns { name: "id" type: DATA_TYPE_STRING }
    columns { name: "a" type: DATA_TYPE_LONG }
    columns { name: "b" type: DATA_TYPE_LONG }
    columns { name: "c" type: DATA_TYPE_LONG }
    keys: "id")";

struct EditBatch {
  std::vector<Edit> edits;
  bool snapshot = false;
  bool typed = false;  // Typed rows, or else JSON documents.
};

// Random changes to one table.
//
// A few keys are hot all the time. But a later write to a hot key hides an earlier one that was
// lost, so others are hot only while a window slides over them: each of those ends in a race whose
// outcome stays visible. The rest is a long tail.
class Workload {
 public:
  // Once in `spread` changes the window moves on by a key, and about as often one goes to the tail.
  Workload(uint64_t seed, int keys, int spread) : dice_(seed), keys_(keys), spread_(spread) {}

  // From 1 to `max_rows` changes. A snapshot repeats some documents of `model` as they are.
  EditBatch Next(int max_rows, const Model& model);

 private:
  std::string NextKey();
  Edit WholeEdit(Edit::Kind kind);
  Edit ChangeEdit(bool typed);
  Edit SnapshotEdit(const Model& model);

  Dice dice_;
  int keys_;
  int spread_;
  int64_t serial_ = 0;
};

// The batch as a hub would send it.
v1::WriteBatchRequest ToRequest(const EditBatch& batch);

}  // namespace couchdb_agent::test
