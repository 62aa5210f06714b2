#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

#include "client/formats/sorter.h"
#include "client/lib/pipeline.h"

namespace couchsync::cli {

// The document ids of an input, on disk where they do not fit in memory. For one thread at a time.
class InputIds {
 public:
  absl::Status Add(std::string_view id) { return sorter_.Add(id); }

  // Passes `visit` the id of each document of the entity that the input lacks, once, design
  // documents aside. A missing database has none. Can be called once.
  absl::Status ForEachExtra(Pipeline& pipeline, const std::string& entity,
                            const std::function<absl::Status(const std::string&)>& visit,
                            const std::stop_token& stop);

 private:
  static constexpr size_t kMemoryBytes = size_t{16} << 20;

  formats::Sorter sorter_{kMemoryBytes};
};

}  // namespace couchsync::cli
