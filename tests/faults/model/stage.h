#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/faults/model/random_faults.h"
#include "tests/support/agent/agent.h"
#include "tests/support/fault_proxy.h"

namespace couchdb_agent::test {

// What goes wrong in a trial.
struct Hazards {
  bool cluster = false;   // Three nodes in place of one.
  int fault_percent = 0;  // Of the requests. Above 0, the proxies also refuse connections at times.
  bool kill_agent = false;
  bool kill_couchdb = false;
};

// The real agent and real CouchDB nodes, a fault proxy before each node, and the outages that they
// suffer. For one thread, except where noted.
class Stage {
 public:
  Stage(uint64_t seed, const Hazards& hazards);

  Agent& agent() { return agent_; }

  // The agent's way to CouchDB, through the proxies.
  v1::HostCredentials credentials() const;

  // Takes down the next of the things that the hazards allow, and brings it back.
  void BeginOutage();
  void EndOutage();

  // Whether anything can take changes during the present outage.
  bool Serving() const { return !outage_ || (*outage_ == Outage::kCouchDb && cluster_); }

  // The database once its copies agree, read directly. Not during an outage.
  Documents Settled(const std::string& database);

  // A direct read through the first node that answers and knows the database, which a returning one
  // may not; none if none does. Any thread may call it.
  std::optional<HttpReply> Read(const std::string& path) const;

  // The faults and outages so far, and whether every kind that can happen has.
  Tally faults() const;
  bool SawEveryKind() const;

 private:
  enum class Outage { kProxy, kAgent, kCouchDb };

  const Hazards hazards_;
  Dice dice_;
  std::unique_ptr<CouchDb> single_;
  std::unique_ptr<Cluster> cluster_;
  std::vector<CouchDb*> nodes_;
  RandomFaults random_faults_;
  std::list<FaultProxy> proxies_;
  Agent agent_;

  std::vector<Outage> rota_;
  size_t outages_begun_ = 0;
  std::optional<Outage> outage_;
  CouchDb* victim_ = nullptr;
  Tally outages_;
};

}  // namespace couchdb_agent::test
