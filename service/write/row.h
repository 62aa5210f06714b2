#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "proto/support/error.h"
#include "service/mapping/change.h"

namespace couchdb_agent::write {

struct OpenBatch;

// What a row takes beside its text: the list node, the id's place in the queue, and the allocator's
// own bytes.
inline constexpr size_t kRowOverheadBytes = 320;

enum class Effect : uint8_t {
  // It was given up, with its batch.
  kDropped,
  kWritten,
  kDeleted,
  kUnchanged,
  kSkipped,
  // A replayed insert that met a different document.
  kDoubtful,
  kRefused,
};

// What became of a row.
struct Verdict {
  Effect effect = Effect::kDropped;
  // Only for kDoubtful and kRefused. It has no index.
  std::shared_ptr<const v1::Refusal> refusal;
};

Verdict Refuse(std::string_view id, v1::RefusalCode code, std::string_view reason);

// Joins the two rows of a key change. The delete of the old id waits for the put of the new one,
// so that a put which is refused does not cost the old document.
struct KeyChange {
  bool PutFailed() const {
    return put.effect == Effect::kRefused || put.effect == Effect::kDropped;
  }

  std::string old_id;
  // Set under the writer's lock when the put has ended, and constant from then on.
  bool settled = false;
  Verdict put;
};

// A change on its way through the writer. Its id is held by whoever holds the row.
struct Row {
  mapping::Action action = mapping::Action::kPut;
  // Its position in its batch.
  int32_t index = 0;
  // What the row takes of the budget.
  size_t bytes = 0;
  std::string body;
  std::string image;
  std::shared_ptr<OpenBatch> batch;
  std::shared_ptr<KeyChange> key_change;
  Verdict verdict;

  bool DeletesOldKey() const { return key_change && action == mapping::Action::kDelete; }
  bool PutsNewKey() const { return key_change && action != mapping::Action::kDelete; }
};

// A list, so that rows move between owners without being copied.
using Rows = std::list<Row>;

// Rows, and the id of each.
struct KeyedRows {
  std::vector<std::string> ids;
  Rows rows;
};

// One row for each change, and two for a key change. They have no batch yet.
KeyedRows ToRows(std::vector<mapping::Change> changes);

// The changes of one id, which no one else may write until they are given back.
struct Claim {
  std::string_view id;
  Rows rows;
  // When given back: the rows without a verdict, which follow those in `rows`.
  Rows unfinished;
  // Why they have none; OK if their stream stopped.
  absl::Status failure;
};

}  // namespace couchdb_agent::write
