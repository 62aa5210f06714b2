#include "service/couch/server.h"

#include <regex>

#include "tests/couch/fixture.h"
#include "tests/support/ports.h"

namespace couchdb_agent::couch {
namespace {

using Server = ClientTest;

TEST_F(Server, AServerThatIsDownIsReportedWithoutWaiting) {
  const auto client = ClientFor(test::AdminCredentials(test::FreePort()),
                                "custom_host_credentials { retry_timeout_milliseconds: 86400000 }");
  EXPECT_THAT(CheckLogin(*client), FailsWith(v1::ERROR_CODE_SERVER_UNREACHABLE, "127.0.0.1"));
  EXPECT_THAT(TestConnection(*client, {}), FailsWith(v1::ERROR_CODE_SERVER_UNREACHABLE));
  EXPECT_THAT(ListDatabases(*client, "a"), FailsWith(v1::ERROR_CODE_SERVER_UNREACHABLE));
}

TEST_F(Server, AnotherKindOfServerIsNotTakenForCouchDb) {
  proxy_.Inject("", Fault::Answer(200, "<html>Welcome</html>"), FaultProxy::kAlways);
  EXPECT_THAT(CheckLogin(*Proxied()), FailsWith(v1::ERROR_CODE_SERVER_ERROR, "not CouchDB's"));
}

TEST_F(Server, TestConnectionSaysWhatTheUserMayDo) {
  const Database own = couch_.Create();
  const v1::HostCredentials member = MemberOf(own);
  ASSERT_OK_AND_ASSIGN(const auto facts,
                       TestConnection(*ClientFor(member), {own.name(), couch_.Create().name(),
                                                           couch_.Unique().name()}));
  EXPECT_THAT(facts.version(), testing::StartsWith("3."));
  EXPECT_EQ(facts.user(), member.username());
  EXPECT_FALSE(facts.server_admin());
  std::vector<std::pair<bool, bool>> access;
  for (const auto& each : facts.databases()) access.emplace_back(each.exists(), each.member());
  EXPECT_THAT(access,
              ElementsAre(std::pair(true, true), std::pair(true, false), std::pair(false, false)));
  EXPECT_TRUE(TestConnection(*Direct(), {}).value().server_admin());
}

TEST_F(Server, DatabasesAreListedAcrossShortPagesWithoutSystemOnes) {
  for (int i = 0; i < 3; ++i) couch_.Create();
  std::vector<std::string> expected = couch_.Request("GET", "/_all_dbs").json();
  ASSERT_EQ(std::erase(expected, "_users"), 1);
  std::erase(expected, "_replicator");
  const auto shorten = [](test::ProxiedRequest& request) {
    request.target = std::regex_replace(request.target, std::regex("limit=\\d+"), "limit=2");
  };
  proxy_.Inject("_all_dbs", {.rewrite_request = shorten}, FaultProxy::kAlways);
  ASSERT_OK_AND_ASSIGN(const auto list, ListDatabases(*Proxied(), "ignored"));
  EXPECT_THAT(list.databases(), testing::ElementsAreArray(expected));
  EXPECT_FALSE(list.from_settings());
  EXPECT_GT(proxy_.Count("_all_dbs"), 2);
}

TEST_F(Server, AMemberGetsTheDatabasesOfTheSetting) {
  v1::HostCredentials member = MemberOf(couch_.Create());
  EXPECT_THAT(
      ListDatabases(*ClientFor(member), "orders, customers,"),
      IsOkAndHolds(test::EqualsProto("databases: ['orders', 'customers'] from_settings: true")));
  EXPECT_THAT(ListDatabases(*ClientFor(member), ""),
              FailsWith(v1::ERROR_CODE_PERMISSION_DENIED, "setting databases"));
  member.set_password("mistyped");
  EXPECT_THAT(ListDatabases(*ClientFor(member), "orders"),
              FailsWith(v1::ERROR_CODE_AUTHENTICATION_FAILED));
}

}  // namespace
}  // namespace couchdb_agent::couch
