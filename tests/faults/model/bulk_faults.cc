#include "tests/faults/model/bulk_faults.h"

#include <fmt/core.h>

namespace couchdb_agent::test {

Fault PartlyStored(const ProxiedRequest& request, int status, const std::string& error) {
  const Json documents = request.json().at("docs");
  Json stored = Json::array();
  for (size_t i = 1; i < documents.size(); i += 2) stored.push_back(documents[i]);
  Fault fault = Fault::Rewrite([=](HttpReply& reply) {
    if (!reply.ok()) return;
    const Json real = reply.json();
    Json results = Json::array();
    for (size_t i = 0; i < documents.size(); ++i) {
      const Json failed = {
          {"id", documents[i].at("_id")}, {"error", error}, {"reason", "injected"}};
      results.push_back(i % 2 == 1 ? real.at(i / 2) : failed);
    }
    // A real 202 must not be hidden behind a status that vouches for a quorum.
    if (reply.status != 202 || status != 201) reply.status = status;
    reply.body = results.dump();
  });
  fault.rewrite_request = [=](ProxiedRequest& sent) { sent.body = Json{{"docs", stored}}.dump(); };
  return fault;
}

Fault BelowQuorum() {
  return Fault::Rewrite([](HttpReply& reply) {
    if (reply.status != 201) return;
    Json results = reply.json();
    for (Json& result : results) {
      if (result.contains("ok")) result["accepted"] = true;
    }
    reply = {202, results.dump()};
  });
}

Fault BelowQuorumAndLost(const ProxiedRequest& request) {
  const Json body = request.json();
  Json results = Json::array();
  for (const Json& document : body.at("docs")) {
    const int generation = std::stoi(document.value("_rev", "0")) + 1;
    results.push_back({{"ok", true},
                       {"accepted", true},
                       {"id", document.at("_id")},
                       {"rev", fmt::format("{}-{:032x}", generation, 0xabcdef)}});
  }
  return Fault::Answer(202, results.dump());
}

}  // namespace couchdb_agent::test
