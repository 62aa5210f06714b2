#include "client/lib/files.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <iterator>

#include "tests/support/files.h"
#include "tests/support/matchers.h"

namespace couchdb_agent::test {
namespace {

TEST(ReplaceFileTest, TheFileIsReplacedWholeAndNothingElseRemains) {
  const TempDir folder;
  const std::string path = folder.Write("file", "the longer, earlier content");
  ASSERT_OK(couchsync::ReplaceFile(path, "new"));
  EXPECT_THAT(couchsync::ReadFile(path), IsOkAndHolds("new"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(ReplaceFileTest, OnlyARegularFileIsReplaced) {
  const TempDir folder;
  ASSERT_EQ(mkfifo(folder.File("pipe").c_str(), 0600), 0);
  EXPECT_FALSE(couchsync::ReplaceFile(folder.File("pipe"), "new").ok());
  EXPECT_TRUE(std::filesystem::is_fifo(folder.File("pipe")));
}

}  // namespace
}  // namespace couchdb_agent::test
