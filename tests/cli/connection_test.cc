#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "client/cli/connection_flags.h"
#include "client/cli/progress.h"
#include "tests/cli/fixture.h"
#include "tests/support/agent/agent.h"
#include "tests/support/matchers.h"
#include "tests/support/nginx.h"
#include "tests/support/ports.h"

namespace couchdb_agent::test {
namespace {

using couchsync::cli::ConnectionFlags;
using couchsync::cli::MakeConfiguration;
using ConnectionTest = CommandTest;
using UsageTest = CommandTest;

v1::HostCredentials HostOf(const ConnectionFlags& flags) {
  return MakeConfiguration(flags, "db", {}).value().host_credentials();
}

TEST(ConnectionFlagsTest, AUrlGivesItsSchemePortAndLogin) {
  EXPECT_THAT(HostOf({.inherited_url = "https://a%40b:p%2Fw@db.test", .user = "other"}),
              EqualsProto(R"pb(host: "db.test"
                               port: 443
                               enable_tls: true
                               username: "a@b"
                               password: "p/w")pb"));
  EXPECT_THAT(HostOf({.couchdb_url = "db.test"}), EqualsProto(R"pb(host: "db.test"
                                                                   disable_auth: true)pb"));
  EXPECT_THAT(HostOf({.couchdb_url = "http://me@[::1]:99/", .password = "pw"}),
              EqualsProto(R"pb(host: "[::1]" port: 99 username: "me" password: "pw")pb"));
}

void ExpectRefusedUnquoted(const ConnectionFlags& flags) {
  const absl::Status status = MakeConfiguration(flags, "db", {}).status();
  EXPECT_FALSE(status.ok()) << flags.couchdb_url << flags.inherited_url;
  EXPECT_THAT(Message(status), Not(HasSubstr("secret")));
}

TEST(ConnectionFlagsTest, AUrlThatCouldMisplaceItsPasswordIsRefusedWithoutQuotingIt) {
  for (const char* url : {"http://me:12/secret@db.test", "http://me:secret/x@db.test",
                          "http://me:1#secret@db.test", "ftp://me:secret@db.test"}) {
    ExpectRefusedUnquoted({.couchdb_url = url});
    ExpectRefusedUnquoted({.inherited_url = url});
  }
}

TEST(ConnectionFlagsTest, TheFlagTakesNoPassword) {
  ExpectRefusedUnquoted({.couchdb_url = "http://me:secret@db.test"});
}

TEST(ConnectionFlagsTest, ThePipelineIdFollowsTheConfigurationButNotThePassword) {
  const auto id = [](const ConnectionFlags& flags) {
    return MakeConfiguration(flags, "My Orders", {}).value().pipeline_id();
  };
  const std::string usual = id({.user = "me", .password = "one"});
  EXPECT_THAT(usual, testing::MatchesRegex("couchsync-my_orders-[0-9a-f]{12}"));
  EXPECT_EQ(id({.user = "me", .password = "two"}), usual);
  EXPECT_NE(id({.user = "me", .password = "one", .settings = {"shards=2"}}), usual);
}

TEST_F(ConnectionTest, HttpsWithAPathPrefixAndALoginInTheUrl) {
  CertificateAuthority authority;
  const Nginx nginx(
      {.server_port = CouchDb::Shared().port(), .path_prefix = "/couch", .tls = authority.Issue()});
  environment_ = {{"COUCHDB_URL", fmt::format("https://{}:{}@127.0.0.1:{}/couch/", kAdminUser,
                                              kAdminPassword, nginx.port())}};
  const ProcessResult untrusted = Load(Rows(1));
  EXPECT_THAT(untrusted, Exits(1, "certificate"));
  EXPECT_THAT(untrusted.err, Not(HasSubstr(kAdminPassword)));
  EXPECT_THAT(Load(Rows(1), {"--couchdb-ca", authority.certificate()}), Exits(0));
  EXPECT_THAT(db_.Ids(), ElementsAre("0"));
}

TEST_F(ConnectionTest, WithoutAUrlTheAgentsPinnedConnectionAndTheTokenAreUsed) {
  const std::string token = "a-token-that-is-long-enough-to-be-secret";
  const Json host = {{"host", "127.0.0.1"},
                     {"port", proxy_.port()},
                     {"username", kAdminUser},
                     {"password", kAdminPassword}};
  const Agent agent({.flags = {"--token-file", folder_.Write("token", token)},
                     .config = Json{{"couchdb", {{"hostCredentials", host}}}}.dump()});
  environment_ = {{"COUCHDB_URL", ""}};
  EXPECT_THAT(Load(Rows(1), {"--agent", agent.address()}), Exits(1, "Access Denied"));
  environment_["COUCHDB_AGENT_TOKEN"] = token;
  EXPECT_THAT(Load(Rows(1), {"--agent", agent.address()}), Exits(0));
  EXPECT_THAT(db_.Ids(), ElementsAre("0"));
}

TEST_F(ConnectionTest, CheckAndDatabasesSayWhatAUserMayDo) {
  db_.Create();
  db_.SetMembers({"member"});
  EXPECT_THAT(Couch({"check"}).out, HasSubstr("may create, delete and write every database"));
  EXPECT_THAT(Couch({"databases"}).out, HasSubstr(db_.name() + "\n"));

  CouchDb::Shared().AddUser("member", "inside");
  environment_["COUCHDB_USER"] = "member";
  environment_["COUCHDB_PASSWORD"] = "inside";
  const ProcessResult own = Couch({"check", "--db", db_.name()});
  EXPECT_THAT(own, Exits(0));
  EXPECT_THAT(own.out, HasSubstr("may read and write it"));
  EXPECT_THAT(Couch({"check", "--db", "absent"}), Exits(1));
  EXPECT_THAT(Couch({"databases"}), Exits(1, "Permission Denied"));
  EXPECT_EQ(Couch({"databases", "--set", "databases=a,b"}).out, "a\nb\n");
}

TEST_F(UsageTest, WrongUsageExitsWithTwoAndNamesTheMistake) {
  EXPECT_THAT(Couch({}), Exits(2, "Examples"));
  EXPECT_THAT(Couch({"lode", "--db", "x"}), Exits(2, "lode is not a command"));
  EXPECT_THAT(Couch({"load", "-", "--key", "id"}, Rows(1)), Exits(2, "--db"));
  EXPECT_THAT(Load(Rows(1), {"--truncate", "--prune"}), Exits(2, "--prune"));
  EXPECT_THAT(Load(Rows(1), {"--op", "delete", "--prune"}), Exits(2, "every document"));
  EXPECT_THAT(Load(Rows(1), {"--op", "replace"}), Exits(2, "upsert"));
  EXPECT_THAT(Load(Rows(1), {"--set", "writeConcurency=2"}), Exits(2, "writeConcurrency"));
  EXPECT_THAT(Load(Rows(1), {"--set", "writeConcurrency=0"}), Exits(2, "writeConcurrency"));
  EXPECT_THAT(Couch({"load", "-", "--db", "http://me:secret@db.test/a"}),
              testing::AllOf(Exits(2, "COUCHDB_URL"), Not(Exits(2, "secret"))));
  EXPECT_THAT(Couch({"load", "-", "--db", "顧客2024"}), Exits(2, "a to z"));
  EXPECT_THAT(Couch({"check", "http://me:secret@db.test"}), Exits(2, "me:***@db.test"));
  EXPECT_FALSE(db_.Exists());
}

TEST_F(UsageTest, HelpAndVersionNeedNoServer) {
  EXPECT_THAT(Couch({"--version"}).out, testing::MatchesRegex("couchsync [0-9.]+\n"));
  EXPECT_THAT(Couch({"load", "--help"}).out, HasSubstr("Examples:\n  couchsync load"));
  EXPECT_THAT(Couch({"--help-settings"}).out, HasSubstr("writeBatchSize"));
  EXPECT_EQ(proxy_.Count(), 0);
}

TEST(ProgressTest, TheRateAndTheTimeLeftIgnoreResumedRows) {
  using couchsync::cli::DescribeProgress;
  const std::chrono::seconds elapsed(10);
  EXPECT_EQ(DescribeProgress("Loading", 50'000, 40'000, 200'000, elapsed),
            "Loading [#####               ]  25%  50,000 rows  1,000/s  2:30 left");
  EXPECT_EQ(DescribeProgress("Loading", 50, 0, 0, elapsed), "Loading  50 rows  5/s");
}

using TerminalTest = CommandTest;

TEST_F(TerminalTest, TheProgressBarIsDrawnAndThenErased) {
  const Gate gate;
  proxy_.Inject("_bulk_docs", Fault::Hold(gate), FaultProxy::kAlways);
  environment_["TERM"] = "xterm";
  const Arguments load = Couchsync(With("load", folder_.Write("input", Rows(10)), {}));
  Process terminal({"script", "-qec", "'" + absl::StrJoin(load, "' '") + "'", "/dev/null"},
                   Options());
  const bool drawn =
      WaitUntil([&] { return terminal.Out().find("\rLoading [") != std::string::npos; });
  gate.Open();
  const ProcessResult result = terminal.Wait();
  ASSERT_TRUE(drawn) << result;
  EXPECT_THAT(result, Exits(0));
  EXPECT_THAT(result.out.substr(result.out.rfind("\rLoading [")), HasSubstr("\r\033[K"));
  EXPECT_EQ(db_.Ids().size(), 10);
}

TEST_F(ConnectionTest, TheAgentIsVerifiedAndShownAClientCertificate) {
  CertificateAuthority authority;
  const Identity server = authority.Issue();
  const Identity client = authority.Issue("DNS:client.test");
  const Agent agent({.flags = {"--tls-certificate-file", server.certificate, "--tls-key-file",
                               server.key, "--tls-client-ca-file", authority.certificate()}});
  const auto load = [&](Arguments more) {
    more.insert(more.end(), {"--agent", agent.address()});
    return Load(Rows(1), more);
  };
  EXPECT_THAT(load({}), Exits(1, agent.address()));
  EXPECT_THAT(load({"--agent-ca", authority.certificate()}), Exits(1, agent.address()));
  const Arguments by_system = {"--agent-tls", "--agent-cert", client.certificate, "--agent-key",
                               client.key};
  EXPECT_THAT(load(by_system), Exits(1, agent.address()));
  EXPECT_FALSE(db_.Exists());

  EXPECT_THAT(load({"--agent-ca", authority.certificate(), "--agent-cert", client.certificate,
                    "--agent-key", client.key}),
              Exits(0));
  EXPECT_THAT(db_.Ids(), ElementsAre("0"));
  // This stands in for the system's store.
  environment_["GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"] = authority.certificate();
  EXPECT_THAT(load(by_system), Exits(0));
}

class ConnectorFileTest : public CommandTest {
 protected:
  // Runs a sink until the proxy has turned down its first request, and returns the login in that.
  // Empty if none came. The broker is never reached.
  std::string LoginSent(const std::string& file, Arguments more) {
    proxy_.Inject("", Fault::Answer(401), FaultProxy::kAlways);
    const size_t earlier = proxy_.Requests().size();
    const std::string config = fmt::format(
        "name=n\nbootstrap.servers={}\nsink-topics-to-databases-mapping=t/d\n"
        "topics-to-id-fields-mapping=t/id\n{}",
        Loopback(FreePort()), file);
    more.insert(more.begin(), {"kafka-sink", "--config", folder_.Write("config", config)});
    EXPECT_THAT(Couch(more), Exits(1));
    const auto requests = proxy_.Requests();
    if (requests.size() == earlier) return "";
    std::string login;
    absl::Base64Unescape(requests.back().headers.at("authorization").substr(6), &login);
    return login;
  }

  CertificateAuthority authority_;
};

TEST_F(ConnectorFileTest, TheCommandLineWinsOverTheFileAndTheFileOverTheEnvironment) {
  const std::string address = Loopback(proxy_.port());
  const std::string elsewhere = fmt::format("port={}\n", FreePort());
  const std::string login = "username=file\npassword=f\n";
  environment_ = {{"COUCHDB_URL", "http://env:e@" + address}};
  EXPECT_EQ(LoginSent("", {}), "env:e");
  EXPECT_EQ(LoginSent(login, {}), "file:f");
  EXPECT_EQ(LoginSent(elsewhere, {}), "");
  EXPECT_EQ(LoginSent(login + elsewhere, {"--couchdb", "http://" + address}), "file:f");
  EXPECT_EQ(
      LoginSent(login + elsewhere + "host=127.0.0.1", {"--couchdb", "http://flag@" + address}),
      "flag:f");

  const Nginx nginx({.server_port = proxy_.port(), .tls = authority_.Issue()});
  EXPECT_EQ(LoginSent(login + "ssl=false", {"--couchdb", "https://" + Loopback(nginx.port()),
                                            "--couchdb-ca", authority_.certificate()}),
            "file:f");
}

}  // namespace
}  // namespace couchdb_agent::test
