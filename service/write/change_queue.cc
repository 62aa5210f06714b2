#include "service/write/change_queue.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

#include "service/write/ledger.h"

namespace couchdb_agent::write {
namespace {

bool WaitsForNewKey(const Row& row) { return row.DeletesOldKey() && !row.key_change->settled; }

absl::string_view KeyOf(const Claim& claim) { return {claim.id.data(), claim.id.size()}; }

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

void ChangeQueue::Add(KeyedRows&& keyed) {
  for (const std::string& id : keyed.ids) lines_.prefetch(id);
  for (std::string& id : keyed.ids) {
    Entry& entry = *lines_.try_emplace(std::move(id)).first;
    entry.second.rows.splice(entry.second.rows.end(), keyed.rows, keyed.rows.begin());
    ListIfReady(entry);
  }
}

std::vector<Claim> ChangeQueue::TakeGroup(const Layout& layout, size_t max_documents,
                                          size_t max_bytes) {
  if (groups_.empty() && arrivals_.empty()) return {};
  if (groups_.empty()) PlanGroups(layout, max_documents, max_bytes);
  std::vector<Claim> claims;
  claims.reserve(groups_.front().size());
  // Rows that waited have left the processor's cache. A loop this short fetches many at once.
  for (const Entry* entry : groups_.front()) {
    __builtin_prefetch(entry->first.data());
    __builtin_prefetch(&entry->second.rows.front().action);
    __builtin_prefetch(&entry->second.rows.front().batch);
    __builtin_prefetch(&entry->second.rows.front().verdict);
  }
  for (Entry* entry : groups_.front()) {
    Line& line = entry->second;
    line.listed = false;
    line.claimed = true;
    claims.push_back({entry->first, TakeCollapsible(line.rows)});
  }
  groups_.pop_front();
  return claims;
}

void ChangeQueue::GiveBack(std::vector<Claim>& claims) {
  for (const Claim& claim : claims) lines_.prefetch(KeyOf(claim));
  for (Claim& claim : claims) Release(claim);
}

void ChangeQueue::Release(Claim& claim) {
  for (const Row& row : claim.rows) {
    if (!row.PutsNewKey()) continue;
    row.key_change->put = row.verdict;
    row.key_change->settled = true;
    const auto old = lines_.find(row.key_change->old_id);
    if (old != lines_.end()) ListIfReady(*old);
  }
  const auto entry = lines_.find(KeyOf(claim));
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
  ascending_ = arrivals_.empty() || (ascending_ && arrivals_.back()->first < entry.first);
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

  // A shard has one writer. So a group keeps to one shard if there are enough ids for that, and
  // groups that run at the same time go to different shards: each shard's first, then its second.
  const size_t shards = std::max<size_t>(layout.shard_starts.size(), 1);
  const bool by_shard = 2 * placed.size() >= shards * max_documents;
  std::multimap<size_t, std::vector<Entry*>> by_turn;
  size_t shard = 0;
  size_t turn = 0;
  for (auto next = placed.begin(); next != placed.end();) {
    if (std::exchange(shard, next->shard) != next->shard) turn = 0;
    const auto end =
        by_shard ? std::ranges::upper_bound(placed, shard, {}, &Placed::shard) : placed.end();
    // Even cuts, so that a round does not end in a sliver.
    const size_t left = end - next;
    const size_t documents = DivideUp(left, DivideUp(left, max_documents));
    std::vector<Entry*> group;
    size_t bytes = 0;
    do {
      bytes += next->bytes;
      group.push_back(next++->entry);
    } while (group.size() < documents && bytes + next->bytes <= max_bytes);
    by_turn.emplace(turn++, std::move(group));
  }
  for (auto& [its_turn, group] : by_turn) groups_.push_back(std::move(group));
}

}  // namespace couchdb_agent::write
