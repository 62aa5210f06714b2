#include <google/protobuf/util/json_util.h>

#include "tests/spec/fixture.h"
#include "tests/support/nginx.h"
#include "tests/support/ports.h"

namespace couchdb_agent::test {
namespace {

using Connection = Spec;

v1::ConfigureRequest FromJson(const std::string& json) {
  v1::ConfigureRequest request;
  EXPECT_EQ(google::protobuf::util::JsonStringToMessage(json, &request).ToString(), "OK");
  return request;
}

TEST_F(Connection, TakesTheCredentialsAndTheSettingsAsSeparateJsonPayloads) {
  const Json credentials = {
      {"agentType", "TARGET"},
      {"agentTag", "couchdb"},
      {"hostCredentials",
       {{"connectionName", "warehouse"},
        {"host", "127.0.0.1"},
        {"port", couch_.port()},
        {"username", kAdminUser},
        {"password", kAdminPassword},
        {"disableAuth", false},
        {"enableTls", false},
        {"additionalHosts", Loopback(FreePort()) + "," + Loopback(FreePort())}}},
      {"customHostCredentials",
       {{"pathPrefix", ""},
        {"connectTimeoutMilliseconds", 10000},
        {"requestTimeoutMilliseconds", 300000}}}};
  ASSERT_OK(agent_.Configure(FromJson(credentials.dump())));
  ASSERT_OK(agent_.Configure(FromJson(R"({"configuration": {
      "databaseNamePrefix": "json_", "createDatabaseIfMissing": true, "shards": 3, "replicas": 0,
      "writeBatchSize": 500, "writeMaxBytes": 1048576, "writeConcurrency": 4,
      "compressRequests": true, "conflictRetries": 2, "truncateStrategy": "DELETE_DOCUMENTS"}})")));
  ASSERT_OK(agent_.Configure(FromJson(
      R"({"entities": [{"name": "T", "keys": ["id"], "configuration": {"databaseName": "x"}}]})")));

  EXPECT_EQ(agent_.Write(BatchOf("T", Numbered(Insert, 1, 1))).written(), 1);
  EXPECT_EQ(couch_.Open("json_x").Info()["cluster"]["q"], 3);
}

TEST_F(Connection, RefusesAHostWithAScheme) {
  server_.set_host("http://127.0.0.1");
  EXPECT_THAT(TryConfigure(), FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "host"));
}

TEST_F(Connection, SendsNoAuthorizationWhenItIsDisabled) {
  db_.Create();
  db_.Call("PUT", "/_security", Json::object());
  server_.set_disable_auth(true);
  Prepare();
  EXPECT_EQ(Apply(Numbered(Upsert, 1, 2)), "written 2");
  for (const ProxiedRequest& request : proxy_.Requests()) {
    EXPECT_FALSE(request.headers.contains("authorization")) << request.target;
  }
}

TEST_F(Connection, TriesAdditionalNodesInOrderAndStaysWithOneThatAnswers) {
  FaultProxy second(couch_.port());
  FaultProxy third(couch_.port());
  server_.set_additional_hosts(Loopback(second.port()) + ", " + Loopback(third.port()));
  proxy_.SetScript([](const ProxiedRequest&) { return Fault::Close(); });
  Prepare();
  const int attempts = proxy_.Count();
  EXPECT_GT(attempts, 0);
  for (int id = 0; id < 5; ++id) EXPECT_EQ(Apply(Numbered(Insert, id, 1)), "written 1");
  EXPECT_EQ(proxy_.Count(), attempts);
  EXPECT_EQ(third.Count(), 0);

  second.Refuse();
  EXPECT_EQ(Apply(Numbered(Insert, 5, 1)), "written 1");
  EXPECT_EQ(third.Count("_bulk_docs"), 1);
}

TEST_F(Connection, GivesAnAdditionalNodeWithoutAPortThatOfTheFirst) {
  // The proxy listens on 127.0.0.1 alone.
  server_.set_host("127.0.0.9");
  server_.set_additional_hosts("127.0.0.1");
  Prepare();
  EXPECT_EQ(Apply(Numbered(Insert, 1, 1)), "written 1");
}

TEST_F(Connection, MovesOnFromANodeThatDoesNotAcceptInTime) {
  // A socket that is never read: its TLS handshake, which is part of connecting, never ends.
  const int silent_port = FreePort();
  const Descriptor silent = Listen(silent_port);
  CertificateAuthority authority;
  const Nginx nginx({.server_port = couch_.port(), .tls = authority.Issue()});
  server_.set_port(silent_port);
  server_.set_additional_hosts(Loopback(nginx.port()));
  server_.set_enable_tls(true);
  server_.set_certificate(ReadFile(authority.certificate()));
  Prepare("custom_host_credentials { connect_timeout_milliseconds: 1000 }");
  EXPECT_EQ(Apply(Numbered(Insert, 1, 1)), "written 1");
}

TEST_F(Connection, SendsARequestAgainAfterItsTimeout) {
  Prepare("custom_host_credentials { request_timeout_milliseconds: 1000 }");
  const Gate never;
  proxy_.Inject("_bulk_docs", Fault::HoldReply(never));
  EXPECT_FALSE(Write(Numbered(Insert, 1, 1)).has_error());
  EXPECT_GE(proxy_.Count("_bulk_docs"), 2);
  EXPECT_THAT(db_.Ids(), ElementsAre("1"));
}

TEST_F(Connection, ReachesAServerUnderAPathPrefix) {
  const Nginx nginx({.server_port = couch_.port(), .path_prefix = "/couchdb"});
  server_.set_port(nginx.port());
  EXPECT_THAT(TryConfigure(), FailsWith(v1::ERROR_CODE_DATABASE_NOT_FOUND, "pathPrefix"));
  ASSERT_OK(TryConfigure("custom_host_credentials { path_prefix: '/couchdb' }"));
  EXPECT_EQ(Apply(Numbered(Upsert, 1, 2)), "written 2");
  EXPECT_THAT(db_.Ids(), ElementsAre("1", "2"));
}

TEST_F(Connection, ListsTheServersDatabasesOrTheConfiguredOnes) {
  server_.set_databases("orders, customers");
  Prepare();
  ASSERT_OK_AND_ASSIGN(const auto all, agent_.Call(&Stub::ListDatabases, {}));
  EXPECT_THAT(all.databases(), AllOf(Contains(db_.name()), Not(Contains("_users"))));

  BecomeUser();
  Prepare();
  EXPECT_THAT(agent_.Call(&Stub::ListDatabases, {}),
              IsOkAndHolds(EqualsProto("databases: ['orders', 'customers'] from_settings: true")));
}

TEST_F(Connection, IsTestedWithWhatTheUserMayDo) {
  db_.Create();
  db_.SetMembers({BecomeUser()});
  Prepare();
  ASSERT_OK_AND_ASSIGN(const auto facts, agent_.Call(&Stub::TestConnection, {}));
  EXPECT_EQ(facts.user(), server_.username());
  EXPECT_FALSE(facts.server_admin());
  ASSERT_EQ(facts.databases_size(), 1);
  EXPECT_TRUE(facts.databases(0).member());
}

// CouchDB behind TLS, with a certificate from an authority that only the test knows.
class Tls : public Spec {
 protected:
  explicit Tls(AgentOptions options = {.flags = {"--certificate-folder", Stores().path()}})
      : Spec(std::move(options)) {
    server_.set_port(nginx_.port());
    server_.set_enable_tls(true);
  }

