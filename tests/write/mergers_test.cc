#include <filesystem>
#include <functional>

#include "service/write/merger.h"
#include "tests/write/engine.h"

namespace couchdb_agent::write {
namespace {

class Merging : public EngineTest {
 protected:
  Merging() {
    const auto program = std::filesystem::read_symlink("/proc/self/exe");
    EXPECT_OK(mergers_.Load("example", program.parent_path() / "../libexample_merger.so"));
  }

  absl::StatusOr<std::shared_ptr<const Merger>> Find(const std::string& name,
                                                     const std::string& argument = "") {
    v1::EntitySettings settings;
    settings.set_merger(name);
    settings.set_merger_argument(argument);
    return mergers_.Find(settings);
  }

  v1::WriteBatchResponse Put(const Json& body, const std::string& merger,
                             const std::string& argument = "") {
    return Open().Write({ChangeOf(Action::kPut, "a", body)},
                        {.merger = Find(merger, argument).value()});
  }

  // `rival` runs between the merge and its write.
  void PutNewestWhile(const Json& body, const std::function<void()>& rival) {
    const test::Gate gate;
    proxy_.Inject("_bulk_docs", test::Fault::Hold(gate));
    Caller caller = Open();
    caller.Send({ChangeOf(Action::kPut, "a", body)}, {.merger = *Find("newest-by-field", "at")});
    ASSERT_TRUE(gate.WaitForArrivals());
    rival();
    gate.Open();
    EXPECT_FALSE(caller.Finish().has_error());
  }

