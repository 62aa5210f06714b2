#include "service/couch/documents.h"
#include "simdjson.h"
#include "tests/write/engine.h"

namespace couchdb_agent::write {
namespace {

couch::Reply ReplyOf(std::string_view body, int status = 200) {
  couch::Reply reply{status, std::string(body)};
  reply.body.reserve(body.size() + simdjson::SIMDJSON_PADDING);
  return reply;
}

TEST(Replies, NoPrefixOfARealReplyIsBelieved) {
  const test::Database db = test::CouchDb::Shared().Create();
  const std::vector<std::string_view> ids = {"a", "b\"é"};
  couch::BulkDocs docs(0);
  for (const std::string_view id : ids) docs.Add(id, "", R"({"x":[{"y":"]}"}]})");

  const auto check = [&](const couch::Request& request, const auto& read) {
    std::string body = test::CouchDb::Shared().Request("POST", request.path, request.body).body;
    body.erase(body.find_last_not_of("\r\n") + 1);
    ASSERT_OK(read(ReplyOf(body), ids));
    for (size_t size = 0; size < body.size(); ++size) {
      EXPECT_THAT(read(ReplyOf(body.substr(0, size)), ids),
                  test::FailsWith(v1::ERROR_CODE_SERVER_ERROR))
          << body.substr(0, size);
    }
    EXPECT_FALSE(read(ReplyOf(body), std::vector<std::string_view>{"a", "c"}).ok());
  };
  check(docs.Finish(db.name(), 0), couch::ReadWriteResults);
  check(couch::LeavesRequest(db.name(), ids), couch::ReadLeaves);
  check(couch::RevisionsRequest(db.name(), ids, 1), couch::ReadRevisions);
}

TEST(Replies, TheLongestHistoryWinsAndValuesKeepTheirText) {
  const auto read = couch::ReadRevisions(ReplyOf(R"({"results":[{"id":"a","docs":[
      {"ok":{"_id":"a","_rev":"9-f","n":1}},
      {"ok":{"_id":"a","_rev":"11-f","_deleted":true}},
      {"ok":{"_id":"a","_rev":"10-a","n":123456789012345678901234567890,"\"":{"_id":1}}}]}]})"),
                                         std::vector<std::string_view>{"a"});
  ASSERT_OK(read);
  ASSERT_EQ(read->at(0).size(), 2);
  EXPECT_EQ(read->at(0)[0].rev, "10-a");
  EXPECT_EQ(read->at(0)[0].body, R"({"n":123456789012345678901234567890,"\"":{"_id":1}})");
}

TEST(Replies, AFailedShardIsNotAMissingDocument) {
  EXPECT_THAT(couch::ReadRevisions(ReplyOf(R"({"results":[{"id":"a","docs":[
      {"error":{"id":"a","error":"internal_fabric_error","reason":"timeout"}}]}]})"),
                                   std::vector<std::string_view>{"a"}),
              test::FailsWith(v1::ERROR_CODE_SERVER_ERROR, "internal_fabric_error"));
}

}  // namespace
}  // namespace couchdb_agent::write
