#include "service/couch/databases.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "proto/support/error.h"
#include "proto/support/status_macros.h"
#include "service/base/mutex.h"
#include "service/couch/json_call.h"
#include "service/couch/membership.h"
#include "service/mapping/json.h"

namespace couchdb_agent::couch {
namespace {

using simdjson::dom::element;

// CouchDB names shard files by the second of their creation and deletes old ones in the background,
// so a database that is created twice within a second can lose its new files.
constexpr std::chrono::milliseconds kCreationGap{1050};

// With Backoff between them, about half a minute.
constexpr int kMaxRounds = 12;

// The databases that this process created within the last kCreationGap. Thread-safe.
class RecentCreations {
 public:
  static RecentCreations& OfProcess() {
    static auto* const creations = new RecentCreations;
    return *creations;
  }

  void Add(std::string_view database) {
    base::MutexLock lock(mutex_);
    const auto now = Clock::now();
    std::erase_if(safe_from_, [&](const auto& entry) { return entry.second < now; });
    safe_from_[std::string(database)] = now + kCreationGap;
  }

  absl::Duration TimeUntilSafe(std::string_view database) {
    base::MutexLock lock(mutex_);
    const auto entry = safe_from_.find(database);
    return entry == safe_from_.end() ? absl::ZeroDuration()
                                     : absl::FromChrono(entry->second - Clock::now());
  }

 private:
  using Clock = std::chrono::steady_clock;

