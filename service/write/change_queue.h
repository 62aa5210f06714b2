#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "service/write/database.h"
#include "service/write/row.h"

namespace couchdb_agent::write {

// The rows that wait for one database. Not thread-safe.
//
// Order: the rows of an id leave in the order in which they came, and none leaves while earlier
// ones are claimed. Different ids are independent.
//
// Grouping: CouchDB rewrites far fewer B-tree nodes for sorted ids of one shard. So whenever the
// planned groups run out, all that has queued meanwhile is sorted by shard and id and cut into new
// ones. The further the caller is ahead, the denser the groups; and no id waits more than one
// round.
class ChangeQueue {
 public:
  // Moves each row to the end of its id's line.
  void Add(KeyedRows&& keyed);

  // Claims the next group; none if every id is claimed or waiting.
  std::vector<Claim> TakeGroup(const Layout& layout, size_t max_documents, size_t max_bytes);

  // Ends the claims, whose ids are then no longer valid. Unfinished rows return to their line.
  void GiveBack(std::vector<Claim>& claims);

  // Removes the unclaimed rows for which `pick` is true.
  Rows Remove(const std::function<bool(const Row&)>& pick);

  // How many ids the next group would be planned from. 0 while planned ones are left, and if they
  // came in order, since more of them would then make no group denser.
  size_t scattered() const { return groups_.empty() && !ascending_ ? arrivals_.size() : 0; }

  // Nothing is queued or claimed.
  bool empty() const { return lines_.empty(); }

 private:
  struct Line {
    Rows rows;
    bool claimed = false;
    // It is in `arrivals_` or `groups_`.
    bool listed = false;
  };
  using Lines = absl::node_hash_map<std::string, Line>;
  using Entry = Lines::value_type;

  void Release(Claim& claim);
  void ListIfReady(Entry& entry);
  void PlanGroups(const Layout& layout, size_t max_documents, size_t max_bytes);

  Lines lines_;
  std::vector<Entry*> arrivals_;
  bool ascending_ = true;
  std::deque<std::vector<Entry*>> groups_;
};

}  // namespace couchdb_agent::write
