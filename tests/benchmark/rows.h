#pragma once

// The benchmark's table: orders whose every value follows from a key and a version. Its text is
// drawn from a skewed vocabulary and mixed with random tokens, so gzip leaves over a third.

#include <string>
#include <vector>

#include "couchdb/agent/v1/data.pb.h"
#include "proto/support/error.h"
#include "tests/support/http.h"

namespace couchdb_agent::bench {

using test::Json;

// As JSON: 0.1 KB, 0.9 KB and 100 KB.
enum class Size { kSmall, kUsual, kLarge };

// Which columns a row has values for.
enum class Part { kWhole, kPatch, kKey };

struct Table {
  Size size = Size::kUsual;
  // Ids ascend with their keys, or are scattered.
  bool ascending = false;

  std::string Id(int key) const;

  // The first is `_id`.
  std::vector<v1::Column> Columns() const;

  // The same order as a typed row, and as the document that the row should become.
  v1::Row Row(int key, int version, Part part = Part::kWhole) const;
  Json Document(int key, int version, Part part = Part::kWhole) const;
};

}  // namespace couchdb_agent::bench
