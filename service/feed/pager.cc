#include "service/feed/pager.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "proto/support/limits.h"
#include "proto/support/status_macros.h"
#include "service/couch/databases.h"

namespace couchdb_agent::feed {
namespace {

constexpr int kFirstPageRows = 100;
constexpr int kMaxPageRows = 20'000;
// Packing a sequence costs the server a third of a row with its body, so only some rows get one.
// A reader that stops inside a page reads at most this many again.
constexpr int kSeqInterval = 100;
// A node in maintenance ends a long poll at once.
constexpr absl::Duration kShortestPoll = absl::Milliseconds(100);

// Feeds are outside the write budget, and each holds up to three pages. So their pages share this.
constexpr size_t kSharedPageBytes = size_t{12} << 20;
std::atomic<size_t> open_pagers = 0;

}  // namespace

Pager::Pager(Origin origin, v1::ReadChangesRequest request)
    : origin_(std::move(origin)),
      request_(std::move(request)),
      since_(request_.since()),
      instance_(request_.instance()),
      limit_(kFirstPageRows) {
  ++open_pagers;
}

Pager::~Pager() { --open_pagers; }

void Pager::Fetch(Done done) {
  done_ = std::move(done);
  if (!std::exchange(started_, true)) {
    // An empty first page tells the reader where `now` is.
    CheckInstance([this] { request_.since() == "now" ? Deliver() : ReadNextPage(); });
  } else if (caught_up_ && !request_.selector().empty()) {
    WaitForAnyChange();
  } else {
    ReadNextPage();
  }
}

// CouchDB reads a sequence of an earlier creation as 0 and says nothing, so this follows each page.
void Pager::CheckInstance(std::function<void()> then) {
  const auto database = std::make_shared<couch::DatabaseInfo>();
  Send(couch::DescribeRequest(origin_.database, *database),
       [this, database, then = std::move(then)](const absl::Status& status) {
         if (!status.ok()) return Finish(status);
         if (since_ == "now") page_.last_seq = database->update_seq;
         if (instance_.empty()) instance_ = database->instance;
         if (instance_ == database->instance) return then();
         Finish(MakeError(v1::ERROR_CODE_DATABASE_RECREATED,
                          fmt::format("Database {} was deleted and created again since the "
                                      "position that is being read from",
                                      origin_.database)));
       });
}

// A filtered long poll never times out while documents that do not match keep changing.
void Pager::WaitForAnyChange() {
  AskChanges({.wait = true}, [this](const absl::Status& status) {
    caught_up_ = false;
    status.ok() ? ReadNextPage() : Finish(status);
  });
}

void Pager::ReadNextPage() {
  AskChanges({.limit = limit_, .bodies = true, .filtered = true, .wait = caught_up_},
             [this](const absl::Status& status) {
               if (status.ok()) return CheckInstance([this] { Deliver(); });
               if (!HasCode(status, v1::ERROR_CODE_TOO_LARGE)) return Finish(status);
               if (limit_ == 1) return NameOversizedDocument();
               limit_ = std::max(1, limit_ / 8);
               ReadNextPage();
             });
}

void Pager::NameOversizedDocument() {
  AskChanges({.filtered = true}, [this](const absl::Status& status) {
    if (!status.ok()) return Finish(status);
    if (page_.rows.empty()) return ReadNextPage();
    Finish(OversizedDocument(page_.rows.front().id()));
  });
}

void Pager::Deliver() {
  const int rows = std::ssize(page_.rows);
  caught_up_ = rows == 0 || (rows < limit_ && page_.pending <= 0);
  if (rows > 0) {
    // Growing slowly keeps a run of large documents from overflowing page after page.
    const size_t page_bytes = std::min(kResponseBytes, kSharedPageBytes / open_pagers);
    const int64_t fitting = page_bytes * rows / page_.bytes;
    limit_ = std::clamp<int64_t>(fitting, 1, std::min(2 * limit_, kMaxPageRows));
  }
  const Cut cut{.since = std::exchange(since_, page_.last_seq),
                .instance = instance_,
                .max_changes = request_.max_batch_size(),
                .design_documents = request_.include_design_documents()};
  auto responses = CutPage(std::exchange(page_, {}), cut);
  if (!responses.ok()) return Finish(responses.status());
  Finish(Fetched{*std::move(responses), caught_up_ && !request_.follow()});
}

void Pager::AskChanges(const Query& query, Step then) {
  couch::Request request{
      .path = fmt::format("{}/_changes?since={}&limit={}&seq_interval={}",
                          couch::DatabasePath(origin_.database), couch::PercentEncode(since_),
                          query.limit, std::min(kSeqInterval, request_.max_batch_size())),
      .max_reply_bytes = kDefaultMaxMessageBytes};
  if (query.bodies) request.path += "&include_docs=true";
  if (query.filtered && !request_.selector().empty()) {
    request.method = couch::Method::kPost;
    request.path += "&filter=_selector";
    request.body = fmt::format(R"({{"selector":{}}})", request_.selector());
  }
  if (query.wait) {
    request.path += fmt::format("&feed=longpoll&timeout={}", request_.heartbeat_milliseconds());
    request.held_for = absl::Milliseconds(request_.heartbeat_milliseconds());
  }
  request.read = [this, query](couch::Reply& reply) -> absl::Status {
    ASSIGN_OR_RETURN(page_, ParsePage(reply.body, query.bodies));
    return absl::OkStatus();
  };
  const absl::Time earliest = absl::Now() + std::min(kShortestPoll, request.held_for);
  Send(std::move(request), [this, earliest, then = std::move(then)](const absl::Status& status) {
    const absl::Duration rest = earliest - absl::Now();
    if (!status.ok() || !page_.rows.empty() || rest <= absl::ZeroDuration()) return then(status);
    origin_.client->After(rest, [self = shared_from_this(), then] { then(absl::OkStatus()); });
  });
}

void Pager::Send(couch::Request request, Step then) {
  request.purpose = couch::Purpose::kFeed;
  request.abandoned = [self = shared_from_this()] { return self->abandoned_.load(); };
  origin_.client->Send(std::move(request),
                       [self = shared_from_this(), then = std::move(then)](
                           const couch::Outcome& outcome) { then(outcome.status); });
}

void Pager::Finish(absl::StatusOr<Fetched> result) {
  if (HasCode(result.status(), v1::ERROR_CODE_DATABASE_NOT_FOUND)) {
    // The usual remedy is a writer's.
    result = MakeError(v1::ERROR_CODE_DATABASE_NOT_FOUND,
                       fmt::format("There is no database {} to read", origin_.database),
                       "Check its name. Behind a reverse proxy, check pathPrefix.");
  }
  std::exchange(done_, nullptr)(std::move(result));
}

}  // namespace couchdb_agent::feed
