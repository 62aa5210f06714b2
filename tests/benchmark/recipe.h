#pragma once

#include <string>
#include <vector>

#include "tests/benchmark/job.h"

namespace couchdb_agent::bench {

// The baseline: the write path that the spec describes, at its best. It sends 1,000 documents a
// request with 8 in flight on kept-alive connections, gzipped, and looks revisions up in
// `_all_docs`. The constructor encodes every document, and compresses every request that needs no
// revision, so Run spends next to nothing outside CouchDB.
class Recipe {
 public:
  explicit Recipe(const Job& job);

  // Takes the URL, with its login, of each entity's database.
  void Run(const std::vector<std::string>& databases) const;

 private:
  struct Encoded {
    int entity = 0;
    size_t rows = 0;
    // Gzipped: the whole write for an insert, and otherwise the lookup.
    std::string first_request;
    std::vector<std::string> documents;
  };

  void Apply(const Encoded& chunk, const std::string& database) const;

  const Action action_;
  std::vector<Encoded> chunks_;
};

}  // namespace couchdb_agent::bench
