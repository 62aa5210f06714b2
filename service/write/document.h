#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "service/couch/documents.h"
#include "service/write/database.h"
#include "service/write/plan.h"
#include "service/write/row.h"

namespace couchdb_agent::write {

// The state machine that applies the changes of one id: it says what it needs next and is told the
// answer. It does no I/O, and one thread at a time uses it.
//
// It starts from the cheapest guess at the stored state whose error the server would catch: that
// the document is missing, that it is as the agent left it, or that the one leaf which `_revs_diff`
// shows is live. A guess may only lead to a write. A conflict, and any conclusion that there is
// nothing to do, need a real read.
class Document {
 public:
  enum class Need : uint8_t { kWrite, kLeaves, kRevisions, kNothing };

  // `id` and `database` outlive the document.
  Document(std::string_view id, Rows rows, std::optional<Remembered> remembered, Database& database,
           int conflict_retries);

  std::string_view id() const { return id_; }
  Need need() const { return need_; }
  // The batch of its first open row. Once that is stopped, the document may start no request.
  const OpenBatch& batch() const { return *rows_.front().batch; }
  // How often in a row it has lost against another writer.
  int lost_rounds() const { return informed_writes_; }
  // It ended because it was still changing after every retry.
  bool gave_up() const { return gave_up_; }
  // Its write is a snapshot row that skipped the lookup.
  bool optimistic() const { return optimistic_; }
  const Plan& plan() const { return plan_; }

  // Whether a later proof would spare it a lookup that this one does not.
  bool AwaitsProof(const Audit::Proof& proof) const;
  void OnProof(const Audit::Proof& proof);
  void OnLeaves(std::vector<std::string> leaves);
  void OnRevisions(std::vector<couch::Revision> live);

  size_t WriteBytes() const;
  void AddWrites(couch::BulkDocs& request) const;
  // Its write may have been applied, whatever a later attempt answers.
  void OnUncertain() { maybe_applied_ = true; }
  // One result for each of the plan's writes.
  void OnWritten(std::span<couch::WriteResult> results);
  void OnRefused(v1::RefusalCode code, std::string_view reason);

  // The rows that have their verdict, and the rest.
  Rows& finished() { return finished_; }
  Rows TakeUnfinished();
  // What its last write left, if that is worth remembering.
  std::optional<couch::Revision>& written() { return written_; }

 private:
  bool replicated() const { return database_->replicated(); }

  void Start();
  bool RemembersFrom(Audit::Epoch epoch) const;
  void UseRemembered();
  void Guess(const Stored& stored, bool confirmed);
  void Follow(Plan plan);
  void SetStraysAside(std::vector<couch::Revision>& live);
  bool Applied(const std::vector<couch::Revision>& live) const;
  void Remember(std::string rev);
  void Settle();
  // Goes on with this many of the waiting rows.
  void StartOverWith(size_t rows);

  std::string_view id_;
  Database* database_;
  int conflict_retries_;
  Need need_ = Need::kNothing;

  // The rows that the plan applies. Others wait only while a refused write is being taken apart.
  Rows rows_;
  Rows waiting_;
  Rows finished_;

  Plan plan_;
  std::optional<Remembered> remembered_;
  std::optional<couch::Revision> written_;
  // The live revisions that the plan was made for.
  std::vector<std::string> seen_;
  // Conflicting revisions of our own making, to be deleted.
  std::vector<std::string> strays_;
  int informed_writes_ = 0;
  bool optimistic_ = false;
  // Its write is an upsert that skipped the lookup.
  bool likely_new_ = false;
  // The plan takes a leaf for live that nothing has shown to be.
  bool may_be_tombstone_ = false;
  bool maybe_applied_ = false;
  bool gave_up_ = false;
};

}  // namespace couchdb_agent::write
