#include "service/couch/documents.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "fmt/format.h"
#include "proto/support/error.h"
#include "proto/support/status_macros.h"
#include "service/mapping/json.h"
#include "simdjson.h"

namespace couchdb_agent::couch {
namespace {

constexpr std::string_view kTombstoneBody = R"({"_deleted":true})";

// Errors of one document that say nothing about it. Any other comes from its content: a validation
// function can throw what it likes, which CouchDB passes on under names such as `unknown_error`.
constexpr auto kPassingErrors =
    std::to_array<std::string_view>({"all_dbs_active", "error", "insufficient_storage",
                                     "internal_server_error", "nodedown", "not_found", "timeout"});

absl::Status BulkReplyError(std::string_view endpoint, std::string_view problem) {
  return MakeError(v1::ERROR_CODE_SERVER_ERROR,
                   fmt::format("the reply to {} is unusable: {}", endpoint, problem));
}

// Runs `read`, which may use simdjson's throwing interface.
template <typename Read>
auto ReadBulkReply(std::string_view endpoint, Read read) -> decltype(read()) {
  try {
    return read();
  } catch (const simdjson::simdjson_error& error) {
    return BulkReplyError(endpoint, error.what());
  }
}

simdjson::dom::element ParseBulkReply(const Reply& reply) {
  thread_local simdjson::dom::parser parser;
  return parser.parse(reply.body);
}

Request BulkRequest(std::string_view database, std::string_view endpoint, std::string body,
                    Purpose purpose) {
  return {.method = Method::kPost,
          .path = fmt::format("{}/{}", DatabasePath(database), endpoint),
          .body = std::move(body),
          .purpose = purpose};
}

// Each quoted id between `before` and `after`, separated by commas.
std::string JoinIds(Ids ids, std::string_view before, std::string_view after) {
  std::string json;
  for (const std::string_view id : ids) {
    if (!json.empty()) json += ',';
    json += before;
    mapping::AppendQuoted(id, json);
    json += after;
  }
  return json;
}

absl::StatusOr<WriteResult> ReadWriteResult(simdjson::dom::object row) {
  std::string_view error;
  if (row["error"].get(error) != simdjson::SUCCESS) {
    const bool below_quorum = row["accepted"].error() == simdjson::SUCCESS;
    return WriteResult{below_quorum ? WriteStatus::kBelowQuorum : WriteStatus::kStored,
                       std::string(std::string_view(row["rev"]))};
  }
  if (error == "conflict") return WriteResult{WriteStatus::kConflict};

  const simdjson::dom::element reason = row["reason"];
  std::string text = fmt::format(
      "{}: {}", error,
      reason.is_string() ? std::string(std::string_view(reason)) : simdjson::minify(reason));
  if (std::ranges::find(kPassingErrors, error) != kPassingErrors.end()) {
    return MakeError(v1::ERROR_CODE_SERVER_ERROR, "CouchDB could not store a document: " + text);
  }
  const bool forbidden = error == "forbidden" || error == "unauthorized";
  return WriteResult{forbidden ? WriteStatus::kForbidden : WriteStatus::kRejected, std::move(text)};
}

// Adds the stored document to `live` unless it is a tombstone. Values are copied as raw text.
void ReadLeaf(simdjson::ondemand::object stored, std::vector<Revision>& live) {
  thread_local std::string body;
  body = "{";
  std::string rev;
  bool deleted = false;
  for (simdjson::ondemand::field field : stored) {
    const simdjson::ondemand::raw_json_string key = field.key();
    if (key == "_id") continue;
    if (key == "_rev") {
      rev = std::string_view(field.value());
    } else if (key == "_deleted") {
      deleted = true;
    } else {
      const std::string_view value = simdjson::to_json_string(field.value());
      if (body.size() > 1) body += ',';
      body.append(key.raw() - 1, value.data() + value.size());
    }
  }
  body += '}';
  if (!deleted) live.push_back({std::move(rev), body});
}

// CouchDB's rule: the longest history wins, and then the greater hash.
bool Wins(const Revision& a, const Revision& b) {
  return std::pair(a.rev.find('-'), std::string_view(a.rev)) >
         std::pair(b.rev.find('-'), std::string_view(b.rev));
}

absl::StatusOr<std::vector<Revision>> ReadLiveLeaves(simdjson::ondemand::array leaves) {
  std::vector<Revision> live;
  for (simdjson::ondemand::object leaf : leaves) {
    for (simdjson::ondemand::field answer : leaf) {
      if (answer.key() == "ok") {
        ReadLeaf(answer.value(), live);
        continue;
      }
      // An id that the server cannot hold is missing too. Its write is then refused alone.
      const std::string_view error = answer.value()["error"];
      if (error != "not_found" && error != "illegal_docid")
        return BulkReplyError("_bulk_get", error);
    }
  }
  std::ranges::sort(live, Wins);
  return live;
}

}  // namespace

void AppendDocument(std::string_view id, std::string_view rev, std::string_view body,
                    std::string& out) {
  out += R"({"_id":)";
  mapping::AppendQuoted(id, out);
  if (!rev.empty()) {
    out += R"(,"_rev":)";
    mapping::AppendQuoted(rev, out);
  }
  if (body != "{}") out += ',';
  out += body.substr(1);
}

size_t BulkDocs::EntryBytes(std::string_view id, std::string_view rev, size_t body_bytes) {
  const auto escaped =
      std::ranges::count_if(id, [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; });
  return std::string_view(R"(,{"_id":"")").size() + id.size() + 5 * escaped +
         (rev.empty() ? 0 : std::string_view(R"(,"_rev":"")").size() + rev.size()) +
         std::max(body_bytes, kTombstoneBody.size());
}

BulkDocs::BulkDocs(size_t expected_bytes) {
  json_.reserve(expected_bytes);
  json_ += R"({"docs":[)";
}

void BulkDocs::Add(std::string_view id, std::string_view rev, std::string_view body) {
  if (!ids_.empty()) json_ += ',';
  ids_.push_back(id);
  AppendDocument(id, rev, body, json_);
}

void BulkDocs::Delete(std::string_view id, std::string_view rev) { Add(id, rev, kTombstoneBody); }

Request BulkDocs::Finish(std::string_view database, int copies) {
  json_ += "]}";
  return BulkRequest(database, copies > 0 ? fmt::format("_bulk_docs?w={}", copies) : "_bulk_docs",
                     std::move(json_), Purpose::kWrite);
}

absl::StatusOr<std::vector<WriteResult>> ReadWriteResults(const Reply& reply, Ids ids) {
  return ReadBulkReply("_bulk_docs", [&]() -> absl::StatusOr<std::vector<WriteResult>> {
    std::vector<WriteResult> results;
    results.reserve(ids.size());
    for (const simdjson::dom::object row : simdjson::dom::array(ParseBulkReply(reply))) {
      if (results.size() == ids.size() || std::string_view(row["id"]) != ids[results.size()]) {
        return BulkReplyError("_bulk_docs", "it names other documents");
      }
      ASSIGN_OR_RETURN(results.emplace_back(), ReadWriteResult(row));
    }
    if (results.size() < ids.size()) return BulkReplyError("_bulk_docs", "it leaves documents out");
    // A 202 that does not say which documents fell short stands for all of them.
    const auto status = &WriteResult::status;
    if (reply.status == 202 &&
        std::ranges::count(results, WriteStatus::kBelowQuorum, status) == 0) {
      for (WriteResult& result : results) {
        if (result.status == WriteStatus::kStored) result.status = WriteStatus::kBelowQuorum;
      }
    }
    return results;
  });
}

Request LeavesRequest(std::string_view database, Ids ids) {
  // Every leaf is a possible ancestor of a revision from the far future.
  return BulkRequest(database, "_revs_diff", "{" + JoinIds(ids, "", R"(:["999999999-00"])") + "}",
                     Purpose::kLookup);
}

absl::StatusOr<std::vector<std::vector<std::string>>> ReadLeaves(const Reply& reply, Ids ids) {
  using Leaves = std::vector<std::vector<std::string>>;
  return ReadBulkReply("_revs_diff", [&]() -> absl::StatusOr<Leaves> {
    absl::flat_hash_map<std::string_view, simdjson::dom::element> answers(ids.size());
    for (const auto [id, answer] : simdjson::dom::object(ParseBulkReply(reply))) {
      answers.emplace(id, answer);
    }
    Leaves leaves(ids.size());
    for (size_t i = 0; i < ids.size(); ++i) {
      const auto answer = answers.find(ids[i]);
      if (answer == answers.end()) return BulkReplyError("_revs_diff", "it leaves documents out");
      simdjson::dom::array revs;
      if (answer->second["possible_ancestors"].get(revs) != simdjson::SUCCESS) continue;
      for (const std::string_view rev : revs) leaves[i].emplace_back(rev);
    }
    return leaves;
  });
}

Request RevisionsRequest(std::string_view database, Ids ids, int copies) {
  return BulkRequest(database, copies > 1 ? fmt::format("_bulk_get?r={}", copies) : "_bulk_get",
                     R"({"docs":[)" + JoinIds(ids, R"({"id":)", "}") + "]}", Purpose::kLookup);
}

absl::StatusOr<std::vector<std::vector<Revision>>> ReadRevisions(const Reply& reply, Ids ids) {
  using Documents = std::vector<std::vector<Revision>>;
  return ReadBulkReply("_bulk_get", [&]() -> absl::StatusOr<Documents> {
    thread_local simdjson::ondemand::parser parser;
    simdjson::ondemand::document json = parser.iterate(reply.body);
    // Skipping the whole text proves that its brackets close, before any of it is believed.
    json.raw_json().value();
    json.rewind();

    Documents documents;
    documents.reserve(ids.size());
    for (simdjson::ondemand::object result : json["results"]) {
      const size_t index = documents.size();
      if (index == ids.size() || std::string_view(result["id"]) != ids[index]) {
        return BulkReplyError("_bulk_get", "it names other documents");
      }
      ASSIGN_OR_RETURN(std::vector<Revision> live, ReadLiveLeaves(result["docs"]));
      documents.push_back(std::move(live));
    }
    if (documents.size() < ids.size())
      return BulkReplyError("_bulk_get", "it leaves documents out");
    return documents;
  });
}

}  // namespace couchdb_agent::couch
