#include "service/write/audit.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <optional>

namespace couchdb_agent::write {
namespace {

// A sequence is opaque to the API; from 2.0 to 3.5 it starts with the sum of the shards' counts.
std::optional<int64_t> CountOfChanges(const couch::DatabaseInfo& info) {
  const char* const text = info.update_seq.c_str();
  int64_t count = 0;
  const auto [end, error] = std::from_chars(text, text + info.update_seq.size(), count);
  if (error != std::errc() || *end != '-') return std::nullopt;
  return count;
}

}  // namespace

Moment NextMoment() {
  static std::atomic<Moment> last = 0;
  return ++last;
}

void Audit::Restart(const couch::DatabaseInfo& info) {
  base::MutexLock lock(mutex_);
  Begin(info);
}

void Audit::Begin(const couch::DatabaseInfo& info) {
  proof_ = {.epoch = proof_.epoch + 1};
  instance_ = info.instance;
  confirmed_ = CountOfChanges(info).value_or(0);
}

void Audit::WriteBegan() {
  base::MutexLock lock(mutex_);
  ++writes_begun_;
}

void Audit::WriteEnded(size_t changed) {
  base::MutexLock lock(mutex_);
  ++writes_ended_;
  confirmed_ += static_cast<int64_t>(changed);
}

Audit::Question Audit::Ask() const {
  base::MutexLock lock(mutex_);
  return {NextMoment(), proof_.epoch, confirmed_, writes_ended_};
}

void Audit::Answer(const Question& question, const couch::DatabaseInfo& info) {
  base::MutexLock lock(mutex_);
  if (question.epoch != proof_.epoch) return;
  if (info.instance == instance_ && CountOfChanges(info) == question.confirmed) {
    proof_.moment = std::max(proof_.moment, question.moment);
  } else if (writes_begun_ == question.writes_ended) {
    Begin(info);
  }
}

Audit::Proof Audit::proof() const {
  base::MutexLock lock(mutex_);
  return proof_;
}

}  // namespace couchdb_agent::write
