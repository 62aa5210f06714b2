#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "tests/benchmark/lab.h"
#include "tests/benchmark/workload.h"

namespace couchdb_agent::bench {
namespace {

constexpr char kMethod[] = R"(
Method:
  The contenders of a workload run one after another on one CouchDB, in reverse order every other
  round. Each run gets a new agent and new databases with q=8; existing documents are a copy of the
  same shard files. Compaction and file compression are off. Documents are 0.9 KB unless stated.
  Inputs are ready before the clock starts, and a program is timed from its start to its end. After
  each run the stored ids and revisions are checked, and 1,000 bodies. A ratio is the median of the
  rounds' ratios to the workload's first contender; µs/doc is CPU time.

Contenders:
  recipe             the spec's: 1,000 a request, 8 in flight, gzip, lookups in _all_docs
  grpc               typed rows through the client library to an agent process
  couchsync          the command, with its embedded agent; load reads JSON Lines
  couchimport-tuned  couchimport -b 1000 --parallelism 8
  couchimport        couchimport at its defaults
  couchbackup        couchbackup at its defaults
  kafka-sink         couchsync kafka-sink with its default merger, timed once it has joined

Workloads, at scale 1:
)";

struct Choices {
  std::vector<std::string> workloads;
  std::vector<std::string> contenders;
  double scale = 1;
  int rounds = 3;
  bool check_every_body = false;
};

struct Entry {
  Contender contender;
  std::vector<Sample> samples;
  bool failed = false;
};

bool Lists(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

std::string Figure(double value) {
  return fmt::format("{:.{}f}", value, std::abs(value) >= 100 ? 0 : std::abs(value) >= 10 ? 1 : 2);
}

std::string OtherFigures(const std::vector<Sample>& samples) {
  std::map<std::string, std::vector<double>> by_unit;
  for (const Sample& sample : samples) {
    for (const auto& [unit, value] : sample.others) by_unit[unit].push_back(value);
  }
  std::vector<std::string> figures;
  figures.reserve(by_unit.size());
  for (const auto& [unit, values] : by_unit) figures.push_back(Figure(Median(values)) + " " + unit);
  return fmt::format("{}", fmt::join(figures, ", "));
}

void PrintRow(const Workload& workload, const Entry& entry, const Entry& baseline) {
  if (entry.failed) {
    return fmt::print("| {} | {} | FAILED | | | |\n", workload.name, entry.contender.name);
  }
  std::vector<double> values;
  std::vector<double> ratios;
  for (size_t round = 0; round < entry.samples.size(); ++round) {
    values.push_back(entry.samples[round].value);
    if (&entry != &baseline && !baseline.failed) {
      ratios.push_back(values.back() / baseline.samples[round].value);
    }
  }
  fmt::print("| {} | {} | {} {} | {} to {} | {} | {} |\n", workload.name, entry.contender.name,
             Figure(Median(values)), workload.unit, Figure(std::ranges::min(values)),
             Figure(std::ranges::max(values)),
             ratios.empty() ? "" : fmt::format("{:.2f}", Median(ratios)),
             OtherFigures(entry.samples));
}

std::vector<Entry> ChosenEntries(std::vector<Contender> contenders, const Choices& choices) {
  const auto chosen = [&](const Contender& each) { return Lists(choices.contenders, each.name); };
  const bool filtered = std::ranges::any_of(contenders, chosen);
  std::vector<Entry> entries;
  for (Contender& contender : contenders) {
    if (!filtered || chosen(contender)) entries.push_back({std::move(contender)});
  }
  return entries;
}

// Says whether every run succeeded.
bool RunWorkload(const Workload& workload, Lab& lab, const Choices& choices) {
  std::vector<Entry> entries = ChosenEntries(workload.contenders(lab), choices);
  for (int round = 0; round < choices.rounds; ++round) {
    for (size_t i = 0; i < entries.size(); ++i) {
      Entry& entry = entries[round % 2 == 0 ? i : entries.size() - 1 - i];
      if (entry.failed) continue;
      const Stopwatch stopwatch;
      std::string result;
      try {
        result =
            Figure(entry.samples.emplace_back(entry.contender.run()).value) + " " + workload.unit;
      } catch (const std::exception& error) {
        entry.failed = true;
        result = error.what();
      }
      fmt::print(stderr, "  {}, {}, round {} ({:.1f} s in all): {}\n", workload.name,
                 entry.contender.name, round + 1, stopwatch.Seconds(), result);
    }
  }
  for (const Entry& entry : entries) PrintRow(workload, entry, entries.front());
  std::fflush(stdout);
  return std::ranges::none_of(entries, &Entry::failed);
}

int Main(int argc, char** argv) {
  std::vector<Workload> workloads;
  std::vector<std::string> names;
  std::string footer = kMethod;
  for (const auto& group :
       {WriteWorkloads(), AgentWorkloads(), StreamWorkloads(), ParseWorkloads()}) {
    for (const Workload& workload : group) {
      workloads.push_back(workload);
      names.push_back(workload.name);
      footer += fmt::format("  {:18} {}\n", workload.name, workload.description);
    }
  }

  Choices choices{.workloads = names};
  CLI::App app("Prints a Markdown table of medians, and its progress on standard error.",
               "tests/benchmark/run");
  app.footer(footer);
  app.add_option("-w,--workloads", choices.workloads, "Run only these")
      ->delimiter(',')
      ->check(CLI::IsMember(names).description(""));
  app.add_option("-c,--contenders", choices.contenders,
                 "Run only these; a workload that has none of them runs all of its own")
      ->delimiter(',');
  app.add_option("-s,--scale", choices.scale, "Multiplies every count of rows")
      ->check(CLI::Range(0.001, 100.0))
      ->capture_default_str();
  app.add_option("-r,--rounds", choices.rounds, "Runs of each contender")
      ->check(CLI::Range(1, 100))
      ->capture_default_str();
  app.add_flag("--check-every-body", choices.check_every_body, "In place of a sample");
  CLI11_PARSE(app, argc, argv);

  Lab lab(choices.scale, choices.check_every_body);
  fmt::print("Scale {}, rounds {}.\n\n", choices.scale, choices.rounds);
  fmt::print(
      "| workload | contender | median | range | ratio | also |\n|---|---|---|---|---|---|\n");
  bool passed = true;
  for (const Workload& workload : workloads) {
    if (Lists(choices.workloads, workload.name)) passed &= RunWorkload(workload, lab, choices);
  }
  return passed ? 0 : 1;
}

}  // namespace

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace couchdb_agent::bench

int main(int argc, char** argv) {
  try {
    return couchdb_agent::bench::Main(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
