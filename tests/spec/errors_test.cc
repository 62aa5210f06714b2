#include "tests/spec/fixture.h"

namespace couchdb_agent::test {
namespace {

constexpr char kNoRetries[] = "custom_host_credentials { retry_timeout_milliseconds: 0 }";

// Each title is checked for a server administrator and for a plain member of the database.
class Titles : public Spec, public ::testing::WithParamInterface<std::string> {
 protected:
  Titles() {
    db_.Create();
    if (GetParam() == "Member") db_.SetMembers({BecomeUser()});
    Prepare(kNoRetries);
  }

  v1::Error ErrorOfInsert() const { return Write(Numbered(Insert, 1, 1)).error(); }

  v1::Error ErrorOnAnswer(int status) {
    proxy_.Inject("_bulk_docs", Fault::Answer(status), FaultProxy::kAlways);
    v1::Error error = ErrorOfInsert();
    proxy_.Heal();
    return error;
  }
};

MATCHER_P3(IsError, title, remedy, retryable, "") {
  *result_listener << arg.ShortDebugString();
  return arg.title() == title && arg.remedy().find(remedy) != std::string::npos &&
         arg.retryable() == retryable;
}

TEST_P(Titles, ServerUnreachableComesAfterEveryNodeWasTried) {
  FaultProxy second(couch_.port());
  server_.set_additional_hosts(fmt::format("127.0.0.1:{}", second.port()));
  Prepare(kNoRetries);
  proxy_.Refuse();
  second.Refuse();
  const v1::Error error = ErrorOfInsert();
  EXPECT_THAT(error, IsError("Server Unreachable", "host", true));
  EXPECT_THAT(error.detail(), AllOf(HasSubstr(std::to_string(proxy_.port())),
                                    HasSubstr(std::to_string(second.port()))));
}

TEST_P(Titles, AuthenticationFailedComesFromConfigureOrTheFirstWrite) {
  server_.set_password("not the password");
  EXPECT_THAT(ToError(TryConfigure()), IsError("Authentication Failed", "disableAuth", false));
  ASSERT_OK(TryConfigure("skip_connection_check: true"));
  EXPECT_THAT(ErrorOfInsert(), IsError("Authentication Failed", "password", false));
}

TEST_P(Titles, FollowTheHttpStatus) {
  EXPECT_THAT(ErrorOnAnswer(403), IsError("Permission Denied", "members", false));
  EXPECT_THAT(ErrorOnAnswer(409), IsError("Document Conflict", "conflictRetries", true));
  EXPECT_THAT(ErrorOnAnswer(429), IsError("Server Overloaded", "writeConcurrency", true));
  for (const int status : {500, 501, 502, 503, 504, 507}) {
    EXPECT_EQ(ErrorOnAnswer(status).title(), "Server Error") << status;
  }
  EXPECT_THAT(db_.Ids(), IsEmpty());
}

TEST_P(Titles, RequestRejectedNamesTheDatabaseAndPointsAtJsonColumns) {
  const auto spoil = [](ProxiedRequest& request) { request.body = "{not json"; };
  proxy_.Inject("_bulk_docs", {.rewrite_request = spoil}, FaultProxy::kAlways);
  const v1::Error error = Write(Numbered(Insert, 1, 4)).error();
  EXPECT_THAT(error, IsError("Request Rejected", "json", false));
  EXPECT_THAT(error.detail(), HasSubstr(db_.name()));
}

TEST_P(Titles, DatabaseNotFoundComesWhenItIsDeletedUnderAWriter) {
  Prepare("configuration { create_database_if_missing: false }");
  EXPECT_EQ(Apply(Numbered(Insert, 2, 1)), "written 1");
  db_.Drop();
  ASSERT_TRUE(WaitUntil([&] { return !db_.Exists(); }));
  EXPECT_THAT(ErrorOfInsert(), IsError("Database Not Found", "createDatabaseIfMissing", false));
}

TEST_P(Titles, DocumentAlreadyExistsComesOnlyWhenEveryRefusalIsAConflict) {
  db_.Put("1", Json::object());
  EXPECT_THAT(ErrorOfInsert(), IsError("Document Already Exists", "insertConflictStrategy", false));
  db_.SetValidator("function(doc) { if (doc.id == 2) throw {forbidden: 'not two'}; }");
  EXPECT_EQ(Apply(Numbered(Insert, 1, 3)), "written 1, refused 2, Documents Rejected");
}

TEST_P(Titles, DocumentsRejectedNamesTenIdsAndTheAcceptedStayWritten) {
  db_.SetValidator("function(doc) { if (doc.id >= 3) throw {forbidden: 'too high'}; }");
  const v1::WriteBatchResponse result = Write(Numbered(Upsert, 1, 14));
  EXPECT_THAT(result.error(), IsError("Documents Rejected", "validate_doc_update", false));
  EXPECT_THAT(result.error().detail(), HasSubstr("too high"));
  EXPECT_EQ(result.error().ids_size(), 10);
  ASSERT_EQ(result.refused_size(), 12);
  EXPECT_EQ(result.refused(0).index(), 2);
  EXPECT_EQ(result.refused(0).id(), "3");
  EXPECT_EQ(result.refused(0).code(), v1::REFUSAL_CODE_FORBIDDEN);
  EXPECT_EQ(db_.All().size(), 2U);
}

INSTANTIATE_TEST_SUITE_P(Errors, Titles, ::testing::Values("Administrator", "Member"),
                         [](const auto& user) { return user.param; });

using Errors = Spec;

TEST_F(Errors, TellAUserOutsideTheMembersToJoinThem) {
  db_.Create();
  db_.SetMembers({"someone-else"});
  BecomeUser();
  Prepare();
  EXPECT_THAT(Write(Numbered(Upsert, 1, 1)).error(),
              IsError("Permission Denied", "members", false));
}

TEST_F(Errors, DoNotBlameThePasswordOfAUserWhoMayNotCreateADatabase) {
  BecomeUser();
  ASSERT_OK(TryConfigure());
  const v1::Error error = Write(Numbered(Upsert, 1, 1)).error();
  EXPECT_THAT(error, IsError("Permission Denied", "server administrator", false));
  EXPECT_THAT(error.remedy(), Not(HasSubstr("password")));
}

TEST_F(Errors, NameAnEntityThatWasNotConfigured) {
  Prepare();
  const v1::Error error = agent_.Write(BatchOf("ordres", Numbered(Upsert, 1, 1))).error();
  EXPECT_EQ(error.title(), "Not Configured");
  EXPECT_THAT(error.detail(), HasSubstr("ordres"));
}

}  // namespace
}  // namespace couchdb_agent::test
