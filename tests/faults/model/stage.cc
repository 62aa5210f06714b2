#include "tests/faults/model/stage.h"

#include "absl/strings/str_join.h"
#include "tests/support/ports.h"

namespace couchdb_agent::test {

Stage::Stage(uint64_t seed, const Hazards& hazards)
    : hazards_(hazards), dice_(seed), random_faults_(seed, hazards.fault_percent) {
  if (hazards.cluster) {
    cluster_ = std::make_unique<Cluster>();
    for (int i = 0; i < Cluster::kSize; ++i) nodes_.push_back(&cluster_->node(i));
  } else {
    single_ = std::make_unique<CouchDb>();
    nodes_.push_back(single_.get());
  }
  for (const CouchDb* node : nodes_) {
    FaultProxy& proxy = proxies_.emplace_back(node->port());
    proxy.StopRecording();
    proxy.SetScript(
        [this](const ProxiedRequest& request) { return random_faults_.Choose(request); });
  }
  if (hazards.kill_couchdb) rota_.push_back(Outage::kCouchDb);
  if (hazards.kill_agent) rota_.push_back(Outage::kAgent);
  if (hazards.fault_percent > 0) rota_.push_back(Outage::kProxy);
}

v1::HostCredentials Stage::credentials() const {
  v1::HostCredentials credentials = proxies_.front().credentials();
  std::vector<std::string> others;
  for (const FaultProxy& proxy : proxies_) {
    if (proxy.port() != credentials.port()) others.push_back(Loopback(proxy.port()));
  }
  credentials.set_additional_hosts(absl::StrJoin(others, ","));
  return credentials;
}

void Stage::BeginOutage() {
  if (rota_.empty()) return;
  outage_ = rota_[outages_begun_++ % rota_.size()];
  switch (*outage_) {
    case Outage::kProxy:
      for (FaultProxy& proxy : proxies_) proxy.Refuse();
      ++outages_["refused connections"];
      std::this_thread::sleep_for(Duration(50 + dice_.Below(200)));
      break;
    case Outage::kAgent:
      agent_.Kill();
      ++outages_["SIGKILL of the agent"];
      break;
    case Outage::kCouchDb:
      // The first node's turn comes first: it coordinates the writes.
      victim_ = nodes_[outages_["SIGKILL of CouchDB"]++ % nodes_.size()];
      victim_->Kill();
      break;
  }
}

void Stage::EndOutage() {
  if (outage_ == Outage::kAgent) agent_.Start();
  if (outage_ == Outage::kCouchDb) victim_->Start();
  for (FaultProxy& proxy : proxies_) proxy.Accept();
  outage_.reset();
}

Documents Stage::Settled(const std::string& database) {
  if (cluster_) cluster_->AwaitSettled(database);
  const Database view = nodes_.front()->Open(database);
  return view.Exists() ? view.All() : Documents();
}

std::optional<HttpReply> Stage::Read(const std::string& path) const {
  for (const CouchDb* node : nodes_) {
    HttpReply reply = node->Request("GET", path);
    const bool denies_database = reply.body.find("Database does not exist") != std::string::npos;
    if (reply.ok() || (reply.status == 404 && !(cluster_ && denies_database))) return reply;
  }
  return std::nullopt;
}

Tally Stage::faults() const {
  Tally all = random_faults_.injected();
  all.insert(outages_.begin(), outages_.end());
  return all;
}

bool Stage::SawEveryKind() const {
  return outages_begun_ >= rota_.size() &&
         (hazards_.fault_percent == 0 || random_faults_.InjectedEveryKind());
}

}  // namespace couchdb_agent::test
