#include <thread>

#include "tests/rpc/helpers.h"

namespace couchdb_agent::test {
namespace {

using ConfigureTest = ConfiguredAgentTest;

v1::ConfigureRequest Part(std::string_view text) { return FromText<v1::ConfigureRequest>(text); }

TEST_F(ConfigureTest, ThePartsMayComeInSeparateCalls) {
  ASSERT_OK_AND_ASSIGN(
      auto reply,
      agent.Configure(Part("pipeline_id: 'p' configuration {database_name_prefix: 'a_'}")));
  EXPECT_EQ(reply.configuration().write_batch_size(), 1000);
  ASSERT_OK(agent.Configure(
      Part(fmt::format("pipeline_id: 'p' entities {{name: '{}' keys: 'id'}}", db.name()))));
  const auto batch = Batch({Keyed("a")}, "pipeline_id: 'p'");
  EXPECT_THAT(Outcome(agent.Write(batch)),
              FailsWith(v1::ERROR_CODE_NOT_CONFIGURED, "hostCredentials"));

  v1::ConfigureRequest connection = Part("pipeline_id: 'p'");
  *connection.mutable_host_credentials() = proxy.credentials();
  ASSERT_OK_AND_ASSIGN(reply, agent.Configure(connection));
  ASSERT_THAT(reply.entities(), SizeIs(1));
  EXPECT_EQ(reply.entities(0).database(), "a_" + db.name());
  EXPECT_EQ(agent.Write(batch).written(), 1);
  EXPECT_THAT(CouchDb::Shared().Open("a_" + db.name()).Ids(), ElementsAre("a"));
}

TEST_F(ConfigureTest, ARefusedCallChangesNothing) {
  v1::HostCredentials wrong = proxy.credentials();
  wrong.set_password("not-the-password");
  EXPECT_THAT(agent.Configure(wrong, "other"), FailsWith(v1::ERROR_CODE_AUTHENTICATION_FAILED));
  EXPECT_THAT(agent.Configure(proxy.credentials(), "other", "configuration {shards: -1}"),
              FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "shards"));
  EXPECT_THAT(agent.Configure(proxy.credentials(), "other", "", "configuration {merger: 'x.so'}"),
              FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "x.so"));
  EXPECT_THAT(agent.Configure(Part("pipeline_id: 'a\\nb'")),
              FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "pipelineId"));
  EXPECT_THAT(agent.Configure(Part("host_credentials {}")),
              FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "hostCredentials"));

  EXPECT_EQ(agent.Write(Batch({Keyed("a")})).written(), 1);
  EXPECT_THAT(agent.Truncate("other"), FailsWith(v1::ERROR_CODE_NOT_CONFIGURED, "'other'"));
}

TEST_F(ConfigureTest, AServerThatIsDownFailsWithoutRetriesUnlessTheCheckIsSkipped) {
  const v1::HostCredentials down = AdminCredentials(FreePort());
  EXPECT_THAT(
      agent.Configure(down, "t", "custom_host_credentials {retry_timeout_milliseconds: 86400000}"),
      FailsWith(v1::ERROR_CODE_SERVER_UNREACHABLE));
  EXPECT_OK(agent.Configure(down, "t", "skip_connection_check: true"));
}

TEST_F(ConfigureTest, RepeatingItKeepsTheClient) {
  // A new client tries its password with one request before it sends any other.
  const auto logins_after = [&](std::string_view more) {
    proxy.ClearRequests();
    EXPECT_OK(agent.Configure(proxy.credentials(), db.name(), more));
    EXPECT_OK(Outcome(agent.Write(Batch({Keyed("a")}))));
    return proxy.Count("_session");
  };
  EXPECT_EQ(logins_after("skip_connection_check: true configuration {shards: 3}"), 0);
  EXPECT_EQ(logins_after("skip_connection_check: true configuration {write_concurrency: 3}"), 1);
}

TEST_F(ConfigureTest, WritesKeepTheirOrderAcrossAChangeOfConnection) {
  const Gate gate;
  proxy.Inject("_bulk_docs", Fault::Hold(gate));
  WriteStream stream(agent.stub());
  stream.Send(Batch({Keyed("a", 1)}));
  ASSERT_TRUE(gate.WaitForArrivals());
  v1::HostCredentials direct = CouchDb::Shared().credentials();
  EXPECT_THAT(agent.Configure(direct, db.name()),
              FailsWith(v1::ERROR_CODE_AGENT_BUSY, "earlier server"));
  direct.set_additional_hosts("127.0.0.1:" + std::to_string(proxy.port()));
  ASSERT_OK(agent.Configure(direct, db.name()));
  stream.Send(Batch({Keyed("a", 2)}));
  gate.Open();
  EXPECT_THAT(stream.Finish(), SizeIs(2));
  EXPECT_OK(stream.status());
  EXPECT_EQ(db.Body("a")["pad"], "xx");
}

TEST_F(ConfigureTest, AnOvertakenCallKeepsThePartThatOvertookIt) {
  const Gate gate;
  proxy.Inject("_session", Fault::Hold(gate));
  std::jthread slow([&] { EXPECT_OK(agent.Configure(Part("entities {name: 't' keys: 'id'}"))); });
  EXPECT_TRUE(gate.WaitForArrivals());
  EXPECT_OK(agent.Configure(
      Part("configuration {database_name_prefix: 'a_'} skip_connection_check: true")));
  gate.Open();
  slow.join();
  ASSERT_OK_AND_ASSIGN(const auto reply, agent.Configure({}));
  EXPECT_THAT(reply.entities(), ElementsAre(EqualsProto("name: 't' database: 'a_t'")));
}

class PipelineLimitTest : public ConfiguredAgentTest {
 protected:
  PipelineLimitTest() : ConfiguredAgentTest({.flags = {"--max-pipelines", "2"}}) {}

  absl::Status Add(const std::string& id) {
    return agent.Configure(proxy.credentials(), db.name(), "pipeline_id: '" + id + "'").status();
  }
  v1::WriteBatchRequest BatchFor(const std::string& id) {
    return Batch({Keyed(id)}, "pipeline_id: '" + id + "'");
  }
};

TEST_F(PipelineLimitTest, ThePipelineThatWasUsedLongestAgoIsEvicted) {
  ASSERT_OK(Add("b"));
  ASSERT_OK(agent.Call(&Stub::TestConnection, {}));
  ASSERT_OK(Add("c"));
  EXPECT_THAT(Outcome(agent.Write(BatchFor("b"))), FailsWith(v1::ERROR_CODE_NOT_CONFIGURED));
  EXPECT_OK(Outcome(agent.Write(BatchFor("default"))));
}

TEST_F(PipelineLimitTest, APipelineWithAnOpenStreamStaysEvenAfterItWasReconfigured) {
  ASSERT_OK(Add("b"));
  WriteStream first(agent.stub());
  WriteStream second(agent.stub());
  first.Send(BatchFor("default"));
  second.Send(BatchFor("b"));
  ASSERT_TRUE(first.Read() && second.Read());
  ASSERT_OK(Add("b"));
  EXPECT_THAT(Add("c"), FailsWith(v1::ERROR_CODE_AGENT_BUSY, "maxPipelines"));
  second.Finish();
  EXPECT_TRUE(WaitUntil([&] { return Add("c").ok(); }));
}

}  // namespace
}  // namespace couchdb_agent::test
