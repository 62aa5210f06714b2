#include "tests/support/couchdb.h"

#include <fmt/core.h>

#include <atomic>
#include <cstdlib>
#include <random>
#include <stdexcept>

#include "tests/support/ports.h"

namespace couchdb_agent::test {
namespace {

// Each node has a loopback address of its own and all use one distribution port, so Erlang needs
// no port mapper, a daemon that would outlive the tests. Busy-waiting schedulers would take the
// cores that the program under test needs.
constexpr char kVmArgs[] = R"(-name couchdb@127.0.0.{host}
-setcookie {cookie}
-start_epmd false
-erl_epmd_port {port}
-kernel inet_dist_use_interface {{127,0,0,{host}}}
-kernel error_logger silent
-kernel prevent_overlapping_partitions false
-sasl sasl_error_logger false
+SDio 16
+sbwt none +sbwtdcpu none +sbwtdio none
+Bd -noinput
)";

constexpr char kNodeIni[] = R"([couchdb]
database_dir = {data}
view_index_dir = {data}
uuid = 0123456789abcdef0123456789abcdef
[chttpd]
bind_address = 127.0.0.1
port = {port}
[admins]
{user} = {password}
[log]
level = error
{extra}
)";

std::string CouchDbHome() {
  const char* const tools = std::getenv("COUCHDB_AGENT_TOOLS");
  if (tools == nullptr) {
    throw std::runtime_error(
        "COUCHDB_AGENT_TOOLS must name a conda prefix that has CouchDB; tests/run sets one up");
  }
  return std::filesystem::absolute(tools) / "lib/couchdb";
}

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

CouchDb::Network CouchDb::NewNetwork() {
  std::random_device random;
  return {FreePort(), fmt::format("c{:x}{:x}{:x}{:x}", random(), random(), random(), random())};
}

CouchDb::CouchDb(std::string_view extra_ini)
    : CouchDb(NewNetwork(), 0, fmt::format("[cluster]\nn = 1\n{}", extra_ini)) {
  AwaitUp();
  Open("_users").Create();
}

CouchDb::CouchDb(const Network& network, int index, std::string_view extra_ini)
    : port_(FreePort()), node_name_(fmt::format("couchdb@127.0.0.{}", index + 1)) {
  using fmt::arg;
  folder_.Write("vm.args", fmt::format(kVmArgs, arg("host", index + 1), arg("port", network.port),
                                       arg("cookie", network.cookie)));
  folder_.Write("local.ini", fmt::format(kNodeIni, arg("data", data_folder()), arg("port", port_),
                                         arg("user", kAdminUser), arg("password", kAdminPassword),
                                         arg("extra", extra_ini)));
  Launch();
}

void CouchDb::Launch() {
  const std::string home = CouchDbHome();
  process_.emplace(std::vector{home + "/bin/couchdb"},
                   ProcessOptions{.environment = {
                                      {"COUCHDB_ARGS_FILE", folder_.File("vm.args")},
                                      {"COUCHDB_INI_FILES",
                                       home + "/etc/default.ini " + folder_.File("local.ini")},
                                      {"ERL_CRASH_DUMP_SECONDS", "0"},
                                      {"HOME", folder_.path()},
                                  }});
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
  const CouchDb::Network network = CouchDb::NewNetwork();
  for (int i = 0; i < kSize; ++i) nodes_.emplace_back(new CouchDb(network, i, extra_ini));
  for (const auto& node : nodes_) node->AwaitUp();
  for (int i = 1; i < kSize; ++i) {
    node(0).Open("_node").Call("PUT", "/_local/_nodes/" + node(i).node_name_, Json::object());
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
    if (!connected) throw std::runtime_error(node->node_name_ + " did not join the cluster");
  }
}

void Cluster::AwaitSettled(const std::string& database) const {
  AwaitConnected();
  const bool settled = WaitUntil([&] {
    const Json first = LocalLeaves(*nodes_[0], database);
    return !first.is_null() && first == LocalLeaves(*nodes_[1], database) &&
           first == LocalLeaves(*nodes_[2], database);
  });
  if (!settled) throw std::runtime_error("the copies of " + database + " still differ");
}

}  // namespace couchdb_agent::test
