#include "service/couch/address.h"

#include "tests/couch/fixture.h"

namespace couchdb_agent::couch {
namespace {

absl::StatusOr<std::vector<std::string>> NodeNames(const std::string& host,
                                                   const std::string& others = {}) {
  v1::HostCredentials credentials;
  credentials.set_host(host);
  credentials.set_port(5984);
  credentials.set_additional_hosts(others);
  ASSIGN_OR_RETURN(const std::vector<Node> nodes, ParseNodes(credentials));
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const Node& node : nodes) names.push_back(node.ToString());
  return names;
}

TEST(Address, NodesKeepTheirOrderAndTakeTheMainPort) {
  EXPECT_THAT(NodeNames(" DB1 ", "db2:6984, db_3 ,,[FD00:0::4]:1,[::1],fd00::5,db1:5984"),
              IsOkAndHolds(ElementsAre("db1:5984", "db2:6984", "db_3:5984", "[fd00::4]:1",
                                       "[::1]:5984", "[fd00::5]:5984")));
}

TEST(Address, AHostThatIsMoreThanANameIsRefused) {
  for (const char* host : {"", "http://db", "db:5984", "db/x", "db?x", "db#", "a b", "[::1", "[db]",
                           "db\r\nX: y", "\xff"}) {
    EXPECT_THAT(NodeNames(host), FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "host cannot"))
        << host;
  }
}

TEST(Address, ABadAdditionalHostIsNamed) {
  for (const std::string entry : {"db:0", "db:65536", "db:", ":1", "http://db:1", "db:x", "a;b"}) {
    EXPECT_THAT(NodeNames("db", "fine," + entry),
                FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION,
                          "additionalHosts cannot take \"" + entry + "\""));
  }
}

TEST(Address, APasswordInAPastedUrlIsNotRepeated) {
  for (const absl::Status& status :
       {NodeNames("http://me:hunter2@db").status(), NodeNames("db", "me:hunter2,x@db").status(),
        ParsePathPrefix("http://me:hunter2@db/x").status()}) {
    EXPECT_THAT(status, FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION));
    EXPECT_THAT(Message(status), Not(HasSubstr("hunter2")));
  }
}

TEST(Address, APrefixIsTakenWithOrWithoutSlashes) {
  for (const char* prefix : {"a/b", "/a/b", "/a/b/", " a//b/ "}) {
    EXPECT_THAT(ParsePathPrefix(prefix), IsOkAndHolds("/a/b"));
  }
  EXPECT_THAT(ParsePathPrefix("/"), IsOkAndHolds(""));
}

TEST(Address, APrefixThatIsMoreThanAPathIsRefused) {
  for (const char* prefix : {"/a?b", "/a#", "/a b", "/a/../b", "http://db/a", "/a\nb"}) {
    EXPECT_THAT(ParsePathPrefix(prefix),
                FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "pathPrefix"));
  }
}

}  // namespace
}  // namespace couchdb_agent::couch
