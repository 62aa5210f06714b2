#include "proto/support/settings.h"

#include "tests/mapping/helpers.h"

namespace couchdb_agent::mapping {
namespace {

class SettingByName : public ::testing::Test {
 protected:
  std::string Set(std::string_view name, std::string_view value) {
    return Message(SetSetting(name, value, request_, entity_));
  }

  v1::ConfigureRequest request_;
  v1::EntitySettings entity_;
};

TEST(ResolveSettings, FillsInDefaultsAndKeepsAZeroThatWasSet) {
  auto settings = FromText<v1::Settings>("shards: 0 compress_requests: false");
  ASSERT_TRUE(ResolveSettings(settings).ok());
  EXPECT_EQ(settings.shards(), 0);
  EXPECT_FALSE(settings.compress_requests());
  EXPECT_EQ(settings.write_batch_size(), 1000);
  EXPECT_EQ(settings.truncate_strategy(), v1::Settings::DELETE_DOCUMENTS);
}

TEST(ResolveSettings, RefusesAValueOutOfRangeByName) {
  auto host = FromText<v1::HostCredentials>("port: 65536");
  EXPECT_THAT(Message(ResolveSettings(host)), AllOf(HasSubstr("port"), HasSubstr("1 to 65535")));
  auto settings = FromText<v1::Settings>("truncate_strategy: 9");
  EXPECT_THAT(Message(ResolveSettings(settings)), HasSubstr("truncateStrategy"));
}

TEST_F(SettingByName, ReachesEachMessageInAnyLetterCaseOfTheValue) {
  EXPECT_EQ(Set("truncateStrategy", "recreate-database"), "");
  EXPECT_EQ(Set("enableTls", "TRUE"), "");
  EXPECT_EQ(Set("requestTimeoutMilliseconds", "5"), "");
  EXPECT_EQ(Set("databaseName", "Orders"), "");
  EXPECT_EQ(request_.configuration().truncate_strategy(), v1::Settings::RECREATE_DATABASE);
  EXPECT_TRUE(request_.host_credentials().enable_tls());
  EXPECT_EQ(request_.custom_host_credentials().request_timeout_milliseconds(), 5);
  EXPECT_EQ(entity_.database_name(), "Orders");
}

TEST_F(SettingByName, SaysWhatABadValueShouldBe) {
  EXPECT_THAT(Set("shards", "many"), HasSubstr("from 0 to 1024"));
  EXPECT_THAT(Set("writeBatchSize", "0"), HasSubstr("from 1 to 100000"));
  EXPECT_THAT(Set("compressRequests", "gzip"), HasSubstr("true or false"));
  EXPECT_THAT(Set("insertConflictStrategy", "ignore"), HasSubstr("FAIL, UPSERT, SKIP"));
}

TEST_F(SettingByName, SuggestsTheNearestName) {
  EXPECT_THAT(Set("shard", "1"), HasSubstr("Did you mean shards?"));
  EXPECT_THAT(Set("batchSize", "1"), HasSubstr("Did you mean writeBatchSize?"));
  EXPECT_THAT(Set("write_max_bytes", "1"), HasSubstr("Did you mean writeMaxBytes?"));
  EXPECT_THAT(Set("DATABASENAME", "x"), HasSubstr("Did you mean databaseName?"));
}

TEST_F(SettingByName, NeverTakesOrRepeatsASecret) {
  for (const char* name : {"password", "certificatePassword", "certificate"}) {
    EXPECT_THAT(Set(name, "hunter2"),
                AllOf(HasSubstr("cannot be given"), ::testing::Not(HasSubstr("hunter2"))));
  }
  EXPECT_FALSE(request_.has_host_credentials());
}

TEST(DescribeSettings, GivesDefaultsAndBoundsButNoSecrets) {
  EXPECT_THAT(DescribeSettings(), AllOf(HasSubstr("shards=8 (0 to 1024)"),
                                        ::testing::Not(HasSubstr("certificatePassword"))));
}

}  // namespace
}  // namespace couchdb_agent::mapping
