#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "service/feed/feed.h"
#include "service/feed/page.h"

namespace couchdb_agent::feed {

// Walks `_changes` one page at a time, and sizes each page by the documents seen so far. One Fetch
// at a time, from any thread.
class Pager : public std::enable_shared_from_this<Pager> {
 public:
  struct Fetched {
    std::deque<v1::ReadChangesResponse> responses;
    // The feed does not follow, and has nothing after these.
    bool last = false;
  };
  using Done = std::function<void(absl::StatusOr<Fetched>)>;

  // `request` has its defaults filled in.
  Pager(Origin origin, v1::ReadChangesRequest request);
  ~Pager();

  // Reads the next page, and calls `done` once, on the client's pool. A failure is final.
  void Fetch(Done done);

  // Ends the Fetch under way with CANCELLED. Any thread may call it at any time.
  void Abandon() { abandoned_ = true; }

 private:
  struct Query {
    int limit = 1;
    bool bodies = false;
    bool filtered = false;
    bool wait = false;
  };
  using Step = std::function<void(const absl::Status&)>;

  void CheckInstance(std::function<void()> then);
  void WaitForAnyChange();
  void ReadNextPage();
  void NameOversizedDocument();
  void Deliver();

  // Reads into `page_`.
  void AskChanges(const Query& query, Step then);
  void Send(couch::Request request, Step then);
  void Finish(absl::StatusOr<Fetched> result);

  const Origin origin_;
  const v1::ReadChangesRequest request_;
  std::atomic<bool> abandoned_ = false;

  Done done_;
  std::string since_;
  std::string instance_;
  int limit_;
  bool started_ = false;
  bool caught_up_ = false;
  Page page_;
};

}  // namespace couchdb_agent::feed
