#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "tests/faults/model/model.h"
#include "tests/faults/model/stage.h"

namespace couchdb_agent::test {

// What is known about a batch before it is sent.
struct Expectation {
  std::string checkpoint;
  std::vector<Verdict> verdicts;  // By row.
  // The path of a document that only this batch writes, or empty. Its `a` is `witness_value`.
  std::string witness_path;
  int64_t witness_value = 0;
};

// Checks each result as it arrives: it comes in order, accounts for every row, refuses exactly the
// rows that the model refuses, and acknowledges nothing that cannot be read at that very moment.
// Thread-safe.
class Auditor {
 public:
  explicit Auditor(const Stage& stage) : stage_(stage) {}

  void Expect(Expectation expectation);
  void Check(const v1::WriteBatchResponse& result);

  // The batches in flight will be sent again. A replayed insert meets the state that later changes
  // left, so it can no longer be required to fail.
  void NoteReplay();

  std::vector<std::string> TakeComplaints();
  int64_t replays() const;

 private:
  struct Pending {
    Expectation expectation;
    bool replayed = false;
  };

  const Stage& stage_;
  mutable std::mutex mutex_;
  std::deque<Pending> pending_;
  std::vector<std::string> complaints_;
  int64_t replays_ = 0;
};

}  // namespace couchdb_agent::test
