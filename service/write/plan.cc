#include "service/write/plan.h"

#include <algorithm>
#include <utility>

#include "proto/support/status_macros.h"
#include "service/mapping/json.h"
#include "service/write/ledger.h"
#include "service/write/merger.h"

namespace couchdb_agent::write {
namespace {

using mapping::Action;

// One document, as the changes so far would leave it.
class Draft {
 public:
  Draft(std::string_view id, const Stored& stored) : id_(id), stored_(stored) {
    plan_.exists = !stored.live.empty();
    for (size_t i = 1; i < stored.live.size(); ++i) conflicts_.push_back(&stored.live[i]);
  }

  // Whether `row` can be applied with what is known.
  bool CanApply(const Row& row) const {
    return !plan_.exists || plan_.body || stored_.has_bodies || !ReadsBody(row);
  }

  Verdict Apply(const Row& row) {
    if (row.action == Action::kDelete) return Delete(row);
    if (!plan_.exists) return Write(row.image.empty() ? row.body : row.image);
    if (OnlyCreates(row)) return KeepExisting(row);
    if (row.action != Action::kPatch) return Replace(row, nullptr);
    absl::StatusOr<std::string> patched = mapping::MergeObjects(body(), row.body);
    if (!patched.ok()) return Refuse(id_, v1::REFUSAL_CODE_REJECTED, Message(patched.status()));
    return Replace(row, std::make_unique<std::string>(*std::move(patched)));
  }

  // Drops the write if the changes, taken together, lead back to the stored body.
  void SkipIfUnchanged() {
    if (plan_.body && stored_.has_bodies && !stored_.live.empty() &&
        mapping::SameValue(*plan_.body, stored_.live[0].body)) {
      plan_.body = nullptr;
    }
  }

  Plan Finish() && {
    if (stored_.live.empty()) return std::move(plan_);
    if (plan_.exists) {
      plan_.rev = stored_.live[0].rev;
    } else {
      plan_.deleted_revs.insert(plan_.deleted_revs.begin(), stored_.live[0].rev);
    }
    return std::move(plan_);
  }

 private:
  const std::string& body() const { return plan_.body ? *plan_.body : stored_.live[0].body; }

  Verdict Write(const std::string& body, std::unique_ptr<std::string> owner = nullptr) {
    plan_.exists = true;
    plan_.body = &body;
    plan_.merged = std::move(owner);
    return {Effect::kWritten};
  }

  Verdict Delete(const Row& row) {
    if (!plan_.exists || (row.key_change && row.key_change->PutFailed())) return {Effect::kSkipped};
    plan_.exists = false;
    plan_.body = nullptr;
    // A conflicting revision that stayed would bring the document back.
    for (const couch::Revision* conflict : conflicts_) plan_.deleted_revs.push_back(conflict->rev);
    conflicts_.clear();
    return {Effect::kDeleted};
  }

  Verdict KeepExisting(const Row& insert) const {
    const BatchOptions& options = insert.batch->options;
    if (options.insert_conflict == v1::EntitySettings::SKIP) return {Effect::kSkipped};
    // Equal content is what a replay finds, and no duplicate that anyone needs to hear of.
    if (mapping::SameValue(insert.body, body())) return {Effect::kUnchanged};
    Verdict verdict =
        Refuse(id_, v1::REFUSAL_CODE_ALREADY_EXISTS, "a different document already has this id");
    if (options.replay) verdict.effect = Effect::kDoubtful;
    return verdict;
  }

  // Replaces the live document with the row's body, or with `owned` if there is one.
  Verdict Replace(const Row& row, std::unique_ptr<std::string> owned) {
    const BatchOptions& options = row.batch->options;
    if (options.merger) {
      const std::string& incoming = owned ? *owned : row.body;
      absl::StatusOr<MergeOutput> merged = Merge(*options.merger, incoming);
      if (!merged.ok()) {
        return Refuse(id_, v1::REFUSAL_CODE_REJECTED, "merger: " + Message(merged.status()));
      }
      DeleteConflicts(merged->deleted);
      if (merged->winner == body()) return {Effect::kSkipped};
      if (merged->winner) owned = std::make_unique<std::string>(*std::move(merged->winner));
    }
    const std::string& next = owned ? *owned : row.body;
    if (options.snapshot && mapping::SameValue(next, body())) return {Effect::kUnchanged};
    return Write(next, std::move(owned));
  }

  absl::StatusOr<MergeOutput> Merge(const Merger& merger, const std::string& incoming) const {
    ASSIGN_OR_RETURN(MergeOutput output, merger.Merge({id_, incoming, body(), conflicts_}));
    // Any other winner may be malformed, or hold the attachment stubs of another branch.
    if (output.winner && output.winner != body() && output.winner != incoming) {
      ASSIGN_OR_RETURN(output.winner, mapping::ToBody(*output.winner));
    }
    return output;
  }

  void DeleteConflicts(const std::vector<size_t>& positions) {
    for (const size_t position : positions) {
      if (const couch::Revision* conflict = std::exchange(conflicts_[position], nullptr)) {
        plan_.deleted_revs.push_back(conflict->rev);
      }
    }
    std::erase(conflicts_, nullptr);
  }

  const std::string_view id_;
  const Stored& stored_;
  // The losing revisions that are still to stay.
  std::vector<const couch::Revision*> conflicts_;
  Plan plan_;
};

}  // namespace

std::optional<Plan> MakePlan(std::string_view id, Rows& rows, const Stored& stored) {
  Draft draft(id, stored);
  for (Row& row : rows) {
    if (!draft.CanApply(row)) return std::nullopt;
    row.verdict = draft.Apply(row);
  }
  if (rows.size() > 1 && rows.back().batch->options.snapshot) draft.SkipIfUnchanged();
  return std::move(draft).Finish();
}

bool OnlyCreates(const Row& row) {
  return row.action == Action::kInsert &&
         row.batch->options.insert_conflict != v1::EntitySettings::UPSERT;
}

bool ReadsBody(const Row& first) {
  const BatchOptions& options = first.batch->options;
  if (first.action == Action::kDelete) return false;
  if (OnlyCreates(first)) return options.insert_conflict != v1::EntitySettings::SKIP;
  return first.action == Action::kPatch || options.snapshot ||
         (options.merger && options.merger->reads_bodies());
}

}  // namespace couchdb_agent::write
