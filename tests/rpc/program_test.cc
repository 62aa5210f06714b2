#include <csignal>
#include <regex>
#include <sstream>

#include "tests/rpc/helpers.h"

namespace couchdb_agent::test {
namespace {

ProcessResult RunAgent(std::vector<std::string> flags) {
  flags.insert(flags.begin(), ProgramPath("couchdb-agent"));
  return RunProgram(std::move(flags));
}

// What the agent says as it refuses to start with this configuration file.
std::string Complaint(std::string_view config) {
  const TempDir folder;
  const ProcessResult result =
      RunAgent({"--metrics-listen", "", "--config", folder.Write("config.json", config)});
  EXPECT_EQ(result.exit_code, 2) << result;
  return result.err;
}

TEST(ProgramTest, ItExplainsItselfAndRefusesAWrongCommandLine) {
  EXPECT_THAT(RunAgent({"--help"}).out, HasSubstr("--drain-timeout-seconds"));
  EXPECT_THAT(RunAgent({"--version"}).out, testing::MatchesRegex("couchdb-agent [0-9.]+\n"));
  EXPECT_EQ(RunAgent({"--lisen", "x"}).exit_code, 2);
  EXPECT_EQ(RunAgent({"--max-streams", "0"}).exit_code, 2);
}

TEST(ProgramTest, AWrongConfigurationIsRefusedByName) {
  EXPECT_THAT(Complaint("{\n\"maxStreams\": 1\n\"maxPipelines\": 1\n}"), HasSubstr("line 3"));
  EXPECT_THAT(Complaint(R"({"maxStream": 1})"), HasSubstr("maxStream"));
  EXPECT_THAT(Complaint(R"({"couchdb": {"hostCredentials": {"hots": "a"}}})"), HasSubstr("hots"));
  EXPECT_THAT(Complaint(R"({"maxStreams": 0})"), HasSubstr("maxStreams"));
  EXPECT_THAT(Complaint(R"({"maxStreams": "many"})"), HasSubstr("max_streams"));
  EXPECT_THAT(Complaint(R"({"logLevel": "loud"})"), HasSubstr("logLevel"));
  EXPECT_THAT(Complaint(R"({"listen": "50051"})"), HasSubstr("HOST:PORT"));
  EXPECT_THAT(Complaint(R"({"tokenFile": "/nonexistent"})"), HasSubstr("tokenFile"));
  EXPECT_THAT(Complaint(R"({"tlsKeyFile": "k"})"), HasSubstr("tlsCertificateFile"));
  EXPECT_THAT(Complaint(R"({"allowedHosts": ["http://a"]})"), HasSubstr("allowedHosts"));
  EXPECT_THAT(Complaint(R"({"certificateFolder": "/nonexistent"})"),
              HasSubstr("certificateFolder"));
  EXPECT_THAT(Complaint(R"({"mergers": {"m": "/nonexistent.so"}})"), HasSubstr("nonexistent.so"));
  EXPECT_THAT(Complaint(R"({"couchdb": {"hostCredentials": {"host": "localhost"},
                                        "passwordFile": "/nonexistent"}})"),
              HasSubstr("passwordFile"));
}

TEST(ProgramTest, AnErrorInTheFileNeverQuotesAPassword) {
  for (const char* password : {R"("7355608" "x")", "7355608", R"(["7355608"])", "s7355608"}) {
    const std::string said = Complaint(
        fmt::format(R"({{"couchdb": {{"hostCredentials": {{"password": {}}}}}}})", password));
    EXPECT_THAT(said, HasSubstr("config.json"));
    EXPECT_THAT(said, Not(HasSubstr("7355608")));
  }
}

TEST(ProgramTest, ATakenPortIsAnError) {
  const Agent first;
  ProcessResult second = RunAgent({"--listen", first.address(), "--metrics-listen", ""});
  EXPECT_EQ(second.exit_code, 1);
  EXPECT_THAT(second.err, HasSubstr("cannot listen on " + first.address()));
  second =
      RunAgent({"--listen", "127.0.0.1:0", "--metrics-listen", Loopback(first.metrics_port())});
  EXPECT_EQ(second.exit_code, 1);
}

TEST(ProgramTest, FlagsWinOverTheFileAndPortZeroIsLogged) {
  const TempDir folder;
  Process agent({ProgramPath("couchdb-agent"), "--listen", "127.0.0.1:0", "--config",
                 folder.Write("c", R"({"listen": "nonsense", "metricsListen": "127.0.0.1:0"})")});
  ASSERT_TRUE(WaitUntil([&] { return agent.Err().find("listening") != std::string::npos; }));
  const std::string log = agent.Err();
  for (const std::string line : {"listening for gRPC", "serving metrics"}) {
    std::smatch port;
    ASSERT_TRUE(std::regex_search(log, port, std::regex(line + " on 127.0.0.1:([0-9]+)")));
    EXPECT_TRUE(Accepts(std::stoi(port[1])));
  }
}

TEST(ProgramTest, EveryLogLineIsJsonWhateverACallerSends) {
  const Agent agent;
  const std::string id = "a\"b\n{\"level\":\"error\"}\\";
  EXPECT_FALSE(agent.Truncate("t", id).ok());
  ASSERT_TRUE(WaitUntil([&] { return agent.Log().find("Truncate") != std::string::npos; }));
  std::istringstream lines(agent.Log());
  Json last;
  for (std::string line; std::getline(lines, line);) last = Json::parse(line);
  EXPECT_EQ(last["level"], "warning");
  EXPECT_THAT(last["message"].get<std::string>(), HasSubstr(id));
}

using DrainTest = ConfiguredAgentTest;

TEST_F(DrainTest, AdmittedBatchesAreAcknowledgedAndNothingNewIsTaken) {
  EXPECT_TRUE(IsServing(agent));
  EXPECT_EQ(Probe(agent, "/readyz"), 200);
  const Gate gate;
  proxy.Inject("_bulk_docs", Fault::Hold(gate));
  WriteStream stream(agent.stub());
  stream.Send(Batch({Keyed("a")}));
  ASSERT_TRUE(gate.WaitForArrivals());

  agent.process().Signal(SIGTERM);
  ASSERT_TRUE(WaitUntil([&] { return Probe(agent, "/readyz") == 503; }));
  EXPECT_FALSE(IsServing(agent));
  EXPECT_EQ(Probe(agent, "/healthz"), 200);
  EXPECT_THAT(agent.Configure({}), FailsWith(v1::ERROR_CODE_AGENT_UNAVAILABLE));
  stream.Send(Batch({Keyed("late")}));
  gate.Open();
  EXPECT_THAT(stream.Finish(), ElementsAre(EqualsProto("written: 1")));
  EXPECT_THAT(stream.status(), FailsWith(v1::ERROR_CODE_AGENT_UNAVAILABLE));
  EXPECT_EQ(agent.process().Wait().exit_code, 0);
  EXPECT_THAT(db.Ids(), ElementsAre("a"));
}

TEST_F(DrainTest, IdleStreamsAndFeedsDoNotHoldItUp) {
  WriteStream idle(agent.stub());
  idle.Send(Batch({Keyed("a")}));
  ASSERT_TRUE(idle.Read());
  grpc::ClientContext context;
  const auto feed = agent.stub().ReadChanges(
      &context, FromText<v1::ReadChangesRequest>("follow: true entity: '" + db.name() + "'"));
  v1::ReadChangesResponse response;
  ASSERT_TRUE(feed->Read(&response));

  agent.process().Signal(SIGINT);
  while (feed->Read(&response)) {
  }
  EXPECT_THAT(CallStatus(feed->Finish(), context), FailsWith(v1::ERROR_CODE_AGENT_UNAVAILABLE));
  const ProcessResult result = agent.process().Wait();
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.err, Not(HasSubstr("timed out")));
}

class DrainTimeoutTest : public ConfiguredAgentTest {
 protected:
  DrainTimeoutTest() : ConfiguredAgentTest({.flags = {"--drain-timeout-seconds", "1"}}) {}
};

TEST_F(DrainTimeoutTest, WhatCouchDbNeverAnswersIsNotAcknowledged) {
  const Gate gate;
  proxy.Inject("", Fault::Hold(gate), FaultProxy::kAlways);
  WriteStream stream(agent.stub());
  stream.Send(Batch({Keyed("a")}));
  ASSERT_TRUE(gate.WaitForArrivals());
  std::jthread blocked([&] {
    EXPECT_THAT(agent.Call(&Stub::ListDatabases, {}), FailsWith(v1::ERROR_CODE_AGENT_UNAVAILABLE));
  });
  agent.process().Signal(SIGTERM);
  EXPECT_EQ(stream.Read(), std::nullopt);
  stream.Finish();
  EXPECT_THAT(stream.status(), FailsWith(v1::ERROR_CODE_AGENT_UNAVAILABLE));
  const ProcessResult result = agent.process().Wait();
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.err, HasSubstr("timed out"));
}

}  // namespace
}  // namespace couchdb_agent::test
