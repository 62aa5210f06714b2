#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/support/error.h"

namespace couchdb_agent::bench {

class Lab;

// What one run measured: the workload's figure, and others by their unit.
struct Sample {
  double value = 0;
  std::map<std::string, double> others;
};

struct Contender {
  std::string name;
  // Sets up, measures, checks the result and cleans up. Throws if anything is wrong.
  std::function<Sample()> run;
};

struct Workload {
  std::string name;
  std::string description;
  std::string unit;
  // The first is the baseline of the ratios.
  std::function<std::vector<Contender>(Lab&)> contenders;
};

// Writing to CouchDB, beside the spec's recipe and couchimport.
std::vector<Workload> WriteWorkloads();
// The agent's own costs.
std::vector<Workload> AgentWorkloads();
// Kafka and the changes feed.
std::vector<Workload> StreamWorkloads();
// Reading files.
std::vector<Workload> ParseWorkloads();

class Stopwatch {
 public:
  double Seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

double Median(std::vector<double> values);

inline void Require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

inline void Require(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(Message(status));
}

template <typename T>
T Require(absl::StatusOr<T> result) {
  Require(result.status());
  return *std::move(result);
}

}  // namespace couchdb_agent::bench