  static CertificateAuthority& Authority() {
    static CertificateAuthority authority;
    return authority;
  }

  static const TempDir& Stores() {
    static const TempDir folder;
    return folder;
  }

  void ExpectTrusted() {
    Prepare();
    EXPECT_EQ(Apply(Numbered(Insert, 1, 1)), "written 1");
  }

  Nginx nginx_{{.server_port = couch_.port(), .tls = Authority().Issue()}};
};

TEST_F(Tls, RefusesAnAuthorityThatTheSystemDoesNotKnow) {
  EXPECT_THAT(TryConfigure(), FailsWith(v1::ERROR_CODE_SERVER_UNREACHABLE, "certificatePath"));
}

class SystemTrust : public Tls {
 protected:
  SystemTrust() : Tls({.environment = {{"SSL_CERT_FILE", Authority().certificate()}}}) {}
};

TEST_F(SystemTrust, AppliesWhenNoCertificateIsGiven) { ExpectTrusted(); }

TEST_F(Tls, RefusesACertificateForAnotherName) {
  const Nginx other({.server_port = couch_.port(), .tls = Authority().Issue("DNS:other.test")});
  server_.set_port(other.port());
  server_.set_certificate(ReadFile(Authority().certificate()));
  EXPECT_THAT(TryConfigure(), FailsWith(v1::ERROR_CODE_SERVER_UNREACHABLE, "certificate"));
}

TEST_F(Tls, TrustsAPemFileByPath) {
  server_.set_certificate_path(Stores().Write("ca.pem", ReadFile(Authority().certificate())));
  ExpectTrusted();
}

TEST_F(Tls, TrustsAnUploadedPkcs12StoreGivenItsPassword) {
  server_.set_certificate(ReadFile(Authority().Pkcs12("store secret")));
  server_.set_certificate_password("wrong");
  EXPECT_THAT(TryConfigure(),
              FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "certificatePassword"));
  server_.set_certificate_password("store secret");
  ExpectTrusted();
}

}  // namespace
}  // namespace couchdb_agent::test
