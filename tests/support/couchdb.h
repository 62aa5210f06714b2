#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "couchdb/agent/v1/config.pb.h"
#include "proto/support/error.h"
#include "tests/support/database.h"
#include "tests/support/process.h"

namespace couchdb_agent::test {

inline constexpr char kAdminUser[] = "admin";
inline constexpr char kAdminPassword[] = "test-admin-secret";

// The administrator's connection to a CouchDB, or a proxy of one, on a loopback port.
v1::HostCredentials AdminCredentials(int port);

// The same as COUCHDB_URL, COUCHDB_USER and COUCHDB_PASSWORD, for `couchsync`.
Environment AdminEnvironment(int port);

// A real CouchDB on loopback, from the conda prefix that COUCHDB_AGENT_TOOLS names, with its data
// in a temporary folder. Throws if it cannot start. The const calls are thread-safe.
class CouchDb {
 public:
  // The server that the tests of this program share, started on first use. A test that kills or
  // reconfigures a server starts its own.
  static CouchDb& Shared();

  // `extra_ini` is such as "[chttpd]\nmax_http_request_size = 4096".
  explicit CouchDb(std::string_view extra_ini = {});

  int port() const { return port_; }
  std::string url() const;  // Without credentials.
  v1::HostCredentials credentials() const { return AdminCredentials(port_); }
  Environment environment() const { return AdminEnvironment(port_); }

  // A request as the administrator.
  HttpReply Request(std::string method, std::string_view path, std::string body = {}) const;

  // A view of the database of this name.
  Database Open(std::string name) const;

  // A database under a name that no other test has: one that does not exist yet, and one that does.
  Database Unique() const;
  Database Create(std::string_view query = "q=1") const;

  // Adds a user who is no administrator; see Database::SetMembers.
  void AddUser(const std::string& name, const std::string& password) const;

  // Changes a setting of the running node.
  void SetConfig(std::string_view section, std::string_view key, std::string_view value) const;

  // SIGKILL, and a start with the same data and port that returns once the node answers.
  void Kill() { process_->Kill(); }
  void Start();

  Process& process() { return *process_; }
  std::string data_folder() const { return folder_.File("data"); }

 private:
  friend class Cluster;

  CouchDb(std::string_view extra_ini, std::string erlang_flags);
  void Launch();
  void AwaitUp();

  TempDir folder_;
  int port_;
  std::string erlang_flags_;
  std::optional<Process> process_;
};

// Three nodes that keep three copies of each database.
class Cluster {
 public:
  static constexpr int kSize = 3;

  explicit Cluster(std::string_view extra_ini = {});

  CouchDb& node(int index) { return *nodes_.at(index); }

  // The first node, with the others as additional hosts.
  v1::HostCredentials credentials() const;

  // Waits until every node is connected to the others.
  void AwaitConnected() const;

  // Restarts every node with internal replication off or on. While it is off, a copy that missed
  // writes stays behind, as it does for a while after a long outage.
  void SetCatchingUp(bool on);

  // Waits until internal replication has given every copy of `database` the same revisions. All
  // nodes must be running, and nothing may be writing.
  void AwaitSettled(const std::string& database) const;

 private:
  std::vector<std::unique_ptr<CouchDb>> nodes_;
};

}  // namespace couchdb_agent::test
