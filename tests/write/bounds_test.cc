#include <gtest/gtest.h>

#include <string>

#include "service/write/budget.h"
#include "service/write/memory.h"

namespace couchdb_agent::write {
namespace {

TEST(Budget, AFullPipelineWaitsUntilItReleasesWhileOthersGoOn) {
  Budget budget(1000);
  Budget::Account stalled(budget);
  Budget::Account other(budget);
  stalled.Charge(750);
  int stalled_reads = 0;
  stalled.WhenRoom(&stalled, [&] { ++stalled_reads; });
  EXPECT_EQ(stalled_reads, 0);
  EXPECT_TRUE(other.HasRoom());

  stalled.Release(10);
  EXPECT_EQ(stalled_reads, 1);
  stalled.Release(740);
  EXPECT_EQ(stalled_reads, 1);
}

TEST(Budget, AnIdlePipelineReadsUntilItIsOverdrawnByHalf) {
  Budget budget(1000);
  Budget::Account large(budget);
  const Budget::Account idle(budget);
  large.Charge(1100);
  EXPECT_TRUE(idle.HasRoom());
  large.Charge(400);
  EXPECT_FALSE(idle.HasRoom());
}

TEST(Budget, ForgettingAnOwnerDropsOnlyItsTasks) {
  Budget budget(10);
  Budget::Account account(budget);
  account.Charge(10);
  bool first = false;
  bool second = false;
  account.WhenRoom(&first, [&] { first = true; });
  account.WhenRoom(&second, [&] { second = true; });
  account.Forget(&second);
  account.Release(10);
  EXPECT_TRUE(first);
  EXPECT_FALSE(second);
}

TEST(Memory, GivesAnEntryOnceAndOnlyInItsOwnSpace) {
  Memory memory(1 << 20);
  const uint64_t space = memory.NewSpace();
  memory.Put(space, "a", {"1-x", "{}"});
  EXPECT_FALSE(memory.Take(memory.NewSpace(), "a"));
  EXPECT_EQ(memory.Take(space, "a").value().rev, "1-x");
  EXPECT_FALSE(memory.Take(space, "a"));
}

TEST(Memory, KeepsTheNewestEntriesWithinItsBound) {
  Memory memory(100'000);
  for (int i = 0; i < 1000; ++i) memory.Put(1, std::to_string(i), {"1-x", std::string(1000, 'x')});
  EXPECT_TRUE(memory.Take(1, "999"));
  int kept = 0;
  for (int i = 0; i < 1000; ++i) kept += memory.Take(1, std::to_string(i)) ? 1 : 0;
  EXPECT_GT(kept, 30);
  EXPECT_LT(kept, 100);
}

}  // namespace
}  // namespace couchdb_agent::write
