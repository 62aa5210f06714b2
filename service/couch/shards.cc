#include "service/couch/shards.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "absl/strings/escaping.h"
#include "proto/support/status_macros.h"
#include "service/couch/json_call.h"

namespace couchdb_agent::couch {
namespace {

struct Shard {
  uint32_t first = 0;
  uint32_t last = 0;
  std::vector<std::string> nodes;
};

absl::StatusOr<std::vector<Shard>> ReadShards(Client& client, std::string_view database) {
  std::vector<Shard> shards;
  const auto read = [&](simdjson::dom::element reply) {
    shards.clear();
    for (const auto [range, nodes] : reply["shards"].get_object()) {
      Shard& shard = shards.emplace_back();
      for (const std::string_view node : nodes) shard.nodes.emplace_back(node);
      if (std::sscanf(std::string(range).c_str(), "%8x-%8x", &shard.first, &shard.last) != 2 ||
          shard.nodes.empty()) {
        throw simdjson::simdjson_error(simdjson::INCORRECT_TYPE);
      }
    }
  };
  RETURN_IF_ERROR(CallForJson(client, {.path = DatabasePath(database) + "/_shards"}, read).status);
  std::ranges::sort(shards, {}, &Shard::first);
  return shards;
}

// The start of the feed of copy number `copy` of each shard. A sequence is opaque to the API; from
// 3.3 to 3.5 it is the list [{Node, [First, Last], Position}] in Erlang's external term format.
std::string StartOfCopies(const std::vector<Shard>& shards, size_t copy) {
  enum Tag : uint8_t {
    kCompressed = 80,
    kSmallInteger = 97,
    kTuple = 104,
    kListEnd = 106,
    kList = 108,
    kBigInteger = 110,
    kAtom = 119,
    kVersion = 131,
  };
  std::string term;
  const auto put = [&](auto... bytes) { (term.push_back(static_cast<char>(bytes)), ...); };
  const auto sized = [&](Tag tag, size_t n) { put(tag, n >> 24, n >> 16, n >> 8, n); };
  const auto hash = [&](uint32_t h) { put(kBigInteger, 4, 0, h, h >> 8, h >> 16, h >> 24); };

  sized(kList, shards.size());
  for (const Shard& shard : shards) {
    const std::string& node = shard.nodes[copy % shard.nodes.size()];
    put(kTuple, 3, kAtom, node.size());
    term += node;
    sized(kList, 2);
    hash(shard.first);
    hash(shard.last);
    put(kListEnd, kSmallInteger, 0);
  }
  put(kListEnd);

  // Compressed as CouchDB's own are, so that it fits a URL wherever they do.
  const std::string plain = std::exchange(term, {});
  uLong size = compressBound(plain.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(plain.data()), plain.size());
  put(kVersion);
  sized(kCompressed, plain.size());
  return "0-" + absl::WebSafeBase64Escape(term + packed.substr(0, size));
}

}  // namespace

absl::StatusOr<std::vector<uint32_t>> ShardStarts(Client& client, std::string_view database) {
  ASSIGN_OR_RETURN(const std::vector<Shard> shards, ReadShards(client, database));
  std::vector<uint32_t> starts(shards.size());
  std::ranges::transform(shards, starts.begin(), &Shard::first);
  return starts;
}

absl::StatusOr<std::vector<CopyListing>> CopyListing::OfEveryCopy(Client& client,
                                                                  std::string_view database) {
  ASSIGN_OR_RETURN(const std::vector<Shard> shards, ReadShards(client, database));
  std::vector<CopyListing> listings;
  for (const Shard& shard : shards) {
    while (listings.size() < shard.nodes.size()) {
      listings.push_back({database, StartOfCopies(shards, listings.size())});
    }
  }
  return listings;
}

absl::StatusOr<std::vector<std::string>> CopyListing::Next(Client& client, int limit) {
  std::vector<std::string> ids;
  const auto read = [&](simdjson::dom::element reply) {
    ids.clear();
    for (const simdjson::dom::element change : reply["results"]) {
      const std::string_view id = change["id"];
      if (!change["deleted"].is_bool() && !id.starts_with("_design/")) ids.emplace_back(id);
    }
    ended_ = reply["pending"].get_int64().value() == 0;
    since_ = std::string_view(reply["last_seq"]);
  };
  while (ids.empty() && !ended_) {
    std::string path = fmt::format("{0}/_changes?limit={1}&seq_interval={1}&since={2}",
                                   DatabasePath(database_), limit, PercentEncode(since_));
    RETURN_IF_ERROR(
        CallForJson(client, {.path = std::move(path), .purpose = Purpose::kLookup}, read).status);
  }
  return ids;
}

}  // namespace couchdb_agent::couch
