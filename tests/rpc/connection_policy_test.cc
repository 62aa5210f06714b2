#include "service/rpc/connection_policy.h"

#include <filesystem>

#include "absl/strings/escaping.h"
#include "tests/rpc/helpers.h"
#include "tests/support/nginx.h"

namespace couchdb_agent::test {
namespace {

class PinnedTest : public testing::Test {
 protected:
  AgentOptions Pinning(const Json& allowed_hosts = Json::array()) {
    const Json host = {{"host", "127.0.0.1"}, {"port", pinned.port()}, {"username", kAdminUser}};
    const Json config = {{"couchdb", {{"hostCredentials", host}, {"passwordFile", password_file}}},
                         {"allowedHosts", allowed_hosts},
                         {"logLevel", "debug"}};
    return {.config = config.dump()};
  }

  static v1::HostCredentials WithoutPassword(v1::HostCredentials credentials) {
    credentials.clear_password();
    return credentials;
  }

  Database db = CouchDb::Shared().Create();
  FaultProxy pinned{CouchDb::Shared().port()};
  FaultProxy other{CouchDb::Shared().port()};
  TempDir folder;
  std::string password_file = folder.Write("password", std::string(kAdminPassword) + "\n");
};

TEST_F(PinnedTest, ACallerNeedsNoCredentialsAndMayChangeOnlyTheTimeouts) {
  const Agent agent(Pinning());
  ASSERT_OK(agent.Configure({}, db.name(),
                            "custom_host_credentials {connect_timeout_milliseconds: 9000}"));
  EXPECT_EQ(agent.Write(BatchOf(db.name(), {Keyed("a")})).written(), 1);
  EXPECT_THAT(agent.Configure({}, db.name(), "custom_host_credentials {path_prefix: '/mine'}"),
              FailsWith(v1::ERROR_CODE_ACCESS_DENIED, "pathPrefix"));
  EXPECT_THAT(agent.Configure(other.credentials(), db.name()),
              FailsWith(v1::ERROR_CODE_ACCESS_DENIED, "allowedHosts"));
  v1::HostCredentials cluster = pinned.credentials();
  cluster.set_additional_hosts(Loopback(other.port()));
  EXPECT_THAT(agent.Configure(cluster, db.name()), FailsWith(v1::ERROR_CODE_ACCESS_DENIED));
  EXPECT_EQ(pinned.Count("/mine") + other.Count(), 0);
}

TEST_F(PinnedTest, ThePinnedPasswordNeverJoinsAConnectionThatACallerNamed) {
  const Agent agent(Pinning({Loopback(other.port())}));
  ASSERT_OK(agent.Configure({}, db.name()));
  const std::string secret = pinned.Requests().at(0).headers.at("authorization");
  pinned.ClearRequests();
  for (FaultProxy* server : {&pinned, &other}) {
    EXPECT_FALSE(agent.Configure(WithoutPassword(server->credentials()), db.name()).ok());
    v1::HostCredentials guess = server->credentials();
    guess.set_password("guess");
    EXPECT_THAT(agent.Configure(guess, db.name()), FailsWith(v1::ERROR_CODE_AUTHENTICATION_FAILED));
    ASSERT_THAT(server->Requests(), Not(IsEmpty()));
    for (ProxiedRequest request : server->Requests()) {
      EXPECT_NE(request.headers["authorization"], secret);
    }
  }
}

TEST_F(PinnedTest, ARedirectIsNotFollowed) {
  const Agent agent(Pinning());
  pinned.Inject("", Fault::Answer(307, "", {{"location", other.url() + "/_session"}}),
                FaultProxy::kAlways);
  EXPECT_FALSE(agent.Configure({}, db.name()).ok());
  EXPECT_EQ(other.Count(), 0);
}

TEST_F(PinnedTest, ARotatedPasswordReachesARunningPipelineAndIsShownNowhere) {
  folder.Write("password", "an-old-password");
  const Agent agent(Pinning());
  ASSERT_OK_AND_ASSIGN(const auto reply,
                       agent.Configure({}, db.name(), "skip_connection_check: true"));
  const auto refused = agent.Write(BatchOf(db.name(), {Keyed("a")}));
  EXPECT_THAT(Outcome(refused), FailsWith(v1::ERROR_CODE_AUTHENTICATION_FAILED));
  folder.Write("password", kAdminPassword);
  EXPECT_TRUE(WaitUntil([&] { return agent.Write(BatchOf(db.name(), {Keyed("a")})).written(); }));

  const std::string shown =
      agent.Log() + agent.Metrics() + reply.DebugString() + refused.DebugString();
  for (const std::string password : {"an-old-password", kAdminPassword}) {
    EXPECT_THAT(shown, Not(HasSubstr(password)));
    EXPECT_THAT(shown, Not(HasSubstr(absl::Base64Escape(kAdminUser + (":" + password)))));
  }
}

// Asks the policy alone, so that no request goes to these names.
TEST(AllowedHostsTest, ARuleIsAHostAHostAndPortOrADomain) {
  ASSERT_OK_AND_ASSIGN(const auto policy, rpc::ConnectionPolicy::Create(FromText<rpc::AgentConfig>(
                                              "allowed_hosts: ['One.test', 'two.test:6984', "
                                              "'*.many.test', '[0:0::1]:5984', 'low.test:1']")));
  const auto choose = [&](const std::string& host) {
    return policy.Choose(FromText<v1::ConfigureRequest>("host_credentials {" + host + "}"));
  };
  for (const char* host : {"host: 'one.TEST' port: 80", "host: 'two.test' port: 6984",
                           "host: 'a.b.many.test'", "host: '::1'", "host: 'low.test' port: 1"}) {
    EXPECT_OK(choose(host));
  }
  for (const char* host : {"host: 'two.test'", "host: 'low.test'", "host: 'xone.test'",
                           "host: 'one.test.test'", "host: 'many.test'", "host: 'xmany.test'",
                           "host: 'one.test' additional_hosts: 'three.test'"}) {
    EXPECT_THAT(choose(host), FailsWith(v1::ERROR_CODE_ACCESS_DENIED)) << host;
  }
}

TEST(CertificatePathTest, ItIsReadOnlyInsideTheConfiguredFolder) {
  namespace fs = std::filesystem;
  CertificateAuthority authority;
  const Nginx nginx({.server_port = CouchDb::Shared().port(), .tls = authority.Issue()});
  const TempDir root;
  const std::string folder = root.File("certificates");
  fs::create_directory(folder);
  fs::create_directory(folder + "-beside");
  fs::copy(authority.certificate(), folder + "/ca.pem");
  fs::copy(authority.certificate(), folder + "-beside/ca.pem");
  fs::create_symlink("ca.pem", folder + "/inside");
  fs::create_symlink(authority.certificate(), folder + "/outside");
  fs::create_directory_symlink(folder + "-beside", folder + "/door");

  const auto configure = [&](const Agent& agent, const std::string& path) {
    v1::HostCredentials server = AdminCredentials(nginx.port());
    server.set_enable_tls(true);
    server.set_certificate_path(path);
    return agent.Configure(server, "t");
  };
  const Agent agent({.flags = {"--certificate-folder", folder + "/"}});
  EXPECT_OK(configure(agent, folder + "/ca.pem"));
  EXPECT_OK(configure(agent, "inside"));
  EXPECT_THAT(configure(agent, "missing.pem"),
              FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "certificatePath"));
  for (const std::string& path : std::vector<std::string>{
           authority.certificate(), folder + "-beside/ca.pem", "../certificates-beside/ca.pem",
           "outside", "door/ca.pem", "missing/../outside", "missing/../door/ca.pem",
           std::string("outside\0x", 9), root.File("missing")}) {
    EXPECT_THAT(configure(agent, path), FailsWith(v1::ERROR_CODE_ACCESS_DENIED)) << path;
  }
  EXPECT_THAT(configure(Agent(), folder + "/ca.pem"),
              FailsWith(v1::ERROR_CODE_ACCESS_DENIED, "certificateFolder"));
}

}  // namespace
}  // namespace couchdb_agent::test
