#include "service/couch/membership.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "proto/support/error.h"
#include "service/couch/json_call.h"

namespace couchdb_agent::couch {
namespace {

bool DeniedOrMissing(const Outcome& outcome) {
  return outcome.http_status / 100 == 4 && !ToError(outcome.status).retryable();
}

}  // namespace

absl::StatusOr<Presence> AskEveryNode(Client& client, std::string_view database) {
  std::vector<std::string> members;
  std::vector<std::string> connected;
  const auto read_nodes = [&](simdjson::dom::element reply) {
    members.clear();
    connected.clear();
    for (const std::string_view node : reply["cluster_nodes"]) members.emplace_back(node);
    for (const std::string_view node : reply["all_nodes"]) connected.emplace_back(node);
  };
  const Outcome listing = CallForJson(client, {.path = "/_membership"}, read_nodes);
  if (DeniedOrMissing(listing)) return Presence::kAbsent;
  if (!listing.status.ok()) return listing.status;
  if (members.size() <= 1) return Presence::kAbsent;

  const auto read_map = [](simdjson::dom::element map) { map["by_node"].get_object().value(); };
  size_t lacking = 0;
  for (const std::string& node : members) {
    if (std::ranges::find(connected, node) == connected.end()) continue;
    const Outcome map = CallForJson(
        client,
        {.path = fmt::format("/_node/{}/_dbs{}", PercentEncode(node), DatabasePath(database)),
         .fail_fast = true},
        read_map);
    if (map.status.ok()) return Presence::kOnSomeNode;
    if (DeniedOrMissing(map)) ++lacking;
  }
  return 2 * lacking > members.size() ? Presence::kAbsent : Presence::kTooFewNodes;
}

}  // namespace couchdb_agent::couch
