#pragma once

// The nodes of a cluster. These calls block. A single node passes both checks, and so does a
// cluster whose nodes are hidden from this user.

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "service/couch/client.h"

namespace couchdb_agent::couch {

absl::StatusOr<bool> MostNodesAreUp(Client& client);

enum class Presence : uint8_t {
  // No node that answered has the database, and most did answer.
  kAbsent,
  kOnSomeNode,
  kTooFewNodes,
};

// Asks each node for its own map of the database.
//
// A node that was down when a database was created denies it until it has caught up, and would
// create it again. The cluster then keeps one of the two at random, and every document of the other
// is out of reach.
absl::StatusOr<Presence> AskEveryNode(Client& client, std::string_view database);

}  // namespace couchdb_agent::couch
