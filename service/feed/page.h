#pragma once

// Turns replies of `_changes` into the protocol's responses. Pure functions.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/read.pb.h"
#include "proto/support/error.h"

namespace couchdb_agent::feed {

// Under the 4 MiB that a gRPC client takes unless told otherwise.
inline constexpr size_t kResponseBytes = size_t{3} << 20;

// One reply of `_changes`.
struct Page {
  // A row's `seq` is empty where the server left it null.
  std::vector<v1::DocumentChange> rows;
  std::string last_seq;
  int64_t pending = 0;
  size_t bytes = 0;
};

// Bodies are carried as the text that the server sent. A reply that is cut short, or that lacks a
// body although `with_bodies`, is a retryable error.
absl::StatusOr<Page> ParsePage(std::string& reply, bool with_bodies);

// The failure for a document that no gRPC message can hold.
absl::Status OversizedDocument(std::string_view id);

struct Cut {
  // The sequence from which the page was read.
  std::string since;
  std::string instance;
  int max_changes = 0;
  bool design_documents = false;
};

// Cuts a page into at least one response, each within `max_changes` and kResponseBytes unless one
// document is larger. A row without a sequence gets the nearest one before it, from which that row
// is read again but none is missed.
absl::StatusOr<std::deque<v1::ReadChangesResponse>> CutPage(Page page, const Cut& cut);

}  // namespace couchdb_agent::feed
