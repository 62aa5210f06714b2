#include "service/write/burst.h"

#include <gtest/gtest.h>

namespace couchdb_agent::write {
namespace {

Burst BurstOf(int batches) {
  Burst burst;
  while (batches-- > 0) burst.OnBatch();
  return burst;
}

TEST(BurstTest, ALoneBatchOrAFewIdsLeaveAtOnce) {
  EXPECT_FALSE(BurstOf(1).Waits(100 * Burst::kFewestIds));
  EXPECT_FALSE(BurstOf(100).Waits(Burst::kFewestIds - 1));
}

TEST(BurstTest, OneThatStopsGrowingNeverWaitsAgain) {
  Burst burst = BurstOf(2);
  ASSERT_TRUE(burst.Waits(Burst::kFewestIds));
  burst.OnTick(/*grew=*/false);
  burst.OnBatch();
  EXPECT_FALSE(burst.Waits(2 * Burst::kFewestIds));
}

TEST(BurstTest, OneThatKeepsGrowingWaitsForSoLongOnly) {
  Burst burst = BurstOf(2);
  for (int tick = 0; tick < Burst::kMostTicks; ++tick) {
    ASSERT_TRUE(burst.Waits(Burst::kFewestIds));
    burst.OnTick(/*grew=*/true);
  }
  EXPECT_FALSE(burst.Waits(Burst::kFewestIds));
}

}  // namespace
}  // namespace couchdb_agent::write