  base::Mutex mutex_;
  std::map<std::string, Clock::time_point, std::less<>> safe_from_ ABSL_GUARDED_BY(mutex_);
};

std::string CreatePath(std::string_view database, const DatabaseShape& shape) {
  std::vector<std::string> query;
  if (shape.shards > 0) query.push_back(fmt::format("q={}", shape.shards));
  if (shape.replicas > 0) query.push_back(fmt::format("n={}", shape.replicas));
  if (shape.partitioned) query.emplace_back("partitioned=true");
  return fmt::format("{}{}{}", DatabasePath(database), query.empty() ? "" : "?",
                     fmt::join(query, "&"));
}

// Just after a deletion, requests to the database itself are answered from a stale cache of shard
// maps. The list of databases is read from the maps themselves.
absl::StatusOr<bool> ReallyExists(Client& client, std::string_view database) {
  bool listed = false;
  const Outcome listing = CallForPage(client, {.path = "/_all_dbs"}, database, 1, [&](element all) {
    for (const std::string_view name : all) listed = name == database;
  });
  if (listing.status.ok() && !listed) return false;
  // A proxy may hide the list, which leaves the database's own word.
  if (!listing.status.ok() && listing.http_status / 100 != 4) return listing.status;
  const absl::Status status = DescribeDatabase(client, database).status();
  if (HasCode(status, v1::ERROR_CODE_DATABASE_NOT_FOUND)) return false;
  RETURN_IF_ERROR(status);
  return true;
}

// False if CouchDB says that the name is taken.
absl::StatusOr<bool> PutDatabase(Client& client, std::string_view database,
                                 const DatabaseShape& shape) {
  const auto read = [](element reply) { reply["ok"].get_bool().value(); };
  const Outcome put =
      CallForJson(client, {.method = Method::kPut, .path = CreatePath(database, shape)}, read);
  if (put.status.ok() || put.uncertain) RecentCreations::OfProcess().Add(database);
  if (put.status.ok()) return true;
  // A member may not create a database, even one that exists.
  if (HasCode(put.status, v1::ERROR_CODE_PERMISSION_DENIED) &&
      DescribeDatabase(client, database).ok()) {
    return false;
  }
  // Two creations at once give one of them 409. With `nodedown`, 412 was already retried.
  if (put.http_status == 409 ||
      (put.http_status == 412 && !HasCode(put.status, v1::ERROR_CODE_SERVER_ERROR))) {
    return false;
  }
  return put.status;
}

absl::Status TooFewNodes(std::string_view undone) {
  return MakeError(v1::ERROR_CODE_SERVER_ERROR,
                   fmt::format("{}, since too few of the cluster's nodes answer", undone),
                   "Bring back more than half of the cluster_nodes of GET /_membership, or remove "
                   "those that are gone for good from _nodes.");
}

absl::Status CannotCreate(std::string_view database, Presence presence) {
  if (presence == Presence::kTooFewNodes)
    return TooFewNodes(fmt::format("{} was not created", database));
  return MakeError(
      v1::ERROR_CODE_SERVER_ERROR,
      fmt::format("CouchDB keeps saying that {} exists, but does not have it", database));
}

absl::StatusOr<bool> CreateIfAbsent(Client& client, std::string_view database,
                                    const DatabaseShape& shape,
                                    const std::function<absl::StatusOr<Presence>()>& ask) {
  for (int round = 1;; ++round) {
    client.Sleep(RecentCreations::OfProcess().TimeUntilSafe(database));
    ASSIGN_OR_RETURN(const Presence presence, ask());
    if (presence == Presence::kAbsent) {
      ASSIGN_OR_RETURN(const bool created, PutDatabase(client, database, shape));
      if (created) return true;
    }
    ASSIGN_OR_RETURN(const bool exists, ReallyExists(client, database));
    if (exists) return false;
    if (round == kMaxRounds) return CannotCreate(database, presence);
    client.Sleep(Backoff(round));
  }
}

absl::StatusOr<std::string> ReadSecurity(Client& client, std::string_view database) {
  std::string security;
  const auto read = [&](element reply) { security = simdjson::minify(reply.get_object().value()); };
  RETURN_IF_ERROR(
      CallForJson(client, {.path = DatabasePath(database) + "/_security"}, read).status);
  return security;
}

// Reads it back, since a node with a stale shard map may put it on the shards that were deleted.
absl::Status RestoreSecurity(Client& client, std::string_view database,
                             const std::string& security) {
  for (int round = 1; round <= kMaxRounds; ++round) {
    const Outcome put = client.Call(
        {.method = Method::kPut, .path = DatabasePath(database) + "/_security", .body = security});
    if (put.http_status != 404) {
      RETURN_IF_ERROR(put.status);
      ASSIGN_OR_RETURN(const std::string stored, ReadSecurity(client, database));
      if (mapping::SameValue(stored, security)) return absl::OkStatus();
    }
    client.Sleep(Backoff(round));
  }
  return MakeError(v1::ERROR_CODE_SERVER_ERROR, "CouchDB did not keep the _security object");
}

// Until this returns, the database has the server's default security, which may let everyone in. It
// is empty, and the caller holds its writes back.
absl::Status CreateAgain(Client& client, std::string_view database, const DatabaseInfo& old,
                         const std::string& security) {
  // We have just deleted it, and the nodes that are down will learn of both in order.
  const auto absent = [] { return Presence::kAbsent; };
  ASSIGN_OR_RETURN(const bool created, CreateIfAbsent(client, database, old.shape, absent));
  RETURN_IF_ERROR(RestoreSecurity(client, database, security));
  if (created) return absl::OkStatus();
  // Either our own reply was lost, or another client came first.
  ASSIGN_OR_RETURN(const DatabaseInfo found, DescribeDatabase(client, database));
  if (found.shape == old.shape && found.documents == 0) return absl::OkStatus();
  return MakeError(v1::ERROR_CODE_DOCUMENT_CONFLICT,
                   "Another client created the database first, or wrote to it");
}

// Not retryable: a second truncate would find no `_security` to keep, and succeed without it.
absl::Status Unfinished(const absl::Status& cause, std::string_view database,
                        const DatabaseShape& shape, std::string_view security) {
  v1::Error error = ToError(cause);
  error.set_detail(fmt::format("Recreating {} did not finish, and it may be gone: {}", database,
                               error.detail()));
  error.set_remedy(
      fmt::format("If it is missing, create it with PUT {}. Then PUT this to its _security: {}",
                  CreatePath(database, shape), security));
  error.set_retryable(false);
  return ToStatus(error);
}

}  // namespace

Request DescribeRequest(std::string_view database, DatabaseInfo& info) {
  return ReadingJson({.path = DatabasePath(database)}, [&info](element reply) {
    info.shape.shards = static_cast<int>(reply["cluster"]["q"].get_int64());
    info.shape.replicas = static_cast<int>(reply["cluster"]["n"].get_int64());
    const auto partitioned = reply["props"]["partitioned"];
    info.shape.partitioned = partitioned.is_bool() && partitioned.get_bool().value();
    info.documents = reply["doc_count"];
    info.content_bytes = reply["sizes"]["external"];
    info.instance = std::string_view(reply["instance_start_time"]);
    info.update_seq = std::string_view(reply["update_seq"]);
  });
}

absl::StatusOr<DatabaseInfo> DescribeDatabase(Client& client, std::string_view database) {
  DatabaseInfo info;
  RETURN_IF_ERROR(client.Call(DescribeRequest(database, info)).status);
  return info;
}

std::string CreateStatement(std::string_view database, const DatabaseShape& shape) {
  return fmt::format(R"({{"method":"PUT","path":"{}"}})", CreatePath(database, shape));
}

absl::StatusOr<bool> CreateDatabase(Client& client, std::string_view database,
                                    const DatabaseShape& shape) {
  return CreateIfAbsent(client, database, shape, [&] { return AskEveryNode(client, database); });
}

absl::StatusOr<int64_t> RecreateDatabase(Client& client, std::string_view database) {
  ASSIGN_OR_RETURN(const DatabaseInfo old, DescribeDatabase(client, database));
  // Anyone may have created it this very second, by a clock that we cannot read. Waiting before the
  // deletion keeps the time without a database short.
  client.Sleep(absl::FromChrono(kCreationGap));
  ASSIGN_OR_RETURN(const std::string security, ReadSecurity(client, database));
  // A cluster deletes a database with most nodes down, but takes no `_security` then.
  ASSIGN_OR_RETURN(const bool majority, MostNodesAreUp(client));
  if (!majority) return TooFewNodes(fmt::format("{} was not deleted", database));
  // If the agent is killed in the next moments, this is the only copy.
  spdlog::info("Recreating {} with _security {}", CreatePath(database, old.shape), security);

  const Outcome deletion = client.Call({.method = Method::kDelete, .path = DatabasePath(database)});
  const bool gone = deletion.status.ok() || deletion.http_status == 404;
  if (!gone && !deletion.uncertain) return deletion.status;
  const absl::Status status = gone ? CreateAgain(client, database, old, security) : deletion.status;
  if (!status.ok()) return Unfinished(status, database, old.shape, security);
  return old.documents;
}

absl::StatusOr<std::vector<std::string>> ListIds(Client& client, std::string_view database,
                                                 std::string_view after, int limit) {
  // A long id does not fit in a URL.
  const Request request{.method = Method::kPost,
                        .path = DatabasePath(database) + "/_all_docs",
                        .purpose = Purpose::kLookup};
  std::vector<std::string> ids;
  bool saw_design = false;
  const auto read = [&](element reply) {
    // A listing that fails midway can close its rows and add an error.
    if (reply["error"].error() == simdjson::SUCCESS) {
      throw simdjson::simdjson_error(simdjson::INCOMPLETE_ARRAY_OR_OBJECT);
    }
    ids.clear();
    for (const element row : reply["rows"]) ids.emplace_back(std::string_view(row["id"]));
    saw_design = std::erase_if(ids, [](const auto& id) { return id.starts_with("_design/"); }) > 0;
  };
  const std::string first = after.empty() ? "" : KeyAfter(after);
  RETURN_IF_ERROR(CallForPage(client, request, first, limit, read).status);
  if (ids.empty() && saw_design) {
    // '0' follows '/', so this is the first key past every design document.
    RETURN_IF_ERROR(CallForPage(client, request, "_design0", limit, read).status);
  }
  return ids;
}

}  // namespace couchdb_agent::couch
