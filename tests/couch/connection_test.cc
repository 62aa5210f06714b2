#include <netinet/in.h>
#include <sys/socket.h>

#include <atomic>
#include <set>

#include "service/couch/server.h"
#include "tests/couch/fixture.h"
#include "tests/support/nginx.h"
#include "tests/support/ports.h"

namespace couchdb_agent::couch {
namespace {

using Connection = ClientTest;

// A loopback port whose queue is full, so that a connection is neither accepted nor refused.
class SilentPort {
 public:
  SilentPort() {
    listen(listener_.get(), 0);
    const sockaddr_in address{AF_INET, htons(port_), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(filler_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
  }
  int port() const { return port_; }

 private:
  const int port_ = test::FreePort();
  const test::Descriptor listener_ = test::Listen(port_);
  const test::Descriptor filler_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

TEST_F(Connection, WritesAreGzippedOnOneKeptConnectionWithoutAskingFirst) {
  const Database db = couch_.Create();
  const auto client = Proxied();
  const std::string text(2 << 20, 'x');
  for (const char* id : {"a", "b"}) ASSERT_OK(client->Call(WriteOf(db, id, text)).status);
  EXPECT_TRUE(db.Body("b").at("text") == text);
  ASSERT_EQ(proxy_.Count("_bulk_docs"), 2);
  for (const test::ProxiedRequest& request : proxy_.Requests("_bulk_docs")) {
    EXPECT_EQ(request.connection, 1);
    EXPECT_LT(request.wire_bytes, text.size() / 10);
  }

  ASSERT_OK(
      Proxied("configuration { compress_requests: false }")->Call(WriteOf(db, "c", text)).status);
  const test::ProxiedRequest plain = proxy_.Requests().back();
  EXPECT_EQ(plain.wire_bytes, plain.body.size());
  EXPECT_FALSE(plain.headers.contains("expect"));
}

TEST_F(Connection, DisabledAuthenticationSendsNoPassword) {
  const Database db = couch_.Create();
  const auto client = Proxied("host_credentials { disable_auth: true }");
  EXPECT_THAT(client->Call(WriteOf(db, "a")).status,
              FailsWith(v1::ERROR_CODE_AUTHENTICATION_FAILED, "anonymous"));
  db.Call("PUT", "/_security", Json::object());
  EXPECT_OK(client->Call(WriteOf(db, "a")).status);
  for (const auto& request : proxy_.Requests()) {
    EXPECT_FALSE(request.headers.contains("authorization"));
  }
}

TEST_F(Connection, APasswordMayHoldAnyCharacter) {
  v1::HostCredentials user = couch_.credentials();
  user.set_username("odd@example.com");
  user.set_password("p:a/s@s%41 wö#rd?");
  couch_.AddUser(user.username(), user.password());
  ASSERT_OK_AND_ASSIGN(const auto facts, TestConnection(*ClientFor(user), {}));
  EXPECT_EQ(facts.user(), user.username());
}

TEST_F(Connection, AWrongPasswordIsShownOnceHoweverManyRequestsWait) {
  const Database db = couch_.Create();
  const test::Gate gate;
  proxy_.Inject("", Fault::Hold(gate));
  const auto client = Proxied("host_credentials { password: 'mistyped-secret' }");
  std::vector<std::future<Outcome>> outcomes(8);
  for (auto& outcome : outcomes) outcome = SendAsync(*client, WriteOf(db, "a"));
  gate.Open();
  for (auto& outcome : outcomes) {
    EXPECT_THAT(outcome.get().status, FailsWith(v1::ERROR_CODE_AUTHENTICATION_FAILED, "password"));
  }
  EXPECT_EQ(proxy_.Count(), 1);
}

TEST_F(Connection, RotatedSecretsAreUsedAndUnreadableOnesAreNot) {
  std::atomic<int> stage = 0;
  std::atomic<int> failed_reads = 0;
  ConnectionOptions options = OptionsFor(couch_.credentials());
  options.secrets = [&]() -> absl::StatusOr<Secrets> {
    if (stage < 2) return Secrets{test::kAdminUser, stage == 0 ? "old" : test::kAdminPassword};
    ++failed_reads;
    return absl::NotFoundError("gone");
  };
  const auto client = ClientFor(options);
  EXPECT_THAT(CheckLogin(*client), FailsWith(v1::ERROR_CODE_AUTHENTICATION_FAILED));
  stage = 1;
  EXPECT_TRUE(test::WaitUntil([&] { return CheckLogin(*client).ok(); }));
  stage = 2;
  EXPECT_TRUE(test::WaitUntil([&] { return CheckLogin(*client).ok() && failed_reads > 0; }));
}

TEST_F(Connection, ASilentNodeCostsOneConnectTimeout) {
  const SilentPort silent;
  const Database db = couch_.Create();
  metrics::Metrics metrics(1);
  v1::HostCredentials hosts = test::AdminCredentials(silent.port());
  hosts.set_additional_hosts(test::Loopback(test::FreePort()) + "," +
                             test::Loopback(couch_.port()));
  ConnectionOptions options =
      OptionsFor(hosts, "custom_host_credentials { connect_timeout_milliseconds: 500 }");
  options.metrics = metrics.Pipeline("p");
  const auto client = ClientFor(options);
  for (int i = 0; i < 5; ++i) {
    const Outcome outcome = client->Call(WriteOf(db, std::to_string(i)));
    EXPECT_OK(outcome.status);
    EXPECT_FALSE(outcome.uncertain);
  }
  EXPECT_THAT(metrics.Render(), testing::ContainsRegex("failovers_total[^\n]* 2\n"));
}

TEST_F(Connection, TheFirstNodeIsUsedAgainWhenTheSecondFails) {
  FaultProxy second(couch_.port());
  const auto client =
      Proxied("host_credentials { additional_hosts: '" + test::Loopback(second.port()) + "' }");
  proxy_.Refuse();
  EXPECT_OK(client->Call({.path = "/_up"}).status);
  proxy_.Accept();
  second.Refuse();
  EXPECT_OK(client->Call({.path = "/_up"}).status);
  EXPECT_EQ(second.Count("_up"), 1);
  EXPECT_EQ(proxy_.Count("_up"), 1);
}

TEST_F(Connection, AnIpv6AddressIsReached) {
  if (!test::Descriptor(socket(AF_INET6, SOCK_STREAM, 0))) GTEST_SKIP() << "No IPv6 here";
  EXPECT_OK(CheckLogin(*Proxied("host_credentials { host: '::ffff:127.0.0.1' }")));
}

TEST_F(Connection, APathPrefixReachesCouchDbBehindNginx) {
  const Database db = couch_.Create();
  const test::Nginx nginx({.server_port = couch_.port(), .path_prefix = "/a/couch"});
  const v1::HostCredentials host = test::AdminCredentials(nginx.port());
  const auto client = ClientFor(host, "custom_host_credentials { path_prefix: 'a/couch/' }");
  EXPECT_OK(TestConnection(*client, {db.name()}));
  EXPECT_OK(client->Call(WriteOf(db, "a")).status);
  EXPECT_THAT(db.Ids(), ElementsAre("a"));
  EXPECT_THAT(CheckLogin(*ClientFor(host)),
              FailsWith(v1::ERROR_CODE_DATABASE_NOT_FOUND, "pathPrefix"));
}

TEST_F(Connection, RedirectsAreNotFollowed) {
  FaultProxy elsewhere(couch_.port());
  proxy_.Inject("_up", Fault::Answer(307, "", {{"location", elsewhere.url() + "/_up"}}));
  EXPECT_THAT(Proxied()->Call({.path = "/_up"}).status,
              FailsWith(v1::ERROR_CODE_REQUEST_REJECTED, "Redirects"));
  EXPECT_EQ(elsewhere.Count(), 0);
}

TEST_F(Connection, AProxyInTheEnvironmentIsIgnored) {
  unsetenv("no_proxy");
  unsetenv("NO_PROXY");
  setenv("http_proxy", proxy_.url().c_str(), 1);
  EXPECT_OK(CheckLogin(*Direct()));
  unsetenv("http_proxy");
  EXPECT_EQ(proxy_.Count(), 0);
}

TEST_F(Connection, WriteConcurrencyBoundsThePoolButNotAFeedOrACheck) {
  const Database db = couch_.Create();
  const auto client = Proxied("configuration { write_concurrency: 2 }");
  const test::Gate gate;
  proxy_.Inject("_bulk_docs", Fault::Hold(gate), FaultProxy::kAlways);
  auto poll = SendAsync(
      *client, {.path = "/" + db.name() + "/_changes?feed=longpoll", .purpose = Purpose::kFeed});
  std::vector<std::future<Outcome>> writes(6);
  for (int i = 0; i < 6; ++i) writes[i] = SendAsync(*client, WriteOf(db, std::to_string(i)));
  ASSERT_TRUE(gate.WaitForArrivals(2));

  EXPECT_OK(CheckLogin(*client));
  EXPECT_OK(
      client->Call({.path = "/" + db.name() + "/_changes", .purpose = Purpose::kFeed}).status);
  EXPECT_EQ(gate.arrivals(), 2);
  gate.Open();
  for (auto& write : writes) EXPECT_OK(write.get().status);
  EXPECT_OK(poll.get().status);
}

TEST_F(Connection, AbandoningCutsReadsAndQueuedWritesButNotAWriteOnTheWire) {
  const Database db = couch_.Create();
  const auto client = Proxied("configuration { write_concurrency: 2 }");
  const test::Gate gate;
  proxy_.Inject(db.name(), Fault::Hold(gate), FaultProxy::kAlways);
  std::atomic<bool> abandoned = false;
  const auto send = [&](Request request) {
    request.abandoned = [&] { return abandoned.load(); };
    return SendAsync(*client, std::move(request));
  };
  auto sent = send(WriteOf(db, "sent"));
  auto also_sent = send(WriteOf(db, "sent too"));
  auto queued = send(WriteOf(db, "queued"));
  auto read = send({.path = "/" + db.name() + "/_changes", .purpose = Purpose::kFeed});
  EXPECT_TRUE(gate.WaitForArrivals(3));
  abandoned = true;
  EXPECT_THAT(read.get().status, FailsWith(v1::ERROR_CODE_CANCELLED));
  EXPECT_THAT(queued.get().status, FailsWith(v1::ERROR_CODE_CANCELLED));
  gate.Open();
  EXPECT_OK(sent.get().status);
  EXPECT_OK(also_sent.get().status);
  EXPECT_THAT(db.Ids(), ElementsAre("sent", "sent too"));
}

TEST_F(Connection, AbandoningEndsAStalledLogin) {
  const test::Gate gate;
  proxy_.Inject("_session", Fault::Hold(gate));
  const auto client = Proxied();
  EXPECT_THAT(client->Call({.path = "/", .abandoned = [&] { return gate.arrivals() > 0; }}).status,
              FailsWith(v1::ERROR_CODE_CANCELLED));
  EXPECT_OK(CheckLogin(*client));
}

TEST_F(Connection, ShutdownEndsEveryRequestAndTimer) {
  const Database db = couch_.Create();
  const auto client = Proxied("configuration { write_concurrency: 1 }");
  const test::Gate gate;
  proxy_.Inject("_up", Fault::Answer(503, "", {{"retry-after", "50"}}));
  proxy_.Inject("_bulk_docs", Fault::Hold(gate));
  auto backing_off = SendAsync(*client, {.path = "/_up"});
  auto on_the_wire = SendAsync(*client, WriteOf(db, "a"));
  auto queued = SendAsync(*client, WriteOf(db, "b"));
  std::atomic<bool> fired = false;
  client->After(absl::Hours(1), [&] { fired = true; });
  EXPECT_TRUE(gate.WaitForArrivals());

  transport_->Shutdown();
  cpu_.WaitUntilIdle();
  EXPECT_TRUE(fired);
  EXPECT_TRUE(on_the_wire.get().uncertain);
  EXPECT_THAT(backing_off.get().status, FailsWith(v1::ERROR_CODE_AGENT_UNAVAILABLE));
  EXPECT_THAT(queued.get().status, FailsWith(v1::ERROR_CODE_AGENT_UNAVAILABLE));
  EXPECT_THAT(CheckLogin(*client), FailsWith(v1::ERROR_CODE_AGENT_UNAVAILABLE));
}

}  // namespace
}  // namespace couchdb_agent::couch
