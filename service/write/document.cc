#include "service/write/document.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "service/mapping/json.h"
#include "service/write/ledger.h"

namespace couchdb_agent::write {
namespace {

using couch::Revision;
using couch::WriteStatus;

// After so many, the next upsert is taken to be new too, as in a table that only grows.
constexpr int64_t kConvincingCreations = 100;

bool IsPartitionedId(std::string_view id) {
  const size_t colon = id.find(':');
  return colon != 0 && colon < id.size() - 1 && id[colon + 1] != '_';
}

bool IsPlainUpsert(const Row& row) {
  return row.action != mapping::Action::kDelete && !OnlyCreates(row) && !ReadsBody(row);
}

bool HasRevision(const std::vector<Revision>& live, const std::string& rev) {
  return std::ranges::find(live, rev, &Revision::rev) != live.end();
}

bool Lists(const std::vector<std::string>& revs, const Revision& revision) {
  return std::ranges::find(revs, revision.rev) != revs.end();
}

}  // namespace

Document::Document(std::string_view id, Rows rows, std::optional<Remembered> remembered,
                   Database& database, int conflict_retries)
    : id_(id),
      database_(&database),
      conflict_retries_(conflict_retries),
      rows_(std::move(rows)),
      remembered_(std::move(remembered)) {
  if (database.layout.info.shape.partitioned && !IsPartitionedId(id)) {
    const Verdict verdict = Refuse(
        id, v1::REFUSAL_CODE_INVALID_KEY,
        "the database is partitioned, so an id must have the form partition:id, with neither part "
        "starting with _; use a key mapping whose separator is \":\"");
    for (Row& row : rows_) row.verdict = verdict;
    Settle();
    return;
  }
  Start();
}

void Document::Start() {
  const Row& first = rows_.front();
  if (!remembered_ && first.action != mapping::Action::kDelete) {
    optimistic_ = !OnlyCreates(first) && first.batch->options.snapshot &&
                  database_->optimism == Optimism::kOn;
    // If the reply to a collapsed insert were lost, a document that equals the result would not
    // show whether the insert had met a duplicate.
    const bool lone_insert = OnlyCreates(first) && rows_.size() == 1;
    likely_new_ = IsPlainUpsert(first) && !replicated() &&
                  database_->upserts_that_created >= kConvincingCreations;
    if (optimistic_ || lone_insert || likely_new_) return Guess({}, /*confirmed=*/false);
  }
  // With several copies, the one that answers `_revs_diff` may be behind. It can confirm what the
  // agent wrote last, but it cannot show that there is no conflicting revision left to delete.
  const bool deletes = std::ranges::count(rows_, mapping::Action::kDelete, &Row::action) > 0;
  const bool hint_is_safe = !replicated() || (remembered_ && !deletes);
  const bool hint_is_enough =
      !ReadsBody(first) || (remembered_ && !remembered_->revision.body.empty());
  need_ = hint_is_safe && hint_is_enough ? Need::kLeaves : Need::kRevisions;
}

// With several copies nothing is proved: the count is that of whichever answered first.
bool Document::RemembersFrom(Audit::Epoch epoch) const {
  return need_ == Need::kLeaves && !replicated() && remembered_ && remembered_->epoch == epoch;
}

bool Document::AwaitsProof(const Audit::Proof& proof) const {
  return RemembersFrom(proof.epoch) && rows_.back().batch->moment > proof.moment;
}

void Document::OnProof(const Audit::Proof& proof) {
  if (RemembersFrom(proof.epoch) && !AwaitsProof(proof)) UseRemembered();
}

void Document::OnLeaves(std::vector<std::string> leaves) {
  if (leaves.size() == 1 && remembered_ && remembered_->revision.rev == leaves[0]) {
    return UseRemembered();
  }
  if (leaves.size() > 1 || replicated()) {
    need_ = Need::kRevisions;
    return;
  }
  Stored stored;
  if (!leaves.empty()) stored.live.push_back({std::move(leaves[0])});
  database_->metrics.LookedUp(metrics::Lookup::kRevisions, 1);
  Guess(stored, /*confirmed=*/false);
}

void Document::UseRemembered() {
  Revision revision = std::exchange(remembered_, std::nullopt).value().revision;
  Stored stored{.has_bodies = !revision.body.empty()};
  stored.live.push_back(std::move(revision));
  database_->metrics.LookedUp(metrics::Lookup::kRemembered, 1);
  Guess(stored, /*confirmed=*/true);
}

void Document::Guess(const Stored& stored, bool confirmed) {
  std::optional<Plan> plan = MakePlan(id_, rows_, stored);
  if (!plan || (plan->writes() == 0 && (!stored.has_bodies || replicated()))) {
    need_ = Need::kRevisions;
    return;
  }
  if (need_ != Need::kLeaves) database_->metrics.LookedUp(metrics::Lookup::kSkipped, 1);
  may_be_tombstone_ = !stored.live.empty() && !confirmed;
  if (!stored.live.empty()) seen_.push_back(stored.live[0].rev);
  Follow(*std::move(plan));
}

void Document::OnRevisions(std::vector<Revision> live) {
  optimistic_ = false;
  may_be_tombstone_ = false;
  SetStraysAside(live);
  const bool applied = Applied(live);
  Plan plan;
  if (applied) {
    plan = std::move(plan_);
    std::erase_if(plan.deleted_revs, [&](const auto& rev) { return !HasRevision(live, rev); });
  } else {
    seen_.clear();
    for (const Revision& revision : live) seen_.push_back(revision.rev);
    plan = *MakePlan(id_, rows_, {std::move(live), /*has_bodies=*/true});
  }
  plan.deleted_revs.insert(plan.deleted_revs.end(), strays_.begin(), strays_.end());
  plan.body_is_stored = applied;

  if (plan.writes() > 0 && informed_writes_++ > conflict_retries_) {
    gave_up_ = true;
    need_ = Need::kNothing;
    return;
  }
  if (plan.writes() > 0 && informed_writes_ > 1) database_->metrics.ConflictRetries(1);
  Follow(std::move(plan));
}

// A copy that is behind can accept a write that the others refuse, or give it another revision.
// Such a stray has our body and was not there before. One of them is the write itself, unless the
// document also has a revision that the plan did not know.
void Document::SetStraysAside(std::vector<Revision>& live) {
  std::erase_if(strays_, [&](const std::string& rev) { return !HasRevision(live, rev); });
  if (replicated() && maybe_applied_ && plan_.writes_body() && live.size() > 1) {
    std::vector<std::string> ours;
    bool raced = false;
    for (const Revision& revision : live) {
      if (Lists(seen_, revision) || Lists(strays_, revision)) continue;
      if (mapping::SameValue(revision.body, *plan_.body)) {
        ours.push_back(revision.rev);
      } else {
        raced = true;
      }
    }
    if (!ours.empty()) strays_.insert(strays_.end(), ours.begin() + (raced ? 0 : 1), ours.end());
  }
  std::erase_if(live, [&](const Revision& revision) { return Lists(strays_, revision); });
}

// Whether a write without a clear answer turns out to be stored, with nothing new beside it.
bool Document::Applied(const std::vector<Revision>& live) const {
  if (!maybe_applied_) return false;
  if (!plan_.exists) return live.empty();
  if (!plan_.body || live.empty() || !mapping::SameValue(live[0].body, *plan_.body)) return false;
  return std::all_of(live.begin() + 1, live.end(),
                     [&](const Revision& conflict) { return Lists(seen_, conflict); });
}

void Document::Follow(Plan plan) {
  plan_ = std::move(plan);
  if (plan_.writes() == 0) return Settle();
  need_ = Need::kWrite;
}

size_t Document::WriteBytes() const {
  using couch::BulkDocs;
  if (plan_.writes_body()) return BulkDocs::EntryBytes(id_, plan_.rev, plan_.body->size());
  size_t bytes = 0;
  for (const std::string& rev : plan_.next_deletes()) bytes += BulkDocs::EntryBytes(id_, rev, 0);
  return bytes;
}

void Document::AddWrites(couch::BulkDocs& request) const {
  if (plan_.writes_body()) return request.Add(id_, plan_.rev, *plan_.body);
  for (const std::string& rev : plan_.next_deletes()) request.Delete(id_, rev);
}

void Document::OnWritten(std::span<couch::WriteResult> results) {
  const bool guessed_new = std::exchange(likely_new_, false);
  if (IsPlainUpsert(rows_.front())) {
    const bool created = plan_.creates() && results[0].status == WriteStatus::kStored;
    std::atomic<int64_t>& count = database_->upserts_that_created;
    count.store(created ? count + 1 : 0, std::memory_order_relaxed);
  }
  size_t settled = 0;
  for (const couch::WriteResult& result : results) {
    switch (result.status) {
      case WriteStatus::kForbidden:
      case WriteStatus::kRejected:
        if (plan_.writes_body() || !plan_.exists) {
          const bool forbidden = result.status == WriteStatus::kForbidden;
          return OnRefused(forbidden ? v1::REFUSAL_CODE_FORBIDDEN : v1::REFUSAL_CODE_REJECTED,
                           result.text);
        }
        // The rows have had their effect, and a conflicting revision stays beside it.
        database_->metrics.Conflicts(1);
        ++settled;
        break;
      case WriteStatus::kConflict:
        if (!guessed_new) database_->metrics.Conflicts(1);
        break;
      case WriteStatus::kBelowQuorum:
        database_->metrics.BelowQuorum(1);
        maybe_applied_ = true;
        break;
      case WriteStatus::kStored:
        maybe_applied_ = true;
        ++settled;
    }
  }
  if (settled < results.size()) {
    need_ = Need::kRevisions;
    return;
  }
  if (plan_.writes_body() && !plan_.deleted_revs.empty()) {
    plan_.body_is_stored = true;
    return;
  }
  if (plan_.winner_waits()) return plan_.deleted_revs.resize(1);
  if (plan_.writes_body()) Remember(std::move(results[0].text));
  Settle();
}

// Keeps what would make the next lookup cheaper: the revision, and a merged body, since a document
// that was patched tends to be patched again.
void Document::Remember(std::string rev) {
  if (!waiting_.empty() || seen_.size() > 1) return;
  written_ = {std::move(rev), plan_.merged ? std::move(*plan_.merged) : ""};
}

// A refusal of several collapsed changes does not say which is at fault, so they are halved until
// one stands alone, and the changes before and after it are applied.
void Document::OnRefused(v1::RefusalCode code, std::string_view reason) {
  if (may_be_tombstone_) {
    // A validation function runs before the check for conflicts, and was shown the wrong document.
    need_ = Need::kRevisions;
  } else if (rows_.size() == 1) {
    rows_.front().verdict = Refuse(id_, code, reason);
    Settle();
  } else {
    const size_t half = rows_.size() / 2;
    waiting_.splice(waiting_.begin(), rows_);
    StartOverWith(half);
  }
}

void Document::Settle() {
  const size_t next = rows_.back().verdict.effect == Effect::kRefused ? 1 : 2 * rows_.size();
  finished_.splice(finished_.end(), rows_);
  need_ = Need::kNothing;
  if (!waiting_.empty()) StartOverWith(std::min(next, waiting_.size()));
}

void Document::StartOverWith(size_t rows) {
  rows_.splice(rows_.end(), waiting_, waiting_.begin(), std::next(waiting_.begin(), rows));
  plan_ = {};
  informed_writes_ = 0;
  maybe_applied_ = false;
  need_ = Need::kRevisions;
}

Rows Document::TakeUnfinished() {
  need_ = Need::kNothing;
  plan_ = {};
  rows_.splice(rows_.end(), waiting_);
  for (Row& row : rows_) row.verdict = {};
  return std::exchange(rows_, {});
}

}  // namespace couchdb_agent::write
