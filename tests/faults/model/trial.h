#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "tests/faults/model/stage.h"

namespace couchdb_agent::test {

// FAULTS_SEED, or else a new seed. A seed fixes the changes; the timing is the machine's.
uint64_t TrialSeed();

struct TrialPlan {
  uint64_t seed = TrialSeed();
  Hazards hazards;
  // The trial goes on until it has sent this many changes, and injected this many faults.
  int64_t changes = 5'000;
  int64_t faults = 0;
  int keys = 300;       // Of each table.
  int spread = 16;      // See Workload.
  int batch_rows = 40;  // At most.
  int rounds_per_outage = 1;
  std::string settings;  // The pipeline's Settings in text format.
  bool show_progress = false;
};

struct TrialReport {
  uint64_t seed = 0;
  int64_t changes = 0;
  int64_t batches = 0;
  int64_t truncates = 0;
  int64_t replays = 0;
  int64_t comparisons = 0;
  int64_t documents_compared = 0;
  Tally faults;
  // Each document that departs from the model, with its changes since it was last right.
  std::vector<std::string> differences;
  // Results that the Auditor objects to, and a failure that ended the writer.
  std::vector<std::string> wrong_results;

  bool passed() const { return differences.empty() && wrong_results.empty(); }
};

std::ostream& operator<<(std::ostream& stream, const TrialReport& report);

// Sends random changes to three tables, one for each insert conflict strategy, through the client
// library and the real agent into real CouchDB. It works in rounds, each of many batches in flight
// and perhaps an outage, and compares every database with the model after each. The first round
// that shows a difference is the last.
TrialReport RunTrial(const TrialPlan& plan);

}  // namespace couchdb_agent::test
