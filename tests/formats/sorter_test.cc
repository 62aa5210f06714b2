#include "client/formats/sorter.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <random>

#include "tests/support/files.h"
#include "tests/support/matchers.h"

namespace couchsync::formats {
namespace {

using Entries = std::vector<std::pair<std::string, std::string>>;

Entries ReadSorted(Sorter& sorter) {
  Entries entries;
  for (Sorter::Entry entry; sorter.Next(entry).value();) {
    entries.emplace_back(entry.key, entry.payload);
  }
  return entries;
}

// Points TMPDIR at a folder for as long as it lives.
class ScopedTmpdir {
 public:
  explicit ScopedTmpdir(const std::string& path) {
    if (const char* old = std::getenv("TMPDIR")) old_ = old;
    setenv("TMPDIR", path.c_str(), 1);
  }
  ~ScopedTmpdir() { old_ ? setenv("TMPDIR", old_->c_str(), 1) : unsetenv("TMPDIR"); }

 private:
  std::optional<std::string> old_;
};

TEST(Sorter, AgreesWithAStableSortAtEveryBudget) {
  constexpr unsigned kSeed = 7;
  SCOPED_TRACE(testing::Message() << "seed " << kSeed);
  std::mt19937 random(kSeed);
  for (const size_t budget : {1, 300, 20'000, 10'000'000}) {
    for (const std::string shared : {"", "customer::"}) {
      Sorter sorter(budget);
      Entries entries;
      for (int i = 0; i < 2000; ++i) {
        std::string key = shared + std::string(random() % 2 * 8, 'k');
        for (unsigned n = random() % 5; n > 0; --n) key += "\0a\xff"[random() % 3];
        const std::string payload =
            std::to_string(i) + std::string(i % 500 == 0 ? 300'000 : 0, 'p');
        ASSERT_OK(sorter.Add(key, payload));
        entries.emplace_back(key, payload);
      }
      std::ranges::stable_sort(entries, {}, &Entries::value_type::first);
      EXPECT_TRUE(ReadSorted(sorter) == entries) << "budget " << budget;
    }
  }
}

TEST(Sorter, MayBeEmptyAndTakesNothingOnceItIsRead) {
  Sorter sorter;
  EXPECT_THAT(ReadSorted(sorter), testing::IsEmpty());
  EXPECT_FALSE(sorter.Add("a").ok());
}

TEST(Sorter, LeavesNoFileBehindEvenWhileItSpills) {
  const couchdb_agent::test::TempDir folder;
  const ScopedTmpdir tmpdir(folder.path());
  Sorter sorter(1);
  for (const char* key : {"b", "c", "a"}) ASSERT_OK(sorter.Add(key));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  EXPECT_EQ(ReadSorted(sorter), (Entries{{"a", ""}, {"b", ""}, {"c", ""}}));
}

TEST(Sorter, NamesTheFolderInWhichItCannotSpill) {
  const couchdb_agent::test::TempDir folder;
  const ScopedTmpdir tmpdir(folder.File("absent"));
  Sorter sorter(1);
  ASSERT_OK(sorter.Add("a"));
  EXPECT_THAT(couchdb_agent::Message(sorter.Add("b")),
              testing::AllOf(testing::HasSubstr("absent"), testing::HasSubstr("TMPDIR")));
}

}  // namespace
}  // namespace couchsync::formats
