#include "tests/benchmark/writers.h"

#include <unistd.h>

#include "tests/benchmark/recipe.h"

namespace couchdb_agent::bench {
namespace {

// A job without edits works on the whole database.
double DocumentsOf(const Job& job) { return job.edits.empty() ? job.existing : job.edits.size(); }

void AddOwnCosts(test::Process& process, double cpu_before, const Job& job, Sample& sample) {
  sample.others["own µs/doc"] = (process.CpuSeconds() - cpu_before) * 1e6 / DocumentsOf(job);
  sample.others["MiB peak"] = process.PeakRssBytes() / double{1 << 20};
}

}  // namespace

Sample Measure(const Stage& stage, const Job& job, const std::function<void()>& work) {
  const double cpu_before = stage.ServerCpuSeconds();
  const Stopwatch stopwatch;
  work();
  Sample sample{DocumentsOf(job) / stopwatch.Seconds()};
  sample.others["server µs/doc"] = (stage.ServerCpuSeconds() - cpu_before) * 1e6 / DocumentsOf(job);
  sample.others["MB file"] = stage.FileBytes() / 1e6;
  return sample;
}

Sample MeasureProgram(const Stage& stage, const Job& job, test::Process& program) {
  test::ProcessResult result;
  Sample sample = Measure(stage, job, [&] { result = program.Wait(std::chrono::hours(1)); });
  Require(result.exit_code == 0, "the program failed: " + result.err);
  AddOwnCosts(program, 0, job, sample);
  return sample;
}

Sample ByRecipe(const Stage& stage, const Job& job) {
  const Recipe recipe(job);
  std::vector<std::string> urls(job.entities);
  for (int i = 0; i < job.entities; ++i)
    urls[i] = stage.LoginUrl() + "/" + stage.database(i).name();
  return Measure(stage, job, [&] { recipe.Run(urls); });
}

Sample ByHub(Hub& hub, const Stage& stage, const Job& job, int rows_per_batch) {
  const std::vector<v1::WriteBatchRequest> batches = hub.Batches(job, rows_per_batch);
  const double cpu_before = hub.process().CpuSeconds();
  Sample sample = Measure(stage, job, [&] {
    if (job.action == Action::kTruncate) Require(hub.writer().Truncate(stage.database().name()));
    hub.Send(batches);
  });
  AddOwnCosts(hub.process(), cpu_before, job, sample);
  return sample;
}

Sample ByGrpc(const Stage& stage, const Job& job) {
  Hub hub(stage, job);
  return ByHub(hub, stage, job, job.RowsPerRequest());
}

Sample ByCouchsync(const Stage& stage, const Job& job) {
  const test::TempDir folder;
  std::vector<std::string> words = {"truncate"};
  if (job.action != Action::kTruncate) {
    words = {"load", folder.Write("rows.jsonl", job.JsonLines()), "--key", "_id"};
    if (job.action == Action::kPatch) words.emplace_back("--op=merge");
    if (job.action == Action::kDelete) words.emplace_back("--op=delete");
    if (job.action != Action::kInsert && !job.snapshot) words.emplace_back("--cdc");
  }
  words.push_back("--db=" + stage.database().name());
  sync();
  test::Process program(test::Couchsync(words), {.environment = stage.server().environment()});
  return MeasureProgram(stage, job, program);
}

Sample ByCouchimport(const Stage& stage, const Job& job, const std::vector<std::string>& flags) {
  std::vector<std::string> words = {"couchimport", "--type=jsonl",
                                    "--db=" + stage.database().name()};
  words.insert(words.end(), flags.begin(), flags.end());
  if (job.action != Action::kInsert) words.emplace_back("--overwrite");
  const Json extra = job.action == Action::kDelete ? Json{{"_deleted", true}} : Json::object();
  test::Process program(
      words, {.input = job.JsonLines(extra), .environment = {{"COUCH_URL", stage.LoginUrl()}}});
  return MeasureProgram(stage, job, program);
}

Contender Staged(std::string name, Lab& lab, const Nodes& nodes, const Job& job, const Way& way) {
  return {std::move(name), [&lab, nodes, job, way] {
            const Stage stage(lab, nodes, job);
            Sample sample = way(stage, job);
            stage.Check(job);
            return sample;
          }};
}

}  // namespace couchdb_agent::bench
