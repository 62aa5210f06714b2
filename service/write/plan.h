#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "service/couch/documents.h"
#include "service/write/row.h"

namespace couchdb_agent::write {

// What a document is taken to be.
struct Stored {
  // The winner first; none for a document that is missing or deleted.
  std::vector<couch::Revision> live;
  bool has_bodies = false;
};

// The writes that take a document from its stored state to the one after some changes.
struct Plan {
  // The body to write, in a row or in `merged`; null when there is none.
  const std::string* body = nullptr;
  std::unique_ptr<std::string> merged;
  // The revision that `body` replaces; empty when it creates the document.
  std::string rev;
  // The winner first, if it is among them.
  std::vector<std::string> deleted_revs;
  // Whether a live document remains.
  bool exists = false;
  // An earlier attempt has stored `body`, so only the deletes remain.
  bool body_is_stored = false;

  bool writes_body() const { return body != nullptr && !body_is_stored; }
  bool creates() const { return writes_body() && rev.empty(); }
  // The entries of the next request. A request is not atomic, so the deletes wait until the body is
  // stored: it may be the only copy of what they delete.
  size_t writes() const { return writes_body() ? 1 : next_deletes().size(); }
  // The winner goes after its conflicts, since one that stayed would take its place.
  bool winner_waits() const { return !exists && deleted_revs.size() > 1; }
  std::span<const std::string> next_deletes() const {
    return std::span(deleted_revs).subspan(winner_waits() ? 1 : 0);
  }
};

// Applies the changes of one id to `stored` one by one, gives each its verdict, and returns the net
// effect. This is the only place that says what a change means, and collapsing is no more than
// applying several. Returns nothing if the result depends on a body that `stored` lacks.
std::optional<Plan> MakePlan(std::string_view id, Rows& rows, const Stored& stored);

// Whether MakePlan needs the body of a live document for rows that start with `first`.
bool ReadsBody(const Row& first);

// Whether `row` is an insert that leaves a live document as it is.
bool OnlyCreates(const Row& row);

}  // namespace couchdb_agent::write
