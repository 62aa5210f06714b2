#include <google/protobuf/util/json_util.h>

#include <filesystem>
#include <sstream>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "service/rpc/agent_config.pb.h"
#include "tests/rpc/helpers.h"

namespace couchdb_agent::test {
namespace {

std::string Page(const std::string& name) { return ReadFile(DOCS_FOLDER "/" + name); }

std::vector<std::string> CodeBlocks(const std::string& page, const std::string& language) {
  std::vector<std::string> blocks;
  for (absl::string_view piece : absl::StrSplit(page, "```")) {
    if (absl::ConsumePrefix(&piece, language + "\n")) blocks.emplace_back(piece);
  }
  return blocks;
}

std::vector<Json> JsonValues(const std::string& text) {
  std::vector<Json> values;
  for (std::istringstream stream(text); !(stream >> std::ws).eof();) {
    stream >> values.emplace_back();
  }
  return values;
}

TEST(DocsTest, TheGrpcurlSessionRunsAsWritten) {
  const Agent agent;
  const Environment environment = {{"AGENT", agent.address()},
                                   {"COUCHDB_PORT", std::to_string(CouchDb::Shared().port())},
                                   {"COUCHDB_USER", kAdminUser},
                                   {"COUCHDB_PASSWORD", kAdminPassword}};
  const auto commands = CodeBlocks(Page("protocol.md"), "sh");
  const auto outputs = CodeBlocks(Page("protocol.md"), "json");
  ASSERT_THAT(commands, SizeIs(5));
  ASSERT_THAT(outputs, SizeIs(5));
  for (size_t i = 0; i < commands.size(); ++i) {
    const ProcessResult result =
        RunProgram({"bash", "-e"}, {.input = commands[i], .environment = environment});
    ASSERT_EQ(result.exit_code, 0) << commands[i] << result;
    std::vector<Json> printed = JsonValues(result.out);
    for (Json& value : printed) value.erase("configuration");
    EXPECT_EQ(printed, JsonValues(outputs[i]));
  }
  EXPECT_THAT(CouchDb::Shared().Open("shop_orders").Ids(), IsEmpty());
  EXPECT_THAT(CouchDb::Shared().Open("shop_notes").Ids(), ElementsAre("hello"));
}

// They run against the tests' server, and without what would never end.
TEST(DocsTest, TheCouchsyncCommandsRun) {
  const TempDir folder;
  const std::filesystem::path programs = std::filesystem::path(Couchsync({})[0]).parent_path();
  CouchDb::Shared().Open("orders").Create();
  CouchDb::Shared().Open("orders").Put("1", {{"type", "invoice"}});
  std::vector<std::string> blocks = {CodeBlocks(Page("../README.md"), "sh").at(1)};
  for (const char* page : {"couchsync.md", "formats.md", "changes.md"}) {
    std::ranges::copy(CodeBlocks(Page(page), "sh"), std::back_inserter(blocks));
  }
  ASSERT_THAT(blocks, SizeIs(5));
  for (const std::string& block : blocks) {
    const std::string script = absl::StrReplaceAll(block, {{"export COUCHDB_URL", "# "},
                                                           {"build/bin/couchdb-agent", "# "},
                                                           {" --follow", ""},
                                                           {"build/bin/", ""},
                                                           {"deploy/", DOCS_FOLDER "/../deploy/"}});
    ProcessOptions options{.environment = CouchDb::Shared().environment(),
                           .directory = folder.path()};
    options.environment["XDG_STATE_HOME"] = folder.File("state");
    const ProcessResult result = RunProgram(
        {"bash", "-eo", "pipefail", "-c", "PATH=$0:$PATH\n" + script, programs}, options);
    EXPECT_EQ(result.exit_code, 0) << script << result;
  }
  EXPECT_THAT(CouchDb::Shared().Open("people").Ids(), ElementsAre("1", "2"));
  EXPECT_THAT(CouchDb::Shared().Open("copy").Ids(),
              SizeIs(CouchDb::Shared().Open("plants").Ids().size() + 1));
}

TEST(DocsTest, GrpcurlListsAndDescribesEveryService) {
  const Agent agent;
  EXPECT_THAT(RunProgram({"grpcurl", "-plaintext", agent.address(), "list"}).out,
              testing::AllOf(HasSubstr("AgentService"), HasSubstr("grpc.health.v1.Health")));
  const ProcessResult described =
      RunProgram({"grpcurl", "-plaintext", agent.address(), "describe"});
  EXPECT_EQ(described.exit_code, 0) << described;
  EXPECT_THAT(described.out, HasSubstr("rpc WriteBatch"));
}

TEST(DocsTest, TheExampleFilesParseAndEverySettingIsListed) {
  for (const char* page : {"agent.md", "security.md"}) {
    rpc::AgentConfig config;
    const std::string example = CodeBlocks(Page(page), "json").at(0);
    EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(example, &config).ok()) << page;
  }
  for (int i = 0; i < rpc::AgentConfig::descriptor()->field_count(); ++i) {
    const auto* field = rpc::AgentConfig::descriptor()->field(i);
    const std::string& fallback = field->options().GetExtension(v1::setting).default_();
    EXPECT_THAT(Page("agent.md"),
                testing::ContainsRegex("`" + field->json_name() + "`[^\n]*" + fallback));
  }
}

}  // namespace
}  // namespace couchdb_agent::test
