#include <fmt/core.h>

#include <csignal>
#include <sstream>
#include <unordered_map>

#include "tests/benchmark/writers.h"
#include "tests/kafka/support/kafka.h"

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
  CheckExport(job, program.Out(),
              [](const Json& line) { return line.is_array() ? line : Json::array(); });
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

// The mock cluster holds a new member back for seconds. So the sink joins and takes one record, is
// paused while the topic fills, and is timed from there until it has committed the last offset.
Sample BySink(const Stage& stage, const Job& job) {
  constexpr int kRowsThatAMockPartitionKeeps = 3000;
  const auto rows = std::ssize(job.edits);
  test::Kafka kafka;
  const std::string topic =
      kafka.CreateTopic(static_cast<int>(rows / kRowsThatAMockPartitionKeeps + 1));
  std::vector<test::KafkaRecord> records;
  records.reserve(rows);
  for (const Edit& edit : job.edits) {
    records.push_back({job.table.Id(edit.key), job.table.Document(edit.key, edit.version).dump()});
  }
  const test::TempDir folder;
  const std::string config =
      folder.Write("sink.properties", fmt::format(R"(name=benchmark
bootstrap.servers={0}
sink-topics-to-databases-mapping={1}/{2}
topics-to-id-fields-mapping={1}/_id
kafka.auto.commit.interval.ms=50
)",
                                                  kafka.address(), topic, stage.database().name()));
  test::Process sink(test::Couchsync({"kafka-sink", "--config", config}),
                     {.environment = stage.server().environment()});
  const auto await_offset = [&](int64_t offset) {
    const auto ended = [&] {
      return !sink.Running() || kafka.Committed("connect-benchmark", topic) == offset;
    };
    const bool reached = test::WaitUntil(ended, std::chrono::minutes(10)) && sink.Running();
    Require(reached, "the sink stopped: " + sink.Err());
  };

  kafka.Produce(topic, {records.back()});
  records.pop_back();
  await_offset(1);
  sink.Signal(SIGSTOP);
  kafka.Produce(topic, records);
  return Measure(stage, job, [&] {
    sink.Signal(SIGCONT);
    await_offset(rows);
  });
}

std::vector<Contender> Sinks(Lab& lab) {
  const int existing = lab.Scaled(kExisting);
  const Job job{Action::kUpsert, {}, existing, RandomKeys(lab.Scaled(kChanged), existing, 1)};
  return {Staged("couchsync", lab, lab.Server(), job, ByCouchsync),
          Staged("kafka-sink", lab, lab.Server(), job, BySink)};
}

}  // namespace

std::vector<Workload> StreamWorkloads() {
  return {{"changes", "reading 100,000 with their bodies", "docs/s", Readers},
          {"kafka", "the rows of upsert from librdkafka's mock cluster, beside load --cdc",
           "docs/s", Sinks}};
}

}  // namespace couchdb_agent::bench
