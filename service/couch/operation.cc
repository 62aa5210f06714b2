#include "service/couch/operation.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <utility>

#include "service/couch/transfer.h"

namespace couchdb_agent::couch {
namespace {

// How long a request that fails fast waits for a connected node, or for a rate limit.
constexpr absl::Duration kShortPatience = absl::Seconds(10);

std::string_view PurposeName(Purpose purpose) {
  constexpr std::array kNames = {"write", "lookup", "feed", "admin"};
  return kNames[static_cast<size_t>(purpose)];
}

}  // namespace

Operation::Operation(std::shared_ptr<Cluster> cluster, Request request, bool gzipped,
                     std::function<void(Outcome)> done)
    : cluster_(std::move(cluster)),
      request_(std::move(request)),
      gzipped_(gzipped),
      done_(std::move(done)) {}

void Operation::StartRound() {
  ++rounds_;
  failures_.clear();
  Queue();
}

void Operation::Queue() {
  if (first_failure_) cluster_->metrics->RequestRetried();
  // A long poll would hold a place for minutes, and a check must not wait behind stalled writes.
  if (request_.purpose == Purpose::kFeed || request_.fail_fast) return Attempt(std::nullopt);
  const auto self = shared_from_this();
  cluster_->gate->Enter({.abandoned = [self] { return self->AbandonedInQueue(); },
                         .admit = [self](Gate::Pass pass) { self->Attempt(pass); },
                         .retry = first_failure_.has_value()});
}

// The gate may ask late, and what the caller's function refers to need not outlive `done`.
bool Operation::AbandonedInQueue() {
  base::MutexLock lock(mutex_);
  return !finished_ && request_.abandoned && request_.abandoned();
}

void Operation::Attempt(std::optional<Gate::Pass> pass) {
  node_ = failures_.empty() ? cluster_->current_node.load() : (node_ + 1) % cluster_->nodes.size();
  Exchange exchange = MakeExchange();
  auto done = [self = shared_from_this(), pass, identity = exchange.identity,
               started = cluster_->transport->Now()](Response response) {
    Cluster& cluster = *self->cluster_;
    if (pass) cluster.gate->Leave(*pass, response.reply.status);
    if (response.ending != Ending::kAbandoned) {
      cluster.metrics->RequestFinished(PurposeName(self->request_.purpose), response.reply.status,
                                       cluster.transport->Now() - started);
    }
    self->Answered(std::move(response), *identity);
  };
  cluster_->nodes[node_].Start(request_.path, std::move(exchange), std::move(done));
}

Exchange Operation::MakeExchange() const {
  absl::Duration timeout = cluster_->request_timeout;
  if (request_.fail_fast) timeout = std::min(timeout, cluster_->connect_timeout + kShortPatience);
  return {.method = request_.method,
          .body = request_.body,
          .gzipped = gzipped_,
          .identity = cluster_->identity->Current(cluster_->transport->Now()),
          .connect_timeout = cluster_->connect_timeout,
          .timeout = timeout + request_.held_for,
          .max_reply_bytes = request_.max_reply_bytes,
          .abandoned = request_.abandoned,
          .runs_to_end = request_.purpose == Purpose::kWrite,
          .asks_first = asks_first_};
}

void Operation::Answered(Response response, const Identity& identity) {
  uncertain_ = uncertain_ || IsUncertain(response);
  // A server that hangs up on a body that is too large may have said 413 unheard.
  asks_first_ = asks_first_ || response.upload_cut;
  if (Succeeded(response)) return Recover(Read(response.reply), absl::ZeroDuration());

  // The query is left out: it may hold document ids.
  const std::string name =
      fmt::format("{} {} at {}", MethodName(request_.method),
                  request_.path.substr(0, request_.path.find('?')), cluster_->nodes[node_].name());
  Recover(Classify(response, name, identity), response.retry_after);
}

Failure Operation::Read(Reply& reply) {
  Failure result{.http_status = reply.status};
  if (request_.read) result.status = request_.read(reply);
  if (!result.status.ok()) {
    uncertain_ = true;
    if (ToError(result.status).retryable()) result.recovery = Recovery::kRetry;
  }
  return result;
}

void Operation::Recover(Failure failure, absl::Duration retry_after) {
  const Recovery recovery = failure.recovery;
  const bool denied = recovery == Recovery::kSecondOpinion;
  if (recovery == Recovery::kNone || (denied && request_.fail_fast)) return Finish(failure);
  const absl::Time now = cluster_->transport->Now();
  if (!denied) first_failure_ = first_failure_.value_or(now);
  failures_.push_back(std::move(failure));
  if (const Failure* denial = StandingDenial()) return Finish(*denial);

  const size_t nodes = cluster_->nodes.size();
  if (recovery != Recovery::kSlowDown && nodes > 1) {
    if (!denied) FailOver();
    if (failures_.size() < nodes) return Queue();
  }

  absl::Duration patience = cluster_->retry_timeout;
  if (request_.fail_fast) {
    patience =
        recovery == Recovery::kSlowDown ? std::min(patience, kShortPatience) : absl::ZeroDuration();
  }
  const absl::Duration left = *first_failure_ + patience - now;
  const bool hopeless = std::ranges::all_of(
      failures_, [](const Failure& each) { return each.recovery == Recovery::kOtherNode; });
  if (hopeless || left <= absl::ZeroDuration() || retry_after > left) return Finish(Summary());
  Wait(std::min(std::max(retry_after, absl::ZeroDuration()) + Backoff(rounds_), left));
}

void Operation::FailOver() {
  const size_t next = (node_ + 1) % cluster_->nodes.size();
  if (size_t failed = node_; cluster_->current_node.compare_exchange_strong(failed, next)) {
    cluster_->metrics->FailedOver();
    spdlog::warn("CouchDB node {} failed; moving to {}", cluster_->nodes[node_].name(),
                 cluster_->nodes[next].name());
  }
}

// A node that was down when a database was created answers 404 until it has caught up, and until
// then the others can fail on its copies. So a 404 stands once most nodes give it, or when all were
// asked and no more of them gave another answer.
const Failure* Operation::StandingDenial() const {
  const auto denial = std::ranges::find(failures_, Recovery::kSecondOpinion, &Failure::recovery);
  if (denial == failures_.end()) return nullptr;
  const size_t denials =
      std::ranges::count(failures_, Recovery::kSecondOpinion, &Failure::recovery);
  const size_t answers = failures_.size() - std::ranges::count(failures_, 0, &Failure::http_status);
  const size_t nodes = cluster_->nodes.size();
  const bool stands = 2 * denials > nodes || (failures_.size() == nodes && 2 * denials >= answers);
  return stands ? &*denial : nullptr;
}

// Counts the time down rather than reading the clock, since timers fire early at shutdown.
void Operation::Wait(absl::Duration left) {
  // The next attempt of an abandoned request ends before it is sent.
  if (left <= absl::ZeroDuration() || (request_.abandoned && request_.abandoned())) {
    return StartRound();
  }
  const absl::Duration step = request_.abandoned ? std::min(left, kAbandonPoll) : left;
  cluster_->transport->After(step,
                             [self = shared_from_this(), rest = left - step] { self->Wait(rest); });
}

// The last answer of the round if any node gave one, and otherwise what each node did.
Failure Operation::Summary() const {
  const auto answered = std::find_if(failures_.rbegin(), failures_.rend(),
                                     [](const Failure& each) { return each.http_status != 0; });
  if (answered != failures_.rend()) return *answered;
  v1::Error summary = ToError(failures_.front().status);
  for (size_t i = 1; i < failures_.size(); ++i) {
    const v1::Error error = ToError(failures_[i].status);
    summary.mutable_detail()->append("; " + error.detail());
    summary.set_retryable(summary.retryable() || error.retryable());
  }
  return {.status = ToStatus(summary)};
}

void Operation::Finish(const Failure& failure) {
  {
    base::MutexLock lock(mutex_);
    finished_ = true;
  }
  done_({.status = failure.status, .http_status = failure.http_status, .uncertain = uncertain_});
}

}  // namespace couchdb_agent::couch
