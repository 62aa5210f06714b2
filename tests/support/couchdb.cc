#include "tests/support/couchdb.h"

#include <fmt/core.h>

#include <atomic>
#include <random>
#include <stdexcept>

#include "absl/strings/str_split.h"
#include "tests/support/ports.h"

namespace couchdb_agent::test {
namespace {

// Busy-waiting schedulers would take the cores that the program under test needs.
constexpr char kQuietErlang[] = "+sbwt none +sbwtdcpu none +sbwtdio none";

// Each node has a loopback address of its own and all use one distribution port, so Erlang needs
// no port mapper, a daemon that would outlive the tests.
constexpr char kClusterErlang[] =
    "-name couchdb@127.0.0.{0} -kernel inet_dist_use_interface {{127,0,0,{0}}} "
    "-start_epmd false -erl_epmd_port {1} -setcookie {2}";

// `GET /` pings the search node, which at its default address would be the first node itself.
constexpr char kClusterIni[] = "[dreyfus]\nname = clouseau@127.0.0.200\n";

std::string AdminUrl(int port) {
  return fmt::format("http://{}:{}@{}", kAdminUser, kAdminPassword, Loopback(port));
}

// Every leaf revision in the node's own copies of a database; null if one cannot be read.
Json LocalLeaves(const CouchDb& node, const std::string& database) {
  const HttpReply shards = node.Request("GET", "/_node/_local/_all_dbs");
  if (!shards.ok()) return nullptr;
  Json leaves = Json::object();
  for (const std::string shard : shards.json()) {
    if (shard.find("/" + database + ".") == shard.npos) continue;
    const HttpReply feed =
        node.Request("GET", "/_node/_local/" + UrlEncode(shard) + "/_changes?style=all_docs");
    if (!feed.ok()) return nullptr;
    Json page = feed.json();
    for (Json& row : page.at("results")) leaves[row.at("id")] = std::move(row.at("changes"));
  }
  return leaves;
}

}  // namespace

v1::HostCredentials AdminCredentials(int port) {
  v1::HostCredentials credentials;
  credentials.set_host("127.0.0.1");
  credentials.set_port(port);
  credentials.set_username(kAdminUser);
  credentials.set_password(kAdminPassword);
  return credentials;
}

Environment AdminEnvironment(int port) {
  return {{"COUCHDB_URL", "http://" + Loopback(port)},
          {"COUCHDB_USER", kAdminUser},
          {"COUCHDB_PASSWORD", kAdminPassword}};
}

CouchDb& CouchDb::Shared() {
  static auto* const shared = new CouchDb;
  return *shared;
}

CouchDb::CouchDb(std::string_view extra_ini)
    : CouchDb(fmt::format("[cluster]\nn = 1\n{}", extra_ini), "") {
  AwaitUp();
  Open("_users").Create();
}

CouchDb::CouchDb(std::string_view extra_ini, std::string erlang_flags)
    : port_(FreePort()), erlang_flags_(std::move(erlang_flags)) {
  // A single node would create its system databases in the background, while tests run.
  folder_.Write("extra.ini", fmt::format("[couchdb]\nsingle_node = false\n{}\n", extra_ini));
  Launch();
}

void CouchDb::Launch() {
  std::vector<std::string> command =
      absl::StrSplit(fmt::format("{} {}", kQuietErlang, erlang_flags_), ' ', absl::SkipEmpty());
  command.insert(command.begin(),
                 {ProgramPath("../tests/run-couchdb"), folder_.path(), std::to_string(port_)});
  Environment variables = environment();
  variables["HOME"] = folder_.path();
  process_.emplace(std::move(command), ProcessOptions{.environment = std::move(variables)});
}

void CouchDb::AwaitUp() {
  process_->WaitForPort(port_);
  if (!WaitUntil([&] { return Request("GET", "/_up").ok(); })) {
    throw std::runtime_error("CouchDB did not come up:\n" + process_->Err());
  }
}

void CouchDb::Start() {
  Launch();
  AwaitUp();
}

std::string CouchDb::url() const { return "http://" + Loopback(port_); }

HttpReply CouchDb::Request(std::string method, std::string_view path, std::string body) const {
  return Http({std::move(method), AdminUrl(port_) + std::string(path), std::move(body)});
}

Database CouchDb::Open(std::string name) const { return {AdminUrl(port_), std::move(name)}; }

Database CouchDb::Unique() const {
  static std::atomic<int> count = 0;
  return Open(fmt::format("db_{:04}", ++count));
}

Database CouchDb::Create(std::string_view query) const {
  Database database = Unique();
  database.Create(query);
  return database;
}

void CouchDb::AddUser(const std::string& name, const std::string& password) const {
  Open("_users").Put(
      "org.couchdb.user:" + name,
      {{"type", "user"}, {"name", name}, {"password", password}, {"roles", Json::array()}});
}

void CouchDb::SetConfig(std::string_view section, std::string_view key,
                        std::string_view value) const {
  Open("_node").Call("PUT", fmt::format("/_local/_config/{}/{}", section, key), value);
}

Cluster::Cluster(std::string_view extra_ini) {
  std::random_device random;
  const std::string cookie = fmt::format("c{:x}{:x}{:x}", random(), random(), random());
  const int port = FreePort();
  for (int host = 1; host <= kSize; ++host) {
    nodes_.emplace_back(new CouchDb(kClusterIni + std::string(extra_ini),
                                    fmt::format(kClusterErlang, host, port, cookie)));
  }
  for (const auto& node : nodes_) node->AwaitUp();
  for (int host = 2; host <= kSize; ++host) {
    node(0).Open("_node").Call("PUT", fmt::format("/_local/_nodes/couchdb@127.0.0.{}", host),
                               Json::object());
  }
  AwaitConnected();
  node(0).Open("_users").Create();
}

v1::HostCredentials Cluster::credentials() const {
  v1::HostCredentials credentials = nodes_[0]->credentials();
  credentials.set_additional_hosts(Loopback(nodes_[1]->port()) + "," + Loopback(nodes_[2]->port()));
  return credentials;
}

void Cluster::AwaitConnected() const {
  for (const auto& node : nodes_) {
    const bool connected = WaitUntil([&] {
      const HttpReply reply = node->Request("GET", "/_membership");
      return reply.ok() && reply.json().at("all_nodes").size() == kSize &&
             reply.json().at("cluster_nodes").size() == kSize;
    });
    if (!connected) throw std::runtime_error(node->url() + " did not join the cluster");
  }
}

void Cluster::SetCatchingUp(bool on) {
  for (const auto& node : nodes_) node->SetConfig("mem3", "sync_concurrency", on ? "10" : "0");
  for (const auto& node : nodes_) node->Kill();
  for (const auto& node : nodes_) node->Launch();
  for (const auto& node : nodes_) node->AwaitUp();
  AwaitConnected();
}

void Cluster::AwaitSettled(const std::string& database) const {
  AwaitConnected();
  Json differences;
  const bool settled = WaitUntil([&] {
    const Json first = LocalLeaves(*nodes_[0], database);
    differences = Json::diff(first, LocalLeaves(*nodes_[1], database));
    if (differences.empty()) differences = Json::diff(first, LocalLeaves(*nodes_[2], database));
    return !first.is_null() && differences.empty();
  });
  if (settled) return;
  const HttpReply map =
      nodes_[0]->Request("GET", "/_node/_local/_dbs/" + database + "?conflicts=true");
  throw std::runtime_error(fmt::format("the copies of {} still differ: {:.2000}\nshard map: {}",
                                       database, differences.dump(), map.body));
}

}  // namespace couchdb_agent::test
