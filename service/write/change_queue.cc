#include "service/write/change_queue.h"

#include <algorithm>
#include <iterator>
#include <string_view>
#include <tuple>
#include <utility>

#include "service/write/ledger.h"

namespace couchdb_agent::write {
namespace {

bool WaitsForNewKey(const Row& row) { return row.DeletesOldKey() && !row.key_change->settled; }

size_t DivideUp(size_t a, size_t b) { return (a + b - 1) / b; }

// The rows at the head of a line that may be collapsed: those of one stream, since they end
// together if it stops.
Rows TakeCollapsible(Rows& line) {
  const Ledger* const stream = line.front().batch->ledger.get();
  const auto end = std::find_if(std::next(line.begin()), line.end(), [&](const Row& row) {
    return row.batch->ledger.get() != stream || row.batch->stopped() || WaitsForNewKey(row);
  });
  Rows rows;
  rows.splice(rows.end(), line, line.begin(), end);
  return rows;
}

}  // namespace

void ChangeQueue::Add(std::string&& id, Rows& rows) {
  Entry& entry = *lines_.try_emplace(std::move(id)).first;
  entry.second.rows.splice(entry.second.rows.end(), rows, rows.begin());
  ListIfReady(entry);
}

std::vector<Claim> ChangeQueue::TakeGroup(const Layout& layout, size_t max_documents,
                                          size_t max_bytes) {
  if (groups_.empty() && arrivals_.empty()) return {};
  if (groups_.empty()) PlanGroups(layout, max_documents, max_bytes);
  std::vector<Claim> claims;
  claims.reserve(groups_.front().size());
  for (Entry* entry : groups_.front()) {
    Line& line = entry->second;
    line.listed = false;
    line.claimed = true;
    claims.push_back({entry->first, TakeCollapsible(line.rows)});
  }
  groups_.pop_front();
  return claims;
}

void ChangeQueue::GiveBack(Claim& claim) {
  for (const Row& row : claim.rows) {
    if (!row.PutsNewKey()) continue;
    row.key_change->put = row.verdict;
    row.key_change->settled = true;
    const auto old = lines_.find(row.key_change->old_id);
    if (old != lines_.end()) ListIfReady(*old);
  }
  const auto entry = lines_.find(absl::string_view(claim.id.data(), claim.id.size()));
  Line& line = entry->second;
  line.claimed = false;
  line.rows.splice(line.rows.begin(), claim.unfinished);
  if (line.rows.empty()) {
    lines_.erase(entry);
  } else {
    ListIfReady(*entry);
  }
}

Rows ChangeQueue::Remove(const std::function<bool(const Row&)>& pick) {
  Rows removed;
  arrivals_.clear();
  groups_.clear();
  for (auto next = lines_.begin(); next != lines_.end();) {
    const auto entry = next++;
    Line& line = entry->second;
    for (auto later = line.rows.begin(); later != line.rows.end();) {
      const auto row = later++;
      if (pick(*row)) removed.splice(removed.end(), line.rows, row);
    }
    line.listed = false;
    if (line.rows.empty() && !line.claimed) {
      lines_.erase(entry);
    } else {
      ListIfReady(*entry);
    }
  }
  return removed;
}

void ChangeQueue::ListIfReady(Entry& entry) {
  Line& line = entry.second;
  if (line.claimed || line.listed || WaitsForNewKey(line.rows.front())) return;
  line.listed = true;
  arrivals_.push_back(&entry);
}

void ChangeQueue::PlanGroups(const Layout& layout, size_t max_documents, size_t max_bytes) {
  struct Placed {
    size_t shard;
    std::string_view id;
    Entry* entry;
    size_t bytes;
  };
  std::vector<Placed> placed;
  placed.reserve(arrivals_.size());
  for (Entry* entry : std::exchange(arrivals_, {})) {
    // About what the id adds to a request beside its body: a revision and punctuation.
    constexpr size_t kEntryBytes = 56;
    placed.push_back({layout.ShardOf(entry->first), entry->first, entry,
                      kEntryBytes + entry->first.size() + entry->second.rows.back().body.size()});
  }
  std::sort(placed.begin(), placed.end(), [](const Placed& a, const Placed& b) {
    return std::tie(a.shard, a.id) < std::tie(b.shard, b.id);
  });

  // Even cuts, so that a round does not end in a sliver.
  const size_t documents = DivideUp(placed.size(), DivideUp(placed.size(), max_documents));
  std::vector<std::vector<Entry*>> cuts;
  size_t bytes = 0;
  for (const Placed& next : placed) {
    bytes += next.bytes;
    if (cuts.empty() || cuts.back().size() == documents || bytes > max_bytes) {
      cuts.emplace_back();
      bytes = next.bytes;
    }
    cuts.back().push_back(next.entry);
  }

  // Groups that run at the same time go to different shards, since each shard has one writer.
  const size_t stride = DivideUp(cuts.size(), std::max<size_t>(layout.shard_starts.size(), 1));
  for (size_t first = 0; first < stride; ++first) {
    for (size_t i = first; i < cuts.size(); i += stride) groups_.push_back(std::move(cuts[i]));
  }
}

}  // namespace couchdb_agent::write
