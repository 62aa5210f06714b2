#include <fmt/format.h>
#include <simdjson.h>

#include <unordered_set>

#include "tests/benchmark/writers.h"
#include "tests/support/fault_proxy.h"

namespace couchdb_agent::bench {
namespace {

// Answers `_bulk_docs` with success after `delay`, and stores nothing. Other requests go to
// CouchDB.
class Acknowledger {
 public:
  Acknowledger(int server_port, test::Duration delay) : proxy_(server_port) {
    proxy_.StopRecording();
    proxy_.SetScript([this, delay](const test::ProxiedRequest& request) {
      if (!request.Matches("_bulk_docs")) return test::Fault::Pass();
      test::Fault fault = test::Fault::Answer(201, Acknowledge(request.body));
      fault.delay = delay;
      return fault;
    });
  }

  int port() const { return proxy_.port(); }

  // Stops acknowledging, and says how many different ids there were.
  size_t Finish() {
    proxy_.Heal();
    return ids_.size();
  }

 private:
  std::string Acknowledge(const std::string& body) {
    std::vector<std::string> results;
    for (const simdjson::dom::element document : parser_.parse(body)["docs"]) {
      const std::string_view id = document["_id"];
      ids_.emplace(id);
      results.push_back(fmt::format(R"({{"ok":true,"id":"{}","rev":"1-{}{}"}})", id, id, id));
    }
    return fmt::format("[{}]", fmt::join(results, ","));
  }

  simdjson::dom::parser parser_;
  std::unordered_set<std::string> ids_;
  test::FaultProxy proxy_;
};

struct AgentCost {
  double rows_per_cpu_second;
  double peak_mebibytes;
};

// A few batches go round and round under new ids, so that the sender is never the slow side.
AgentCost PushAtAcknowledger(Lab& lab, int rows, bool gzip, test::Duration delay) {
  const Job job{.edits = FirstKeys(std::min(rows, 20 * kBatchSize), 0)};
  const Stage stage(lab, lab.Server(), job);
  Acknowledger server(stage.server().port(), delay);
  Hub hub(stage, job,
          fmt::format("host_credentials {{ port: {} }} configuration {{ compress_requests: {} }}",
                      server.port(), gzip));
  std::vector<v1::WriteBatchRequest> batches = hub.Batches(job, kBatchSize);
  const double cpu_before = hub.process().CpuSeconds();
  int sent = 0;
  for (size_t i = 0; sent < rows; ++i) {
    v1::WriteBatchRequest& batch = batches[i % batches.size()];
    for (v1::Change& change : *batch.mutable_changes()) {
      change.mutable_row()->mutable_values(0)->set_text(job.table.Id(sent++));
    }
    Require(hub.writer().Write(batch));
  }
  Require(hub.writer().Flush());
  const double cpu = hub.process().CpuSeconds() - cpu_before;
  Require(std::cmp_equal(server.Finish(), sent), "rows did not reach the server");
  return {sent / cpu, hub.process().PeakRssBytes() / double{1 << 20}};
}

std::vector<Contender> Ceiling(Lab& lab) {
  const auto with_gzip = [&lab](bool gzip) {
    return [&lab, gzip] {
      return Sample{PushAtAcknowledger(lab, lab.Scaled(500'000), gzip, {}).rows_per_cpu_second};
    };
  };
  return {{"plain", with_gzip(false)}, {"gzip", with_gzip(true)}};
}

std::vector<Contender> MemoryUse(Lab& lab) {
  const auto with_rows = [&lab](int rows) {
    return [&lab, rows] {
      const test::Duration delay(50);
      return Sample{PushAtAcknowledger(lab, lab.Scaled(rows), true, delay).peak_mebibytes};
    };
  };
  return {{"rows", with_rows(200'000)}, {"ten-times-the-rows", with_rows(2'000'000)}};
}

// Even keys are written directly and odd ones through the agent, in turn, one at a time. A direct
// update has to learn its revision too, by the cheapest lookup, which is also timed apart.
Sample AddedLatency(const Stage& stage, const Job& job) {
  Hub hub(stage, job);
  const std::vector<v1::WriteBatchRequest> batches = hub.Batches(job, 1);
  const test::Database& db = stage.database();
  std::vector<double> lookups;
  std::vector<double> direct;
  std::vector<double> through_agent;
  for (size_t i = 0; i < batches.size(); ++i) {
    Json document = job.table.Document(job.edits[i].key, job.edits[i].version);
    if (job.existing > 0 && i % 2 == 0) {
      const std::string id = document.at("_id");
      const Stopwatch stopwatch;
      Json leaves = db.Call("POST", "/_revs_diff", {{id, Json::array({"999999999-00"})}});
      lookups.push_back(stopwatch.Seconds() * 1000);
      document["_rev"] = leaves.at(id).at("possible_ancestors").at(0);
    }
    const std::string body = Json{{"docs", Json::array({document})}}.dump();
    const Stopwatch stopwatch;
    if (i % 2 == 0) {
      db.Request("POST", "/_bulk_docs", body);
    } else {
      Require(hub.writer().Write(batches[i]));
      Require(hub.writer().Flush());
    }
    (i % 2 == 0 ? direct : through_agent).push_back(stopwatch.Seconds() * 1000);
  }
  Sample sample{Median(through_agent) - Median(direct),
                {{"ms direct", Median(direct)}, {"ms through the agent", Median(through_agent)}}};
  if (!lookups.empty()) sample.others["ms for a direct lookup"] = Median(lookups);
  return sample;
}

auto Latency(Action action) {
  return [action](Lab& lab) -> std::vector<Contender> {
    const int count = 2 * lab.Scaled(300);
    const bool insert = action == Action::kInsert;
    const Job job{action, {}, insert ? 0 : count, FirstKeys(count, insert ? 0 : 1)};
    return {Staged("grpc", lab, lab.Server(), job, AddedLatency)};
  };
}

std::vector<Contender> OneRowBatches(Lab& lab) {
  const Job job{.edits = FirstKeys(lab.Scaled(50'000), 0)};
  const auto one_by_one = [](const Stage& stage, const Job& job) {
    Hub hub(stage, job);
    return ByHub(hub, stage, job, 1);
  };
  return {Staged("1000-rows", lab, lab.Server(), job, ByGrpc),
          Staged("1-row", lab, lab.Server(), job, one_by_one)};
}

}  // namespace

std::vector<Workload> AgentWorkloads() {
  return {
      {"ceiling", "500,000 typed rows to a server that only acknowledges",
       "rows per agent CPU second", Ceiling},
      {"memory", "200,000 and 2,000,000 rows to a slow server that only acknowledges", "MiB peak",
       MemoryUse},
      {"latency-insert", "one change on an idle stream, over a direct write", "ms added",
       Latency(Action::kInsert)},
      {"latency-upsert", "the same for an update; the direct write's lookup is timed apart",
       "ms added", Latency(Action::kUpsert)},
      {"one-row", "50,000 inserts in pipelined batches of 1,000 rows and of 1", "docs/s",
       OneRowBatches},
  };
}

}  // namespace couchdb_agent::bench
