#include "tests/faults/model/auditor.h"

#include <fmt/core.h>

#include <set>

namespace couchdb_agent::test {
namespace {

// These say what is wrong, or nothing.

std::string AuditRows(const v1::WriteBatchResponse& result, const std::vector<Verdict>& verdicts,
                      bool replayed) {
  const size_t counted = result.written() + result.deleted() + result.unchanged() +
                         result.skipped() + result.refused_size();
  if (counted != verdicts.size()) {
    return fmt::format("accounts for {} of {} rows", counted, verdicts.size());
  }
  std::set<size_t> refused;
  for (const v1::Refusal& refusal : result.refused()) {
    if (verdicts.at(refusal.index()) == Verdict::kAccepted) {
      return "refuses a good row: " + refusal.ShortDebugString();
    }
    refused.insert(refusal.index());
  }
  for (size_t row = 0; row < verdicts.size() && !replayed; ++row) {
    if (verdicts[row] == Verdict::kRefused && !refused.contains(row)) {
      return fmt::format("does not refuse row {}", row);
    }
  }
  return {};
}

std::string AuditWitness(const Stage& stage, const Expectation& expected) {
  if (expected.witness_path.empty()) return {};
  const std::optional<HttpReply> reply = stage.Read(expected.witness_path);
  if (!reply || reply->json().value("a", Json()) == expected.witness_value) return {};
  return fmt::format("came while {} was {}", expected.witness_path, reply->body);
}

}  // namespace

void Auditor::Expect(Expectation expectation) {
  const std::lock_guard lock(mutex_);
  pending_.push_back({std::move(expectation)});
}

void Auditor::Check(const v1::WriteBatchResponse& result) {
  if (result.has_error()) return;  // The writer ends with it.
  std::unique_lock lock(mutex_);
  const auto [expected, replayed] = std::move(pending_.at(0));
  pending_.pop_front();
  lock.unlock();

  std::string complaint = result.checkpoint() == expected.checkpoint
                              ? AuditRows(result, expected.verdicts, replayed)
                              : "has the checkpoint of batch " + result.checkpoint();
  if (complaint.empty()) complaint = AuditWitness(stage_, expected);
  if (complaint.empty()) return;
  lock.lock();
  complaints_.push_back(fmt::format("The result of batch {} {}", expected.checkpoint, complaint));
}

void Auditor::NoteReplay() {
  const std::lock_guard lock(mutex_);
  ++replays_;
  for (Pending& batch : pending_) batch.replayed = true;
}

std::vector<std::string> Auditor::TakeComplaints() {
  const std::lock_guard lock(mutex_);
  return std::exchange(complaints_, {});
}

int64_t Auditor::replays() const {
  const std::lock_guard lock(mutex_);
  return replays_;
}

}  // namespace couchdb_agent::test
