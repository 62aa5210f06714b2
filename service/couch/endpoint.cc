#include "service/couch/endpoint.h"

#include <algorithm>

#include "service/couch/failure.h"

namespace couchdb_agent::couch {
namespace {

// Long enough for a burst of requests to share one refusal, and short enough that a password
// corrected on the server works on the next try.
constexpr absl::Duration kRefusalLifetime = absl::Seconds(1);

}  // namespace

void Endpoint::Start(const std::string& path, Exchange exchange,
                     std::function<void(Response)> done) {
  exchange.url = root_url_ + path;
  Call call{std::move(exchange), std::move(done)};
  if (call.exchange.identity->username.empty()) {
    return transport_.Start(std::move(call.exchange), std::move(call.done));
  }
  Route(std::move(call));
}

void Endpoint::Route(Call call) {
  base::MutexLock lock(mutex_);
  if (shown_ == call.exchange.identity) {
    if (!refusal_) return Send(std::move(call));
    if (transport_.Now() < refused_at_ + kRefusalLifetime) {
      return transport_.After(absl::ZeroDuration(), [done = std::move(call.done),
                                                     refusal = *refusal_] { done(refusal); });
    }
  }
  waiting_.push_back(std::move(call));
  if (waiting_.size() > 1) return;
  const Exchange& first = waiting_.front().exchange;
  transport_.Start(LoginLike(first), [this, identity = first.identity](Response response) {
    LoginEnded(identity, std::move(response));
  });
}

void Endpoint::Send(Call call) {
  auto done = [this, identity = call.exchange.identity,
               done = std::move(call.done)](Response response) {
    if (RefusesLogin(response)) {
      base::MutexLock lock(mutex_);
      if (shown_ == identity && !refusal_) shown_ = nullptr;
    }
    done(std::move(response));
  };
  transport_.Start(std::move(call.exchange), std::move(done));
}

Exchange Endpoint::LoginLike(const Exchange& exchange) {
  return {.url = root_url_ + "/_session",
          .identity = exchange.identity,
          .connect_timeout = exchange.connect_timeout,
          .timeout = exchange.timeout,
          .max_reply_bytes = size_t{1} << 20,
          .abandoned = [this] { return EveryWaiterLeft(); }};
}

void Endpoint::LoginEnded(const std::shared_ptr<const Identity>& identity, Response response) {
  // None of the waiting requests was sent.
  response.times_sent = 0;
  const bool refused = RefusesLogin(response);
  // Any other final answer lets them through: a proxy may well hide `_session`.
  const Recovery recovery = Classify(response, name_, *identity).recovery;
  const bool settled = response.ending == Ending::kAnswered &&
                       (recovery == Recovery::kNone || recovery == Recovery::kSecondOpinion);
  std::vector<Call> waiting;
  {
    base::MutexLock lock(mutex_);
    waiting.swap(waiting_);
    if (settled) {
      shown_ = identity;
      refusal_ = refused ? std::optional(response) : std::nullopt;
      refused_at_ = transport_.Now();
    }
  }
  for (Call& call : waiting) {
    const auto& abandoned = call.exchange.abandoned;
    const bool came_late = response.ending == Ending::kAbandoned && !(abandoned && abandoned());
    if (settled || came_late) {
      Route(std::move(call));
    } else {
      call.done(response);
    }
  }
}

bool Endpoint::EveryWaiterLeft() {
  std::vector<std::function<bool()>> questions;
  {
    base::MutexLock lock(mutex_);
    for (const Call& call : waiting_) questions.push_back(call.exchange.abandoned);
  }
  return std::ranges::all_of(questions, [](const auto& left) { return left && left(); });
}

}  // namespace couchdb_agent::couch