  Mergers mergers_;
};

TEST_F(Merging, WithNoMergerOtherPeoplesConflictsStay) {
  db_.PutConflict("a", {{"v", 1}}, '1');
  db_.PutConflict("a", {{"v", 2}}, '2');
  Put({{"v", 3}}, "");
  EXPECT_EQ(db_.Get("a")["v"], 3);
  EXPECT_EQ(db_.Get("a")["_conflicts"].size(), 1);
}

TEST_F(Merging, LatestWinsStoresTheIncomingDocumentAndDeletesTheRest) {
  for (const char digit : {'1', '2', '3'}) db_.PutConflict("a", {{"v", digit}}, digit);
  EXPECT_EQ(Put({{"v", 0}}, "latest-wins").written(), 1);
  EXPECT_EQ(db_.Body("a"), Json({{"v", 0}}));
}

TEST_F(Merging, AStoredRowIsNotRefusedForAConflictThatMayNotBeDeleted) {
  for (const char digit : {'1', '2'}) db_.PutConflict("a", {{"v", digit}}, digit);
  db_.SetValidator("function(doc) { if (!doc.v) throw({forbidden: 'v is required'}); }");
  const auto result = Put({{"v", 3}}, "latest-wins");
  EXPECT_EQ(result.written(), 1);
  EXPECT_EQ(result.refused_size(), 0);
  EXPECT_EQ(db_.Get("a")["v"], 3);
  EXPECT_EQ(db_.Get("a")["_conflicts"].size(), 1);
}

TEST_F(Merging, ARefusedDeleteDoesNotLeaveALosingRevisionAsTheDocument) {
  db_.PutConflict("a", {{"locked", true}}, '1');
  db_.PutConflict("a", {{"v", 2}}, '2');
  db_.SetValidator("function(doc, old) { if (old && old.locked) throw({forbidden: 'locked'}); }");
  EXPECT_EQ(Open().Write({ChangeOf(Action::kDelete, "a")}).refused_size(), 1);
  EXPECT_EQ(db_.Get("a")["v"], 2);
}

TEST_F(Merging, ItStartsOverWhenAConflictChangesMeanwhile) {
  db_.PutConflict("a", {{"at", 1}}, '1');
  db_.PutConflict("a", {{"at", 2}}, '2');
  PutNewestWhile({{"at", 5}}, [&] {
    db_.Call("PUT", "/a", {{"_rev", db_.Get("a")["_conflicts"][0]}, {"at", 9}});
  });
  EXPECT_EQ(db_.Body("a"), Json({{"at", 9}}));
}

TEST_F(Merging, NewestByFieldCanPickALosingRevision) {
  db_.PutConflict("a", {{"at", 10}}, '1');
  db_.PutConflict("a", {{"at", 2}}, '2');
  Put({{"at", 9}}, "newest-by-field", "at");
  EXPECT_EQ(db_.Body("a"), Json({{"at", 10}}));
}

TEST_F(Merging, TheChosenRevisionSurvivesAWriteThatLoses) {
  db_.PutConflict("a", {{"at", 10}, {"_attachments", {{"f", {{"data", "eA=="}}}}}}, '1');
  db_.PutConflict("a", {{"at", 2}}, '2');
  PutNewestWhile({{"at", 5}}, [&] { db_.Put("a", {{"at", 3}}); });
  EXPECT_EQ(db_.Body("a"), Json({{"at", 10}}));
}

TEST_F(Merging, NewestByFieldOrdersByMeaningAndSkipsTheOlderChange) {
  for (const auto& [older, newer] :
       std::vector<std::pair<Json, Json>>{{"9.5", "10"},
                                          {9007199254740992, 9007199254740993},
                                          {"2026-01-01T12:00:00+02:00", "2026-01-01T11:00:00Z"},
                                          {"2026-01-01T11:00:00Z", "2026-01-01T11:00:00.250Z"},
                                          {"apple", "banana"}}) {
    db_.Put("a", {{"at", older}});
    EXPECT_EQ(Put({{"at", newer}}, "newest-by-field", "at").written(), 1) << newer;
    EXPECT_EQ(Put({{"at", older}}, "newest-by-field", "at").skipped(), 1) << older;
    EXPECT_EQ(db_.Body("a")["at"], newer);
  }
}

TEST_F(Merging, NewestByFieldRefusesWhatItCannotOrder) {
  db_.Put("a", {{"at", 1}});
  for (const Json& body : {Json({{"other", 2}}), Json({{"at", "2026-01-01"}})}) {
    const auto result = Put(body, "newest-by-field", "at");
    ASSERT_EQ(result.refused_size(), 1);
    EXPECT_THAT(result.refused(0).reason(), testing::HasSubstr("\"at\""));
  }
  EXPECT_EQ(db_.Body("a"), Json({{"at", 1}}));
}

TEST_F(Merging, TheExampleLibraryKeepsReplacesAndRefuses) {
  const std::string locked = R"("locked":true)";
  db_.PutConflict("a", {{"v", 1}}, '1');
  db_.PutConflict("a", {{"v", 2}}, '2');
  EXPECT_EQ(Put({{"locked", true}}, "example", locked).written(), 1);
  EXPECT_EQ(Put({{"v", 3}}, "example", locked).skipped(), 1);
  EXPECT_THAT(Put({{"v", 3}}, "example").error().detail(), testing::HasSubstr("mergerArgument"));
  EXPECT_EQ(db_.Body("a"), Json({{"locked", true}}));
}

TEST_F(Merging, ACallerCanOnlyNameWhatTheOperatorLoaded) {
  using test::FailsWith;
  constexpr auto kInvalid = v1::ERROR_CODE_INVALID_CONFIGURATION;
  EXPECT_THAT(Find("./libexample_merger.so"), FailsWith(kInvalid, "example, latest-wins"));
  EXPECT_THAT(Find("newest-by-field"), FailsWith(kInvalid, "mergerArgument"));
  EXPECT_THAT(mergers_.Load("zlib", "libz.so.1"), FailsWith(kInvalid, "couchdb_agent_merge_v1"));
  EXPECT_THAT(mergers_.Load("absent", "/no/such.so"), FailsWith(kInvalid, "/no/such.so"));
}

}  // namespace
}  // namespace couchdb_agent::write
