#include <fmt/core.h>

#include <sstream>
#include <unordered_map>

#include "tests/benchmark/writers.h"

namespace couchdb_agent::bench {
namespace {

// `documents_of` gives the array of documents that one line of `output` holds.
void CheckExport(const Job& job, const std::string& output,
                 const std::function<Json(Json)>& documents_of) {
  std::unordered_map<std::string, int> unseen;
  for (int key = 0; key < job.existing; ++key) unseen[job.table.Id(key)] = key;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    for (Json& document : documents_of(Json::parse(line))) {
      document.erase("_rev");
      document.erase("_revisions");
      const auto found = unseen.extract(document.at("_id"));
      Require(found && document == job.table.Document(found.mapped(), 0),
              "a document was read wrongly, or twice");
    }
  }
  Require(unseen.empty(), "documents were not read");
}

Sample ByCouchbackup(const Stage& stage, const Job& job) {
  test::Process program({"couchbackup", "--quiet", "--db", stage.database().name()},
                        {.environment = {{"COUCH_URL", stage.LoginUrl()}}});
  Sample sample = MeasureProgram(stage, job, program);
  // Its first line describes the backup.
  CheckExport(job, program.Out(), [](Json line) { return line.is_array() ? line : Json::array(); });
  return sample;
}

Sample ByChanges(const Stage& stage, const Job& job) {
  test::Process program(test::Couchsync({"changes", "--db", stage.database().name()}),
                        {.environment = stage.server().environment()});
  Sample sample = MeasureProgram(stage, job, program);
  CheckExport(job, program.Out(), [](Json line) { return Json::array({line.at("doc")}); });
  return sample;
}

std::vector<Contender> Readers(Lab& lab) {
  const Job job{.existing = lab.Scaled(kExisting)};
  return {Staged("couchbackup", lab, lab.Server(), job, ByCouchbackup),
          Staged("couchsync", lab, lab.Server(), job, ByChanges)};
}

}  // namespace

std::vector<Workload> StreamWorkloads() {
  return {{"changes", "reading 100,000 with their bodies", "docs/s", Readers}};
}

}  // namespace couchdb_agent::bench
