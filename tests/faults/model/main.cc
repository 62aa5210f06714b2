// The model test at length, with every hazard at once. tests/faults/long builds and runs it.

#include <CLI/CLI.hpp>
#include <chrono>
#include <iostream>

#include "tests/faults/model/trial.h"

namespace couchdb_agent::test {
namespace {

int RunLongTrials(int argc, char** argv) {
  TrialPlan plan{.hazards = {.fault_percent = 10, .kill_agent = true, .kill_couchdb = true},
                 .changes = 1'000'000,
                 .faults = 1'000,
                 .keys = 1'000,
                 .spread = 64,
                 .batch_rows = 2'000,
                 .rounds_per_outage = 2,
                 .settings = "shards: 2",
                 .show_progress = true};
  std::vector<int> sizes = {1, Cluster::kSize};
  CLI::App app("Compares CouchDB with a model while the agent writes to it under faults.");
  app.add_option("--nodes", sizes, "Only this size of server")->check(CLI::IsMember(sizes));
  app.add_option("--changes", plan.changes, "The least number of changes")->capture_default_str();
  app.add_option("--faults", plan.faults, "The least number of faults")->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  bool passed = true;
  for (const int nodes : sizes) {
    std::cout << "== " << nodes << (nodes == 1 ? " node\n" : " nodes\n");
    plan.hazards.cluster = nodes > 1;
    const auto start = std::chrono::steady_clock::now();
    const TrialReport report = RunTrial(plan);
    std::cout << report << (std::chrono::steady_clock::now() - start) / std::chrono::seconds(1)
              << " seconds\n";
    passed &= report.passed();
  }
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace couchdb_agent::test

int main(int argc, char** argv) {
  try {
    return couchdb_agent::test::RunLongTrials(argc, argv);
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
  }
}
