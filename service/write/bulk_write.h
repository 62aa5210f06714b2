#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "service/couch/client.h"
#include "service/couch/documents.h"
#include "service/write/database.h"
#include "service/write/document.h"

namespace couchdb_agent::write {

// Writes a group of documents with one request at a time. It does no I/O: it yields the next
// request and consumes its outcome. One thread at a time uses it.
class BulkWrite {
 public:
  // `database` and `settings` outlive it.
  BulkWrite(std::vector<Claim> claims, Database& database, const v1::Settings& settings);
  BulkWrite(const BulkWrite&) = delete;
  BulkWrite& operator=(const BulkWrite&) = delete;

  // Nothing once every document has ended. The request refers to this object.
  std::optional<couch::Request> NextRequest();
  void OnOutcome(const couch::Outcome& outcome);

  // How long to wait before the next request, to let another writer finish.
  absl::Duration Pause() const;

  // The documents that have ended since the last call.
  std::vector<Claim> TakeEnded();
  bool done() const { return open_.empty(); }

 private:
  using Group = std::vector<Document*>;

  bool WantsAudit() const;
  void UseProof();
  couch::Request AuditRequest();
  Group Select(Document::Need need) const;
  couch::Request WriteRequest();
  couch::Request LookupRequest(Document::Need need);
  size_t OnWritten();
  void OnRefusedWhole(const couch::Outcome& outcome);
  void FailAll(const absl::Status& failure);
  void End(Document& document, const absl::Status& failure);
  void CollectEnded();

  Database& database_;
  const v1::Settings& settings_;
  std::vector<Document> documents_;
  Group open_;
  std::vector<Claim> ended_;

  // The request in flight, and what its reply said.
  Document::Need sent_need_ = Document::Need::kNothing;
  Group sent_;
  std::vector<std::string_view> sent_ids_;
  size_t sent_bytes_ = 0;
  std::vector<couch::WriteResult> results_;
  bool partly_applied_ = false;

  // An audit comes first or not at all.
  bool started_ = false;
  std::optional<Audit::Question> question_;
  couch::DatabaseInfo description_;
  // Read before any lookup, since that is what shows a document to have one revision.
  std::optional<Audit::Epoch> epoch_;

  // The most documents in a request. A write that is refused whole halves its limit and one that
  // is taken doubles it, which finds the document at fault and writes the others.
  size_t write_limit_;
  size_t lookup_limit_;
  // A 400 may have nothing to do with the documents. A write of none shows whether it does.
  enum class Blame : uint8_t { kUnknown, kTesting, kDocuments } blame_ = Blame::kUnknown;
};

}  // namespace couchdb_agent::write
