#include "tests/benchmark/lab.h"

#include <fmt/core.h>
#include <simdjson.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <unordered_map>

#include "tests/benchmark/recipe.h"
#include "tests/benchmark/workload.h"

namespace couchdb_agent::bench {
namespace {

constexpr size_t kSampledBodies = 1000;

// Compaction would work through one contender's files on the next one's time. The snappy of
// conda-forge's build garbles some text that repeats.
constexpr char kServerIni[] = R"([smoosh.ratio_dbs]
min_size = 1000000000000000
[smoosh.slack_dbs]
min_size = 1000000000000000
[couchdb]
file_compression = none
max_dbs_open = 2000)";

std::string UrlWithLogin(const test::CouchDb& server) {
  return fmt::format("http://{}:{}@127.0.0.1:{}", test::kAdminUser, test::kAdminPassword,
                     server.port());
}

// CouchDB takes shard files that it finds under the names in a new shard map.
void CopyDatabase(const Nodes& nodes, const std::string& from, const test::Database& to) {
  Json map = nodes.front()->Request("GET", "/_node/_local/_dbs/" + from).json();
  const std::vector<char> suffix = map.at("shard_suffix");
  const std::string ending = std::string(suffix.begin(), suffix.end()) + ".couch";
  for (const test::CouchDb* node : nodes) {
    for (const auto& range : map.at("by_range").items()) {
      const auto folder = std::filesystem::path(node->data_folder()) / "shards" / range.key();
      std::filesystem::copy_file(folder / (from + ending), folder / (to.name() + ending));
    }
  }
  map.erase("_id");
  map.erase("_rev");
  const auto reply = nodes.front()->Request("PUT", "/_node/_local/_dbs/" + to.name(), map.dump());
  Require(reply.ok(), "cannot copy a database: " + reply.body);
  for (const test::CouchDb* node : nodes) {
    Require(test::WaitUntil([&] { return node->Open(to.name()).Exists(); }), "a copy is missing");
  }
}

// By id, the last edit of each document that should be in the entity's database.
std::unordered_map<std::string, Edit> ExpectedIn(const Job& job, int entity) {
  std::unordered_map<std::string, Edit> expected;
  if (job.action == Action::kTruncate) return expected;
  for (const Edit& edit : FirstKeys(job.existing, 0)) expected[job.table.Id(edit.key)] = edit;
  for (const Edit& edit : job.edits) {
    if (edit.key % job.entities != entity) continue;
    if (job.action == Action::kDelete) {
      expected.erase(job.table.Id(edit.key));
    } else {
      expected[job.table.Id(edit.key)] = edit;
    }
  }
  return expected;
}

void CheckBodies(const test::Database& db, const Job& job,
                 const std::vector<std::pair<std::string, Edit>>& documents) {
  constexpr size_t kPage = 250;
  for (size_t first = 0; first < documents.size(); first += kPage) {
    Json keys = Json::array();
    for (size_t i = first; i < std::min(first + kPage, documents.size()); ++i) {
      keys.push_back(documents[i].first);
    }
    Json page = db.Call("POST", "/_all_docs?include_docs=true", {{"keys", keys}});
    for (size_t i = 0; i < keys.size(); ++i) {
      const auto& [id, edit] = documents[first + i];
      Json expected = job.table.Document(edit.key, job.action == Action::kPatch ? 0 : edit.version);
      expected.update(job.table.Document(edit.key, edit.version, job.part()));
      Json& stored = page.at("rows").at(i).at("doc");
      stored.erase("_rev");
      Require(stored == expected, "the wrong body is stored for " + id);
    }
  }
}

}  // namespace

int Lab::Scaled(int count) const { return std::max(1, static_cast<int>(count * scale_)); }

Nodes Lab::Server() {
  if (!server_) server_ = std::make_unique<test::CouchDb>(kServerIni);
  return {server_.get()};
}

Nodes Lab::Cluster() {
  if (!cluster_) cluster_ = std::make_unique<test::Cluster>(kServerIni);
  return {&cluster_->node(0), &cluster_->node(1), &cluster_->node(2)};
}

test::Database Lab::NewDatabase(const Nodes& nodes, const Job& job) {
  if (job.existing == 0) return nodes.front()->Create("q=8");
  std::string& seed = seeds_[{nodes, job.table.size, job.table.ascending, job.existing}];
  if (seed.empty()) seed = Seed(nodes, job).name();
  test::Database copy = nodes.front()->Unique();
  CopyDatabase(nodes, seed, copy);
  return copy;
}

test::Database Lab::Seed(const Nodes& nodes, const Job& job) {
  test::Database seed = nodes.front()->Create("q=8");
  const Job fill{.table = job.table, .edits = FirstKeys(job.existing, 0)};
  Recipe(fill).Run({UrlWithLogin(*nodes.front()) + "/" + seed.name()});
  if (nodes.size() > 1) AwaitSettled(seed.name());
  return seed;
}

Stage::Stage(Lab& lab, Nodes nodes, const Job& job) : lab_(lab), nodes_(std::move(nodes)) {
  for (int i = 0; i < job.entities; ++i) databases_.push_back(lab.NewDatabase(nodes_, job));
  // Otherwise the run's first commit would wait for the copy to reach the disk.
  sync();
}

Stage::~Stage() {
  for (const test::Database& db : databases_) db.Request("DELETE", "");
}

std::string Stage::LoginUrl() const { return UrlWithLogin(server()); }

double Stage::ServerCpuSeconds() const {
  double seconds = 0;
  for (test::CouchDb* node : nodes_) seconds += node->process().CpuSeconds();
  return seconds;
}

double Stage::FileBytes() const {
  double bytes = 0;
  for (const test::Database& db : databases_)
    bytes += db.Info().at("sizes").at("file").get<double>();
  return bytes;
}

void Stage::Check(const Job& job) const {
  for (int entity = 0; entity < job.entities; ++entity) {
    // One copy answers `_all_docs`, and the third may still be writing what a quorum has confirmed.
    if (nodes_.size() > 1) lab_.AwaitSettled(database(entity).name());
    const auto expected = ExpectedIn(job, entity);
    const size_t stride =
        lab_.check_every_body() ? 1 : expected.size() * job.entities / kSampledBodies + 1;
    const test::HttpReply listing = database(entity).Request("GET", "/_all_docs");
    simdjson::dom::parser parser;
    std::vector<std::pair<std::string, Edit>> sample;
    size_t count = 0;
    for (const simdjson::dom::element row : parser.parse(listing.body)["rows"]) {
      const std::string id(row["id"].get_string().value());
      const auto found = expected.find(id);
      Require(found != expected.end(), id + " should not be stored");
      const int generation = std::stoi(std::string(row["value"]["rev"].get_string().value()));
      Require(generation > found->second.version, id + " was not written");
      if (count++ % stride == 0) sample.emplace_back(*found);
    }
    Require(count == expected.size(), fmt::format("{} of {} are stored", count, expected.size()));
    CheckBodies(database(entity), job, sample);
  }
}

}  // namespace couchdb_agent::bench
