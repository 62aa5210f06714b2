#include "tests/benchmark/recipe.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <atomic>
#include <future>
#include <mutex>

#include "service/couch/gzip.h"
#include "service/mapping/json.h"
#include "tests/benchmark/workload.h"

namespace couchdb_agent::bench {
namespace {

using simdjson::dom::element;

std::string BulkOf(const std::vector<std::string>& documents) {
  return Require(couch::Gzip(fmt::format(R"({{"docs":[{}]}})", fmt::join(documents, ","))));
}

// The result lasts until this thread's next call. An empty body makes it a GET.
element Ask(const std::string& url, const std::string& gzipped = {}) {
  thread_local simdjson::dom::parser parser;
  const test::HttpReply reply =
      gzipped.empty() ? test::Http({.url = url})
                      : test::Http({"POST", url, gzipped, {{"content-encoding", "gzip"}}});
  if (!reply.ok()) throw std::runtime_error("the recipe's request failed: " + reply.body);
  return parser.parse(reply.body);
}

void WriteBulk(const std::string& database, const std::string& gzipped, size_t rows) {
  for (const element result : Ask(database + "/_bulk_docs", gzipped)) {
    if (result["rev"].is_string()) --rows;
  }
  Require(rows == 0, "CouchDB refused a document of the recipe");
}

std::string AtRevision(element listed, std::string_view document) {
  return fmt::format(R"({{"_rev":"{}",{})", std::string_view(listed["value"]["rev"]),
                     document.substr(1));
}

std::string TombstoneOf(std::string_view id) {
  return fmt::format(R"({{"_id":"{}","_deleted":true}})", id);
}

// Runs `step` on kInFlight threads until it returns false on each.
void InFlight(const std::function<bool()>& step) {
  std::vector<std::future<void>> threads(kInFlight);
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      while (step()) continue;
    });
  }
  for (std::future<void>& thread : threads) thread.get();
}

// The listing has the revisions, so the deletes need no lookup.
void DeleteEveryDocument(const std::string& database) {
  std::mutex listing;
  std::string last;
  InFlight([&] {
    std::vector<std::string> tombstones;
    {
      const std::lock_guard lock(listing);
      const element page = Ask(
          fmt::format("{}/_all_docs?limit={}&start_key=%22{}%20%22", database, kBatchSize, last));
      for (const element row : page["rows"]) {
        last = std::string_view(row["id"]);
        tombstones.push_back(AtRevision(row, TombstoneOf(last)));
      }
    }
    if (!tombstones.empty()) WriteBulk(database, BulkOf(tombstones), tombstones.size());
    return !tombstones.empty();
  });
}

}  // namespace

Recipe::Recipe(const Job& job) : action_(job.action) {
  for (const Chunk& chunk : job.Chunks(job.RowsPerRequest())) {
    Encoded& encoded = chunks_.emplace_back(Encoded{chunk.entity, chunk.edits.size()});
    std::vector<std::string> ids;
    for (const Edit& edit : chunk.edits) {
      ids.push_back(job.table.Id(edit.key));
      encoded.documents.push_back(
          action_ == Action::kDelete
              ? TombstoneOf(ids.back())
              : job.table.Document(edit.key, edit.version, job.part()).dump());
    }
    encoded.first_request = action_ == Action::kInsert
                                ? BulkOf(std::exchange(encoded.documents, {}))
                                : Require(couch::Gzip(Json{{"keys", ids}}.dump()));
  }
}

void Recipe::Run(const std::vector<std::string>& databases) const {
  if (action_ == Action::kTruncate) return DeleteEveryDocument(databases.front());
  std::atomic<size_t> next = 0;
  InFlight([&] {
    const size_t index = next++;
    if (index < chunks_.size()) Apply(chunks_[index], databases.at(chunks_[index].entity));
    return index < chunks_.size();
  });
}

void Recipe::Apply(const Encoded& chunk, const std::string& database) const {
  if (action_ == Action::kInsert) return WriteBulk(database, chunk.first_request, chunk.rows);
  const bool patch = action_ == Action::kPatch;
  const element found =
      Ask(database + (patch ? "/_all_docs?include_docs=true" : "/_all_docs"), chunk.first_request);
  std::vector<std::string> documents;
  for (const element row : found["rows"]) {
    const std::string& given = chunk.documents.at(documents.size());
    if (patch) {
      const std::string body = Require(mapping::MergeObjects(simdjson::minify(row["doc"]), given));
      documents.push_back(AtRevision(
          row, fmt::format(R"({{"_id":"{}",{})", std::string_view(row["id"]), body.substr(1))));
    } else {
      documents.push_back(row["value"].is_object() ? AtRevision(row, given) : given);
    }
  }
  WriteBulk(database, BulkOf(documents), chunk.rows);
}

}  // namespace couchdb_agent::bench
