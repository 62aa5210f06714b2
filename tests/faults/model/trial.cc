#include "tests/faults/model/trial.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "client/lib/writer.h"
#include "proto/support/status_macros.h"
#include "tests/faults/model/auditor.h"
#include "tests/faults/model/workload.h"

namespace couchdb_agent::test {
namespace {

constexpr int kBatchesPerRound = 60;
constexpr int kBatchesInFlight = 20;  // Roughly: the client's window is in bytes.
constexpr int kBytesPerRow = 45;

int64_t Total(const Tally& tally) {
  int64_t total = 0;
  for (const auto& [name, count] : tally) total += count;
  return total;
}

std::string BodyIn(const Documents& documents, const std::string& id) {
  return documents.contains(id) ? documents.at(id).dump() : "missing";
}

struct Table {
  Table(const std::string& strategy, OnConflict on_conflict, const TrialPlan& plan)
      : name(absl::AsciiStrToLower(strategy)),
        entity(FromText<v1::Entity>(
            fmt::format("name: '{}' {} configuration {{ insert_conflict_strategy: {} }}", name,
                        kWorkloadTable, strategy))),
        model(on_conflict),
        workload(plan.seed + 1 + static_cast<int>(on_conflict), plan.keys, plan.spread) {}

  std::string name;
  v1::Entity entity;
  Model model;
  Workload workload;
  Documents last_compared;
  // By batch number, since the last comparison. A truncate is an empty batch.
  std::map<int64_t, EditBatch> history;
};

// A differing document, cut down to the changes that can have caused it.
std::string Explain(const Table& table, const std::string& id, const Documents& stored) {
  std::string text = fmt::format("{}/{}\n  model:  {}\n  stored: {}\n  before: {}", table.name, id,
                                 BodyIn(table.model.documents(), id), BodyIn(stored, id),
                                 BodyIn(table.last_compared, id));
  for (const auto& [number, batch] : table.history) {
    if (batch.edits.empty()) text += "\n  truncate";
    for (const Edit& edit : batch.edits) {
      if (edit.id != id && edit.old_id != id) continue;
      text += fmt::format("\n  {} {}: {}", batch.snapshot ? "snapshot" : "batch", number,
                          Describe(edit));
    }
  }
  return text;
}

class Trial {
 public:
  explicit Trial(const TrialPlan& plan)
      : plan_(plan), dice_(plan.seed), stage_(plan.seed, plan.hazards), report_{plan.seed} {
    tables_.emplace_back("FAIL", OnConflict::kFail, plan);
    tables_.emplace_back("UPSERT", OnConflict::kUpsert, plan);
    tables_.emplace_back("SKIP", OnConflict::kSkip, plan);
  }

  TrialReport Run() {
    if (const absl::Status status = RunRounds(); !status.ok()) {
      report_.wrong_results.push_back(
          fmt::format("The writer failed: {}\n{}", Message(status), stage_.agent().Log()));
    }
    report_.faults = stage_.faults();
    report_.replays = auditor_.replays();
    return report_;
  }

 private:
  absl::StatusOr<std::unique_ptr<couchsync::Pipeline>> OpenPipeline() {
    // The proxies may well break the check, which Pipeline::Open does not repeat.
    auto request = FromText<v1::ConfigureRequest>(
        fmt::format("skip_connection_check: true configuration {{ {} }}", plan_.settings));
    *request.mutable_host_credentials() = stage_.credentials();
    for (const Table& table : tables_) *request.add_entities() = table.entity;
    ASSIGN_OR_RETURN(auto agent, couchsync::Agent::Connect({stage_.agent().address()}));
    return couchsync::Pipeline::Open(std::move(agent), std::move(request),
                                     {.on_retry = [this](const auto&) { auditor_.NoteReplay(); }});
  }

  absl::Status RunRounds() {
    ASSIGN_OR_RETURN(const auto pipeline, OpenPipeline());
    const size_t window = kBatchesInFlight * kBytesPerRow * plan_.batch_rows / 2;
    couchsync::Writer writer(*pipeline, {.window_bytes = window,
                                         .on_result = [this](const v1::WriteBatchResponse& result) {
                                           auditor_.Check(result);
                                           return absl::OkStatus();
                                         }});
    const absl::Time start = absl::Now();
    for (int round = 1; report_.passed() && !Finished(); ++round) {
      RETURN_IF_ERROR(RunRound(writer, round));
      report_.wrong_results = auditor_.TakeComplaints();
      for (Table& table : tables_) Compare(table);
      if (plan_.show_progress) {
        std::cout << fmt::format("{:.0f} s: {} changes, {} faults\n",
                                 absl::ToDoubleSeconds(absl::Now() - start), report_.changes,
                                 Total(stage_.faults()))
                  << std::flush;
      }
    }
    return absl::OkStatus();
  }

