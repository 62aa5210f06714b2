#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "service/couch/client.h"

namespace couchdb_agent::couch {

enum class Presence : uint8_t {
  // No node that answered has the database, and most did answer.
  kAbsent,
  kOnSomeNode,
  kTooFewNodes,
};

// Asks each node of the cluster for its own map of the database. Blocks. A single node is not
// asked, nor is a cluster whose nodes are hidden from this user: both give kAbsent.
//
// A node that was down when a database was created denies it until it has caught up, and would
// create it again. The cluster then keeps one of the two at random, and every document of the other
// is out of reach.
absl::StatusOr<Presence> AskEveryNode(Client& client, std::string_view database);

}  // namespace couchdb_agent::couch
