#include "service/write/bulk_write.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "fmt/format.h"
#include "proto/support/status_macros.h"
#include "service/write/ledger.h"
#include "spdlog/spdlog.h"

namespace couchdb_agent::write {
namespace {

using Need = Document::Need;

// Bounds the stored bodies that a group holds at once. A longer reply halves the lookup.
constexpr size_t kLookupReplyBytes = size_t{4} << 20;

// An audit costs the server about as much as looking up this many revisions.
constexpr int kWorthAnAudit = 128;

absl::Status StillChanging(const std::vector<Document*>& documents, int retries) {
  std::vector<std::string_view> ids;
  for (const Document* document : documents) {
    if (document->gave_up()) ids.push_back(document->id());
  }
  if (ids.empty()) return absl::OkStatus();
  const size_t count = ids.size();
  ids.resize(std::min<size_t>(count, kMaxNamedIds));
  v1::Error error = ToError(
      MakeError(v1::ERROR_CODE_DOCUMENT_CONFLICT,
                fmt::format("{} of the documents were still changing after {} conflict retries: {}",
                            count, retries, fmt::join(ids, ", "))));
  for (const std::string_view id : ids) error.add_ids(std::string(id));
  return ToStatus(error);
}

// Tells whether one of the documents has been stopped, without touching them again.
std::function<bool()> AnyStopped(const std::vector<Document*>& documents) {
  absl::flat_hash_map<std::shared_ptr<Ledger>, int64_t> last_batches;
  for (const Document* document : documents) {
    int64_t& last = last_batches[document->batch().ledger];
    last = std::max(last, document->batch().sequence);
  }
  return [last_batches = std::move(last_batches)] {
    return std::ranges::any_of(last_batches,
                               [](const auto& last) { return last.first->Stops(last.second); });
  };
}

// A row that has waited its turn is no longer in the processor's cache.
void PrefetchBody(const Plan& plan) {
  constexpr size_t kLineBytes = 64;
  constexpr size_t kMostBytes = 1024;
  if (!plan.writes_body()) return;
  for (size_t at = 0; at < std::min(plan.body->size(), kMostBytes); at += kLineBytes) {
    __builtin_prefetch(plan.body->data() + at);
  }
}

bool IsStopped(const Document* document) { return document->batch().stopped(); }

}  // namespace

BulkWrite::BulkWrite(std::vector<Claim> claims, Database& database, const v1::Settings& settings)
    : database_(database),
      settings_(settings),
      write_limit_(settings.write_batch_size()),
      lookup_limit_(claims.size()) {
  std::vector<std::string_view> ids(claims.size());
  std::ranges::transform(claims, ids.begin(), &Claim::id);
  auto remembered = database.memory.Take(database.memory_space, ids);
  documents_.reserve(claims.size());
  for (size_t i = 0; i < claims.size(); ++i) {
    open_.push_back(&documents_.emplace_back(ids[i], std::move(claims[i].rows),
                                             std::move(remembered[i]), database,
                                             settings.conflict_retries()));
  }
}

std::optional<couch::Request> BulkWrite::NextRequest() {
  if (!std::exchange(started_, true) && WantsAudit()) return AuditRequest();
  if (!epoch_) UseProof();
  CollectEnded();
  if (done()) return std::nullopt;
  // Cheap lookups go first so that writes fill their request, and writes before more bodies are
  // read so that few are held.
  for (const Need need : {Need::kLeaves, Need::kWrite, Need::kRevisions}) {
    sent_need_ = need;
    sent_ = Select(need);
    if (!sent_.empty()) break;
  }
  couch::Request request = sent_need_ == Need::kWrite ? WriteRequest() : LookupRequest(sent_need_);
  request.abandoned = AnyStopped(sent_);
  return request;
}

bool BulkWrite::WantsAudit() const {
  const Audit::Proof proof = database_.audit.proof();
  const auto awaits = [&](const Document* document) { return document->AwaitsProof(proof); };
  return std::ranges::count_if(open_, awaits) >= kWorthAnAudit;
}

couch::Request BulkWrite::AuditRequest() {
  sent_need_ = Need::kLeaves;
  sent_ = Select(sent_need_);
  question_ = database_.audit.Ask();
  couch::Request request = couch::DescribeRequest(database_.name, description_);
  request.purpose = couch::Purpose::kLookup;
  request.abandoned = AnyStopped(sent_);
  return request;
}

void BulkWrite::UseProof() {
  const Audit::Proof proof = database_.audit.proof();
  epoch_ = proof.epoch;
  for (Document* document : open_) document->OnProof(proof);
}

BulkWrite::Group BulkWrite::Select(Need need) const {
  const bool writes = need == Need::kWrite;
  size_t limit = writes ? write_limit_ : lookup_limit_;
  if (need == Need::kRevisions) {
    limit = std::min(limit, kLookupReplyBytes / 2 / (database_.layout.document_bytes + 200));
  }
  const size_t byte_limit = RequestBytes(database_, settings_);

  Group group;
  size_t count = 0;
  size_t bytes = couch::BulkDocs::kEnvelopeBytes;
  for (Document* document : open_) {
    if (document->need() != need) continue;
    count += writes ? document->plan().writes() : 1;
    bytes += writes ? document->WriteBytes() : couch::BulkDocs::EntryBytes(document->id(), "", 0);
    if (!group.empty() && (count > limit || bytes > byte_limit)) break;
    group.push_back(document);
  }
  return group;
}

couch::Request BulkWrite::WriteRequest() {
  size_t expected = couch::BulkDocs::kEnvelopeBytes;
  for (const Document* document : sent_) expected += document->WriteBytes();
  couch::BulkDocs docs(expected);
  bool creates = false;
  if (blame_ != Blame::kTesting) {
    size_t deleted = 0;
    for (size_t i = 0; i < sent_.size(); ++i) {
      const Document* document = sent_[i];
      if (i + 1 < sent_.size()) PrefetchBody(sent_[i + 1]->plan());
      const size_t before = docs.bytes();
      document->AddWrites(docs);
      if (!document->plan().exists) deleted += docs.bytes() - before;
      creates |= document->plan().creates();
    }
    database_.metrics.BytesWritten(docs.bytes() - deleted);
    database_.metrics.BytesDeleted(deleted);
  }
  sent_ids_ = docs.ids();
  sent_bytes_ = docs.bytes();
  partly_applied_ = false;
  database_.audit.WriteBegan();

  // Each copy derives the revision of a created document from its own tombstone. Waiting for all
  // of them turns a copy that disagrees into a 202, where a quorum would hide it.
  const int replicas = database_.layout.info.shape.replicas;
  couch::Request request = docs.Finish(database_.name, creates && replicas > 1 ? replicas : 0);
  request.read = [this](const couch::Reply& reply) {
    auto results = couch::ReadWriteResults(reply, sent_ids_);
    partly_applied_ |= !results.ok();
    RETURN_IF_ERROR(results.status());
    results_ = *std::move(results);
    return absl::OkStatus();
  };
  return request;
}

couch::Request BulkWrite::LookupRequest(Need need) {
  sent_ids_.clear();
  for (const Document* document : sent_) sent_ids_.push_back(document->id());
  if (need == Need::kLeaves) {
    couch::Request request = couch::LeavesRequest(database_.name, sent_ids_);
    request.read = [this](const couch::Reply& reply) -> absl::Status {
      ASSIGN_OR_RETURN(auto leaves, couch::ReadLeaves(reply, sent_ids_));
      for (size_t i = 0; i < sent_.size(); ++i) sent_[i]->OnLeaves(std::move(leaves[i]));
      return absl::OkStatus();
    };
    return request;
  }
  couch::Request request =
      couch::RevisionsRequest(database_.name, sent_ids_, database_.layout.info.shape.replicas);
  if (sent_.size() > 1) request.max_reply_bytes = kLookupReplyBytes;
  request.read = [this](const couch::Reply& reply) -> absl::Status {
    ASSIGN_OR_RETURN(auto revisions, couch::ReadRevisions(reply, sent_ids_));
    database_.metrics.LookedUp(metrics::Lookup::kBodies, sent_.size());
    for (size_t i = 0; i < sent_.size(); ++i) sent_[i]->OnRevisions(std::move(revisions[i]));
    return absl::OkStatus();
  };
  return request;
}

void BulkWrite::OnOutcome(const couch::Outcome& outcome) {
  const bool wrote = sent_need_ == Need::kWrite;
  if (wrote && (outcome.uncertain || partly_applied_)) {
    for (Document* document : sent_) document->OnUncertain();
  }
  if (wrote) database_.audit.WriteEnded(outcome.status.ok() ? OnWritten() : 0);
  const std::optional<Audit::Question> question = std::exchange(question_, std::nullopt);
  if (outcome.status.ok()) {
    if (question) database_.audit.Answer(*question, description_);
    return;
  }
  const bool too_large = HasCode(outcome.status, v1::ERROR_CODE_TOO_LARGE);
  if (wrote && blame_ != Blame::kTesting && (outcome.http_status == 400 || too_large)) {
    OnRefusedWhole(outcome);
  } else if (!wrote && too_large && sent_.size() > 1) {
    lookup_limit_ = sent_.size() / 2;
  } else if (!HasCode(outcome.status, v1::ERROR_CODE_CANCELLED) ||
             std::ranges::none_of(sent_, IsStopped)) {
    FailAll(outcome.status);
  }
}

// Returns how many documents were changed for certain.
size_t BulkWrite::OnWritten() {
  if (blame_ == Blame::kTesting) {
    blame_ = Blame::kDocuments;
    return 0;
  }
  write_limit_ = std::min<size_t>(write_limit_ * 2, settings_.write_batch_size());
  const size_t request_limit = database_.request_limit;
  database_.request_limit = std::min(request_limit + request_limit / 64 + 1, kUsefulRequestBytes);
  std::span<couch::WriteResult> results = results_;
  Memory::Writes writes;
  writes.reserve(sent_.size());
  size_t wrong_guesses = 0;
  size_t changed = 0;
  for (Document* document : sent_) {
    const size_t count = document->plan().writes();
    if (document->optimistic() && results[0].status == couch::WriteStatus::kConflict) {
      ++wrong_guesses;
    }
    if (results[0].status == couch::WriteStatus::kStored) ++changed;
    document->OnWritten(results.first(count));
    results = results.subspan(count);
    if (auto& written = document->written()) {
      writes.emplace_back(document->id(), Remembered{*std::move(written), *epoch_});
    }
  }
  database_.memory.Put(database_.memory_space, std::move(writes));
  if (wrong_guesses * 10 > sent_.size() &&
      database_.optimism.exchange(Optimism::kEnded) != Optimism::kEnded) {
    spdlog::info("snapshots of database {} now look their documents up first", database_.name);
  }
  return changed;
}

void BulkWrite::OnRefusedWhole(const couch::Outcome& outcome) {
  const bool too_large = outcome.http_status != 400;
  const std::string detail = ToError(outcome.status).detail();
  if (!too_large && blame_ == Blame::kUnknown) {
    blame_ = Blame::kTesting;
  } else if (sent_.size() > 1) {
    write_limit_ = sent_.size() / 2;
    if (too_large && detail.find("document_too_large") == std::string::npos) {
      database_.request_limit = std::min(database_.request_limit.load(), sent_bytes_ / 2);
    }
  } else if (too_large) {
    sent_[0]->OnRefused(
        v1::REFUSAL_CODE_TOO_LARGE,
        fmt::format("the document of {} bytes is too large; make it smaller, or "
                    "raise max_document_size and any limit on a request's size ({})",
                    sent_bytes_, detail));
  } else {
    sent_[0]->OnRefused(v1::REFUSAL_CODE_REJECTED, detail);
  }
}

absl::Duration BulkWrite::Pause() const {
  int rounds = 0;
  for (const Document* document : open_) {
    if (document->need() == Need::kWrite) return absl::ZeroDuration();
    if (document->need() == Need::kRevisions) rounds = std::max(rounds, document->lost_rounds());
  }
  return rounds > 1 ? couch::Backoff(rounds - 1) : absl::ZeroDuration();
}

std::vector<Claim> BulkWrite::TakeEnded() { return std::exchange(ended_, {}); }

void BulkWrite::FailAll(const absl::Status& failure) {
  for (Document* document : std::exchange(open_, {})) End(*document, failure);
}

void BulkWrite::End(Document& document, const absl::Status& failure) {
  ended_.push_back(
      {document.id(), std::move(document.finished()), document.TakeUnfinished(), failure});
}

void BulkWrite::CollectEnded() {
  const absl::Status still_changing = StillChanging(open_, settings_.conflict_retries());
  std::erase_if(open_, [&](Document* document) {
    if (document->need() != Need::kNothing && !IsStopped(document)) return false;
    End(*document, document->gave_up() ? still_changing : absl::OkStatus());
    return true;
  });
}

}  // namespace couchdb_agent::write