  bool Finished() const {
    return report_.changes >= plan_.changes && report_.truncates > 0 && stage_.SawEveryKind() &&
           Total(stage_.faults()) >= plan_.faults;
  }

  // An outage begins with the window full. A cluster takes changes without its node, and more
  // while the node, now stale, rejoins.
  absl::Status RunRound(couchsync::Writer& writer, int round) {
    const bool outage = round % plan_.rounds_per_outage == 0;
    const int outage_at = kBatchesInFlight + dice_.Below(10);
    const int truncate_at = round % 3 == 2 ? dice_.Below(kBatchesPerRound) : -1;
    for (int step = 0; step < kBatchesPerRound; ++step) {
      if (outage && step == outage_at) stage_.BeginOutage();
      if (!stage_.Serving() || step == outage_at + kBatchesInFlight) stage_.EndOutage();
      Table& table = tables_[dice_.Below(tables_.size())];
      RETURN_IF_ERROR(step == truncate_at ? Truncate(writer, table) : Send(writer, table, step));
    }
    return writer.Flush();
  }

  absl::Status Truncate(couchsync::Writer& writer, Table& table) {
    table.model.Truncate();
    table.history[++serial_] = {};
    ++report_.truncates;
    return writer.Truncate(table.name).status();
  }

  absl::Status Send(couchsync::Writer& writer, Table& table, int step) {
    EditBatch& batch = table.history[++serial_] =
        table.workload.Next(plan_.batch_rows, table.model);
    Expectation expectation{.checkpoint = std::to_string(serial_)};
    if (dice_.Percent(25)) {
      const std::string id = fmt::format("witness{}", step);
      batch.edits.push_back(
          {Edit::Kind::kReplace, id, {{"id", id}, {"a", serial_}, {"b", 0}, {"c", 0}}});
      expectation.witness_path = fmt::format("/{}/{}", table.name, id);
      expectation.witness_value = serial_;
    }
    for (const Edit& edit : batch.edits) expectation.verdicts.push_back(table.model.Apply(edit));

    v1::WriteBatchRequest request = ToRequest(batch);
    request.set_entity(table.name);
    request.set_checkpoint(expectation.checkpoint);
    auditor_.Expect(std::move(expectation));
    ++report_.batches;
    report_.changes += request.changes_size();
    return writer.Write(request);
  }

  void Compare(Table& table) {
    Documents stored = stage_.Settled(table.name);
    for (const std::string& id : table.model.Differences(stored)) {
      report_.differences.push_back(Explain(table, id, stored));
    }
    ++report_.comparisons;
    report_.documents_compared += stored.size();
    table.last_compared = std::move(stored);
    table.history.clear();
  }

  const TrialPlan& plan_;
  Dice dice_;
  Stage stage_;
  Auditor auditor_{stage_};
  std::vector<Table> tables_;
  int64_t serial_ = 0;
  TrialReport report_;
};

}  // namespace

uint64_t TrialSeed() {
  const char* const chosen = std::getenv("FAULTS_SEED");
  return chosen != nullptr ? std::stoull(chosen) : std::random_device()();
}

std::ostream& operator<<(std::ostream& stream, const TrialReport& report) {
  stream << fmt::format(
      "{} changes in {} batches, {} truncates, {} replays\n"
      "{} comparisons of {} documents in all\n{} faults\n",
      report.changes, report.batches, report.truncates, report.replays, report.comparisons,
      report.documents_compared, Total(report.faults));
  for (const auto& [name, count] : report.faults) stream << fmt::format("{:8} {}\n", count, name);
  stream << fmt::format("{} differences and {} wrong results with FAULTS_SEED={}\n",
                        report.differences.size(), report.wrong_results.size(), report.seed);
  // The shortest histories are the easiest to follow.
  for (std::vector<std::string> shown : {report.differences, report.wrong_results}) {
    std::ranges::sort(shown, {}, &std::string::size);
    shown.resize(std::min<size_t>(shown.size(), 3));
    for (const std::string& text : shown) stream << text << '\n';
  }
  return stream;
}

TrialReport RunTrial(const TrialPlan& plan) {
  std::cout << "FAULTS_SEED=" << plan.seed << std::endl;
  return Trial(plan).Run();
}

}  // namespace couchdb_agent::test
