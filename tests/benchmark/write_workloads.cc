#include "tests/benchmark/writers.h"

namespace couchdb_agent::bench {
namespace {

// Everyone who can do the job.
std::vector<Contender> EveryWay(Lab& lab, const Nodes& nodes, const Job& job) {
  std::vector<Contender> all = {Staged("recipe", lab, nodes, job, ByRecipe),
                                Staged("grpc", lab, nodes, job, ByGrpc)};
  if (job.entities > 1) return all;
  all.push_back(Staged("couchsync", lab, nodes, job, ByCouchsync));
  if (job.action == Action::kPatch || job.action == Action::kTruncate) return all;
  const auto couchimport = [&](std::string name, const std::vector<std::string>& flags) {
    all.push_back(Staged(
        std::move(name), lab, nodes, job,
        [flags](const Stage& stage, const Job& job) { return ByCouchimport(stage, job, flags); }));
  };
  couchimport("couchimport-tuned", {"-b", "1000", "--parallelism", "8"});
  couchimport("couchimport", {});
  return all;
}

Workload OnServer(std::string name, std::string description, const std::function<Job(Lab&)>& job) {
  return {std::move(name), std::move(description), "docs/s",
          [job](Lab& lab) { return EveryWay(lab, lab.Server(), job(lab)); }};
}

Workload OnCluster(std::string name, std::string description, const std::function<Job(Lab&)>& job) {
  return {std::move(name), std::move(description), "docs/s",
          [job](Lab& lab) { return EveryWay(lab, lab.Cluster(), job(lab)); }};
}

auto Inserts(int count, Table table, int entities = 1) {
  return [=](Lab& lab) {
    return Job{.table = table, .edits = FirstKeys(lab.Scaled(count), 0), .entities = entities};
  };
}

auto Changes(Action action, int count = kChanged, int existing = kExisting, Table table = {}) {
  return [=](Lab& lab) {
    return Job{action, table, lab.Scaled(existing),
               RandomKeys(lab.Scaled(count), lab.Scaled(existing), 1)};
  };
}

auto Snapshot(int one_changed_in) {
  return [=](Lab& lab) {
    Job job{Action::kUpsert, {}, lab.Scaled(kExisting), FirstKeys(lab.Scaled(kExisting), 0), true};
    for (Edit& edit : job.edits) edit.version = edit.key % one_changed_in == 0 ? 1 : 0;
    return job;
  };
}

// The agent writes the earlier version for the recipe too, so that both meet the same files.
std::vector<Contender> WarmUpserts(Lab& lab) {
  const Job earlier = Changes(Action::kUpsert)(lab);
  Job job = earlier;
  job.edits = RandomKeys(lab.Scaled(kChanged), job.existing, 2);
  const auto warmed = [earlier](bool by_agent) {
    return [=](const Stage& stage, const Job& job) {
      Hub hub(stage, job);
      hub.Send(hub.Batches(earlier, kBatchSize));
      return by_agent ? ByHub(hub, stage, job, kBatchSize) : ByRecipe(stage, job);
    };
  };
  return {Staged("recipe", lab, lab.Server(), job, warmed(false)),
          Staged("grpc", lab, lab.Server(), job, warmed(true))};
}

std::vector<Contender> OtherSettings(Lab& lab) {
  std::vector<Contender> all;
  for (const std::string setting :
       {"", "write_concurrency: 2", "write_concurrency: 4", "write_concurrency: 16",
        "write_batch_size: 250", "write_batch_size: 500", "write_batch_size: 4000",
        "compress_requests: false"}) {
    all.push_back(Staged(setting.empty() ? "defaults" : setting, lab, lab.Server(),
                         Changes(Action::kUpsert)(lab), [=](const Stage& stage, const Job& job) {
                           Hub hub(stage, job, "configuration {" + setting + "}");
                           return ByHub(hub, stage, job, kBatchSize);
                         }));
  }
  return all;
}

}  // namespace

std::vector<Workload> WriteWorkloads() {
  return {
      OnServer("upsert", "50,000 random keys of 100,000, cold agent", Changes(Action::kUpsert)),
      {"upsert-warm", "the same keys, which this agent wrote before", "docs/s", WarmUpserts},
      OnServer("upsert-new", "100,000 random keys that do not exist yet",
               [](Lab& lab) {
                 return Job{Action::kUpsert, {}, 0, FirstKeys(lab.Scaled(kExisting), 0)};
               }),
      {"settings", "upsert through gRPC, with one setting changed", "docs/s", OtherSettings},
      OnServer("delete", "50,000 random keys of 100,000", Changes(Action::kDelete)),
      OnServer("partial", "3 fields of 50,000 random keys of 100,000", Changes(Action::kPatch)),
      OnServer("snapshot", "100,000 rows over their documents, a tenth changed", Snapshot(10)),
      OnServer("insert-random", "600,000 of 0.1 KB; grpc streams them, couchsync has a file",
               Inserts(600'000, {Size::kSmall})),
      OnServer("insert-ascending", "100,000 with ascending keys",
               Inserts(100'000, {.ascending = true})),
      OnServer("snapshot-all", "100,000 rows over their documents, all changed", Snapshot(1)),
      OnServer("truncate", "100,000, by deleting them",
               [](Lab& lab) {
                 return Job{Action::kTruncate, {}, lab.Scaled(kExisting)};
               }),
      OnServer("large-insert", "2,000 of 100 KB", Inserts(2000, {Size::kLarge})),
      OnServer("large-upsert", "2,000 of 100 KB",
               Changes(Action::kUpsert, 2000, 2000, {Size::kLarge})),
      OnServer("entities", "100,000 inserts over 50 databases", Inserts(100'000, {}, 50)),
      OnCluster("cluster-insert", "30,000 random keys, three nodes, n=3", Inserts(30'000, {})),
      OnCluster("cluster-upsert", "15,000 random keys of 30,000, three nodes, n=3",
                Changes(Action::kUpsert, 15'000, 30'000)),
  };
}

}  // namespace couchdb_agent::bench
