// The other tests are only as good as the faults that the harness really causes.

#include <gmock/gmock.h>

#include <csignal>
#include <future>

#include "tests/support/fault_proxy.h"
#include "tests/support/nginx.h"
#include "tests/support/ports.h"

namespace couchdb_agent::test {
namespace {

std::string AdminUrlOf(const std::string& scheme, int port) {
  return scheme + "://" + kAdminUser + ":" + kAdminPassword + "@" + Loopback(port);
}

class HarnessProxy : public testing::Test {
 protected:
  int Put(const std::string& id) { return proxied_.Request("PUT", "/" + id, "{}").status; }

  Database db_ = CouchDb::Shared().Create();
  FaultProxy proxy_{CouchDb::Shared().port()};
  Database proxied_{AdminUrlOf("http", proxy_.port()), db_.name()};
};

TEST_F(HarnessProxy, FaultsBeforeTheServerStoreNothing) {
  proxy_.Inject("/closed", Fault::Close());
  proxy_.Inject("/answered", Fault::Answer(503));
  EXPECT_EQ(Put("closed"), 0);
  EXPECT_EQ(Put("answered"), 503);
  proxy_.Refuse();
  EXPECT_EQ(Put("refused"), 0);
  proxy_.Accept();
  EXPECT_EQ(Put("passed"), 201);
  EXPECT_THAT(db_.Ids(), testing::ElementsAre("passed"));
  EXPECT_EQ(proxy_.Count("PUT"), 3);
}

TEST_F(HarnessProxy, FaultsAfterTheServerStoreTheDocument) {
  proxy_.Inject("/dropped", Fault::DropReply());
  proxy_.Inject("/cut", Fault::CutReply());
  proxy_.Inject("/rewritten", Fault::Rewrite([](HttpReply& reply) { reply.status = 500; }));
  EXPECT_EQ(Put("dropped"), 0);
  EXPECT_EQ(Put("cut"), 0);
  EXPECT_EQ(Put("rewritten"), 500);
  EXPECT_THAT(db_.Ids(), testing::ElementsAre("cut", "dropped", "rewritten"));
}

TEST_F(HarnessProxy, HeldRequestReachesTheServerOnlyWhenReleased) {
  const Gate gate;
  proxy_.Inject("/held", Fault::Hold(gate));
  auto status = std::async(std::launch::async, [&] { return Put("held"); });
  EXPECT_TRUE(gate.WaitForArrivals());
  EXPECT_THAT(db_.Ids(), testing::IsEmpty());
  gate.Open();
  EXPECT_EQ(status.get(), 201);
}

TEST(Harness, NginxServesCouchDbOverTlsUnderAPrefix) {
  CertificateAuthority authority;
  const Database db = CouchDb::Shared().Open("with/slash");
  db.Create();
  const Nginx nginx(
      {.server_port = CouchDb::Shared().port(), .path_prefix = "/couch", .tls = authority.Issue()});
  const std::string url = AdminUrlOf("https", nginx.port()) + "/couch/with%2Fslash";
  EXPECT_EQ(Http({.url = url}).status, 0);
  EXPECT_EQ(Http({.url = url, .ca_file = authority.certificate()}).status, 200);
}

TEST(Harness, ProcessGetsItsInputAndReportsItsEnd) {
  const ProcessResult result = RunProgram({"sh", "-c", "cat; echo $WORD >&2; exit 3"},
                                          {.input = "in", .environment = {{"WORD", "word"}}});
  EXPECT_EQ(result.out, "in");
  EXPECT_EQ(result.err, "word\n");
  EXPECT_EQ(result.exit_code, 3);

  Process cat({"cat"}, {.keep_input_open = true});
  ASSERT_TRUE(cat.Write("line"));
  EXPECT_TRUE(WaitUntil([&] { return cat.Out() == "line"; }));
  EXPECT_GT(cat.PeakRssBytes(), 0U);
  cat.Signal(SIGTERM);
  EXPECT_EQ(cat.Wait().exit_code, 128 + SIGTERM);
}

TEST(Harness, ReturningNodeCatchesUp) {
  Cluster cluster;
  const Database db = cluster.node(0).Create("q=2");
  cluster.node(2).Kill();
  db.Put("missed", {{"n", 1}});
  cluster.node(2).Start();
  cluster.AwaitSettled(db.name());
  cluster.node(0).Kill();
  cluster.node(1).Kill();
  EXPECT_EQ(cluster.node(2).Open(db.name()).Body("missed"), Json({{"n", 1}}));
}

}  // namespace
}  // namespace couchdb_agent::test
