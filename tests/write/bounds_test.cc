#include <gmock/gmock.h>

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

constexpr char kRev[] = "12-00ff00000000000000000000000000a1";

std::optional<Remembered> TakeOne(Memory& memory, uint64_t space, std::string_view id) {
  return memory.Take(space, {&id, 1}).front();
}

TEST(Memory, GivesAnEntryOnceAndOnlyInItsOwnSpace) {
  Memory memory(1 << 20);
  const uint64_t space = memory.NewSpace();
  for (const char* body : {"", "{}"}) {
    memory.Put(space, {{"a", {{kRev, body}, 7}}});
    EXPECT_FALSE(TakeOne(memory, memory.NewSpace(), "a"));
    const Remembered taken = TakeOne(memory, space, "a").value();
    EXPECT_EQ(taken.revision.rev, kRev);
    EXPECT_EQ(taken.revision.body, body);
    EXPECT_EQ(taken.epoch, 7);
    EXPECT_FALSE(TakeOne(memory, space, "a"));
  }
}

TEST(Memory, ForgetsARevisionOfAnUnusualForm) {
  Memory memory(1 << 20);
  const uint64_t space = memory.NewSpace();
  for (const char* rev : {"", "1-x", "1-00ff0000000000000000000000000xa1",
                          "4294967296-00ff00000000000000000000000000a1"}) {
    memory.Put(space, {{"a", {{rev}}}});
    EXPECT_FALSE(TakeOne(memory, space, "a")) << rev;
  }
}

TEST(Memory, KeepsTheNewestEntriesWithinItsBound) {
  constexpr int kBytes = 100'000;
  for (const int body_bytes : {0, 1000}) {
    Memory memory(kBytes);
    const uint64_t space = memory.NewSpace();
    for (int i = 0; i < 10'000; ++i) {
      memory.Put(space, {{std::to_string(i), {{kRev, std::string(body_bytes, 'x')}}}});
    }
    EXPECT_TRUE(TakeOne(memory, space, "9999"));
    int kept = 0;
    for (int i = 0; i < 10'000; ++i) kept += TakeOne(memory, space, std::to_string(i)) ? 1 : 0;
    EXPECT_THAT(kept * (32 + body_bytes),
                testing::AllOf(testing::Gt(kBytes / 5), testing::Lt(kBytes)));
  }
}

}  // namespace
}  // namespace couchdb_agent::write
