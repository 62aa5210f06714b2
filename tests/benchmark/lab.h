#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "tests/benchmark/job.h"
#include "tests/support/couchdb.h"

namespace couchdb_agent::bench {

// One node, or the nodes of a cluster. Requests go to the first.
using Nodes = std::vector<test::CouchDb*>;

// The servers and seeded databases that the workloads share, each made when it is first needed.
class Lab {
 public:
  Lab(double scale, bool check_every_body) : scale_(scale), check_every_body_(check_every_body) {}

  int Scaled(int count) const;
  bool check_every_body() const { return check_every_body_; }

  Nodes Server();
  Nodes Cluster();
  void AwaitSettled(const std::string& database) const { cluster_->AwaitSettled(database); }

  // A new database with q=8 that holds the job's existing documents. They are written once, and
  // each call copies the shard files, so every run starts from the same bytes.
  test::Database NewDatabase(const Nodes& nodes, const Job& job);

 private:
  test::Database Seed(const Nodes& nodes, const Job& job);

  const double scale_;
  const bool check_every_body_;
  std::unique_ptr<test::CouchDb> server_;
  std::unique_ptr<test::Cluster> cluster_;
  std::map<std::tuple<Nodes, Size, bool, int>, std::string> seeds_;
};

// The databases of one run, which are deleted with it.
class Stage {
 public:
  Stage(Lab& lab, Nodes nodes, const Job& job);
  ~Stage();
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  const test::CouchDb& server() const { return *nodes_.front(); }
  const test::Database& database(int entity = 0) const { return databases_.at(entity); }

  // The server's URL with the administrator's login.
  std::string LoginUrl() const;

  double ServerCpuSeconds() const;
  double FileBytes() const;

  // Throws unless the databases are as `job` should leave them: exactly the expected ids, a new
  // revision for every changed document, and the expected body for a sample of them.
  void Check(const Job& job) const;

 private:
  const Lab& lab_;
  const Nodes nodes_;
  std::vector<test::Database> databases_;
};

}  // namespace couchdb_agent::bench
