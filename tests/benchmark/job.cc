#include "tests/benchmark/job.h"

#include <algorithm>
#include <random>
#include <utility>

namespace couchdb_agent::bench {

Part Job::part() const {
  if (action == Action::kDelete) return Part::kKey;
  return action == Action::kPatch ? Part::kPatch : Part::kWhole;
}

std::vector<Chunk> Job::Chunks(int rows) const {
  std::vector<Chunk> chunks;
  std::vector<std::vector<Edit>> open(entities);
  for (const Edit& edit : edits) {
    const int entity = edit.key % entities;
    open[entity].push_back(edit);
    if (std::ssize(open[entity]) == rows)
      chunks.push_back({entity, std::exchange(open[entity], {})});
  }
  for (int entity = 0; entity < entities; ++entity) {
    if (!open[entity].empty()) chunks.push_back({entity, open[entity]});
  }
  return chunks;
}

int Job::RowsPerRequest() const {
  return std::min<int>(kBatchSize, kBatchBytes / table.Document(0, 0).dump().size());
}

std::string Job::JsonLines(const Json& extra) const {
  std::string lines;
  for (const Edit& edit : edits) {
    Json document = table.Document(edit.key, edit.version, part());
    document.update(extra);
    lines.append(document.dump()).append("\n");
  }
  return lines;
}

std::vector<Edit> FirstKeys(int count, int version) {
  std::vector<Edit> edits(count);
  for (int key = 0; key < count; ++key) edits[key] = {key, version};
  return edits;
}

std::vector<Edit> RandomKeys(int count, int bound, int version) {
  std::vector<Edit> edits = FirstKeys(bound, version);
  std::shuffle(edits.begin(), edits.end(), std::mt19937(0));
  edits.resize(count);
  std::shuffle(edits.begin(), edits.end(), std::mt19937(version + 1));
  return edits;
}

}  // namespace couchdb_agent::bench
