// How `changes` ends, and how it shares a pipe.

#include <csignal>
#include <filesystem>

#include "tests/cli/fixture.h"

namespace couchdb_agent::test {
namespace {

using ExportTest = CommandTest;

TEST_F(ExportTest, AnExportThatASignalCutsShortFails) {
  Store({{"a", Json::object()}});
  for (const char* stalled : {"_session", "_changes"}) {
    const Gate gate;
    proxy_.Inject(stalled, Fault::Hold(gate));
    Process changes(Couchsync({"changes", "--db", db_.name()}), Options());
    ASSERT_TRUE(gate.WaitForArrivals());
    changes.Signal(SIGTERM);
    EXPECT_THAT(changes.Wait(), Exits(1, "incomplete"));
  }
}

TEST_F(ExportTest, ReceiptsForAnEarlierWritersLinesDoNotMoveTheCheckpoint) {
  db_.Create();
  const Database early = CouchDb::Shared().Create();
  early.PutAll({{"a", Json::object()}, {"b", Json::object()}, {"c", Json::object()}});
  const Database late = CouchDb::Shared().Create();
  late.Put("late", Json::object());
  // A design document as the last line must be confirmed too.
  late.Put("_design/app", Json::object());
  const Gate first;
  const Gate second;
  proxy_.Inject("_bulk_docs", Fault::Hold(first));
  proxy_.Inject("_bulk_docs", Fault::Hold(second));
  const std::string script = fmt::format(
      R"({{ "$0" changes --db {}; echo; echo; until [ -e go ]; do sleep 0.02; done
            "$0" changes --db {} --design-documents --checkpoint seen; }} | "$0" load - --db {})",
      early.name(), late.name(), db_.name());
  Process shell({"bash", "-o", "pipefail", "-c", script, ProgramPath("couchsync")}, Options());
  ASSERT_TRUE(first.WaitForArrivals());
  folder_.Write("go", "");
  ASSERT_TRUE(WaitUntil([&] { return proxy_.Count(late.name() + "/_changes") > 0; }));
  first.Open();
  ASSERT_TRUE(second.WaitForArrivals());
  const auto saved = [&] { return std::filesystem::exists(folder_.File("seen")); };
  EXPECT_FALSE(WaitUntil(saved, Duration(800)));
  second.Open();
  EXPECT_THAT(shell.Wait(), Exits(0));
  EXPECT_TRUE(saved());
  EXPECT_THAT(db_.Ids(), ElementsAre("a", "b", "c", "late"));
}

}  // namespace
}  // namespace couchdb_agent::test
