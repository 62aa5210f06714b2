#include "service/couch/membership.h"

#include <fmt/core.h>

#include <set>
#include <string>
#include <vector>

#include "proto/support/error.h"
#include "proto/support/status_macros.h"
#include "service/couch/json_call.h"

namespace couchdb_agent::couch {
namespace {

bool DeniedOrMissing(const Outcome& outcome) {
  return outcome.http_status >= 300 && !ToError(outcome.status).retryable();
}

struct Membership {
  bool IsCluster() const { return nodes > 1; }
  bool IsMajority(size_t count) const { return 2 * count > nodes; }

  // 0 if they are hidden.
  size_t nodes = 0;
  std::vector<std::string> connected;
};

absl::StatusOr<Membership> ReadMembership(Client& client) {
  Membership membership;
  const auto read = [&](simdjson::dom::element reply) {
    std::set<std::string_view> members;
    for (const std::string_view node : reply["cluster_nodes"]) members.insert(node);
    membership = {.nodes = members.size()};
    for (const std::string_view node : reply["all_nodes"]) {
      if (members.contains(node)) membership.connected.emplace_back(node);
    }
  };
  const Outcome outcome = CallForJson(client, {.path = "/_membership"}, read);
  if (DeniedOrMissing(outcome)) return Membership();
  RETURN_IF_ERROR(outcome.status);
  return membership;
}

}  // namespace

absl::StatusOr<bool> MostNodesAreUp(Client& client) {
  ASSIGN_OR_RETURN(const Membership membership, ReadMembership(client));
  return !membership.IsCluster() || membership.IsMajority(membership.connected.size());
}

absl::StatusOr<Presence> AskEveryNode(Client& client, std::string_view database) {
  ASSIGN_OR_RETURN(const Membership membership, ReadMembership(client));
  if (!membership.IsCluster()) return Presence::kAbsent;

  const auto read_map = [](simdjson::dom::element map) { map["by_node"].get_object().value(); };
  size_t lacking = 0;
  for (const std::string& node : membership.connected) {
    const Outcome map = CallForJson(
        client,
        {.path = fmt::format("/_node/{}/_dbs{}", PercentEncode(node), DatabasePath(database)),
         .fail_fast = true},
        read_map);
    if (map.status.ok()) return Presence::kOnSomeNode;
    if (DeniedOrMissing(map)) ++lacking;
  }
  return membership.IsMajority(lacking) ? Presence::kAbsent : Presence::kTooFewNodes;
}

}  // namespace couchdb_agent::couch
