#pragma once

// The bodies and replies of CouchDB's bulk document requests. Pure functions for any thread.
//
// A reader checks that the reply answers exactly the ids that were asked, so a reply that is cut
// short or partly failed is a retryable error and never a success.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "service/couch/client.h"

namespace couchdb_agent::couch {

using Ids = std::span<const std::string_view>;

// A live leaf revision of a document.
struct Revision {
  std::string rev;
  // Without `_id` and `_rev`, and with any attachment stubs.
  std::string body;
};

enum class WriteStatus : uint8_t {
  kStored,
  // Stored on fewer copies than asked for; the others may have answered with a conflict.
  kBelowQuorum,
  kConflict,
  kForbidden,
  kRejected,
};

struct WriteResult {
  WriteStatus status = WriteStatus::kStored;
  // The new revision, or the reason for a refusal.
  std::string text;
};

// Appends `body`, an object in the form of mapping::Change::body, with its id and any revision.
void AppendDocument(std::string_view id, std::string_view rev, std::string_view body,
                    std::string& out);

// Builds one `_bulk_docs` request.
class BulkDocs {
 public:
  // The JSON that a request has beside its documents.
  static constexpr size_t kEnvelopeBytes = 11;

  // An upper bound of what one Add appends, for a body of this size.
  static size_t EntryBytes(std::string_view id, std::string_view rev, size_t body_bytes);

  explicit BulkDocs(size_t expected_bytes);

  // `id` must outlive this object.
  void Add(std::string_view id, std::string_view rev, std::string_view body);
  void Delete(std::string_view id, std::string_view rev);

  size_t bytes() const { return json_.size(); }
  const std::vector<std::string_view>& ids() const { return ids_; }

  // `copies` is how many must agree for kStored; 0 leaves it to the server's quorum.
  Request Finish(std::string_view database, int copies);

 private:
  std::string json_;
  std::vector<std::string_view> ids_;
};

// One result for each entry of the request.
absl::StatusOr<std::vector<WriteResult>> ReadWriteResults(const Reply& reply, Ids ids);

// Asks for every leaf revision, tombstones included and unmarked. It is the cheapest lookup, but
// one copy answers it, so its reply is a hint for a write that the server then checks.
Request LeavesRequest(std::string_view database, Ids ids);
absl::StatusOr<std::vector<std::vector<std::string>>> ReadLeaves(const Reply& reply, Ids ids);

// Asks `copies` copies for the live revisions with their bodies. Each list has the winner first.
Request RevisionsRequest(std::string_view database, Ids ids, int copies);
absl::StatusOr<std::vector<std::vector<Revision>>> ReadRevisions(const Reply& reply, Ids ids);

}  // namespace couchdb_agent::couch
