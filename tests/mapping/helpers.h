#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <string>

#include "service/mapping/entity_mapper.h"
#include "tests/support/protos.h"

namespace couchdb_agent::mapping {

using test::FromText;
using test::Upsert;
using ::testing::AllOf;
using ::testing::HasSubstr;

// The mapper of an entity `t`; the rest of the entity is in Protocol Buffers' text format.
inline absl::StatusOr<std::shared_ptr<const EntityMapper>> MapperOf(const std::string& entity) {
  return EntityMapper::Create(FromText<v1::Entity>("name: 't' " + entity), {});
}

// What one change becomes, on one line: "put 7 {...}", or its refusal as "INVALID_KEY: reason".
inline std::string Outcome(const std::string& entity, const v1::Change& source) {
  const auto mapper = MapperOf(entity);
  if (!mapper.ok()) return Message(mapper.status());
  v1::WriteBatchRequest batch;
  *batch.add_changes() = source;
  const absl::StatusOr<MappedBatch> mapped = (*mapper)->Map(batch);
  if (!mapped.ok()) return Message(mapped.status());
  EXPECT_EQ(mapped->changes.size() + mapped->refused.size(), 1U);
  if (mapped->changes.empty()) {
    const v1::Refusal& refusal = mapped->refused.at(0);
    return v1::RefusalCode_Name(refusal.code()).substr(sizeof "REFUSAL_CODE") + ": " +
           refusal.reason();
  }
  const Change& change = mapped->changes[0];
  const std::vector<std::string> actions = {"insert ", "put ", "patch ", "delete "};
  std::string line = actions[static_cast<int>(change.action)] + change.id;
  if (!change.body.empty()) line += " " + change.body;
  if (!change.image.empty()) line += " or " + change.image;
  if (!change.old_id.empty()) line += " from " + change.old_id;
  return line;
}

inline std::string Outcome(const std::string& entity, const std::string& change) {
  return Outcome(entity, FromText<v1::Change>(change));
}

// A random test whose failures name its seed. `--gtest_random_seed=N` repeats one.
class Seeded : public ::testing::Test {
 protected:
  size_t Below(size_t bound) { return random_() % bound; }

  const int seed_ = ::testing::UnitTest::GetInstance()->random_seed();
  const ::testing::ScopedTrace trace_{__FILE__, __LINE__, "seed " + std::to_string(seed_)};
  std::mt19937_64 random_{static_cast<uint64_t>(seed_)};
};

}  // namespace couchdb_agent::mapping
