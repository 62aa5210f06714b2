#include "client/formats/dead_letter.h"

#include "absl/strings/str_replace.h"
#include "tests/formats/events.h"
#include "tests/formats/reading.h"

namespace couchsync::formats {
namespace {

// Every record of an input as a dead letter, since the agent may refuse any.
std::string Letters(std::string_view content, const Options& options) {
  std::string letters;
  for (const Record& record : ReadAsFile(content, options).records) {
    letters += DeadLetterLine(record.line, record.key, "why", record.original);
  }
  return letters;
}

// Files of version 1 must load in every later release.
constexpr char kVersionOne[] =
    R"({"couchsync_refused":1,"line":1,"id":"1","reason":"why","row":{  "id": 1.0 }})"
    "\n"
    R"({"couchsync_refused":1,"line":4,"reason":"why","text":"{\"id\":2"})"
    "\n"
    R"({"couchsync_refused":1,"line":2,"id":"3","reason":"why","delimiter":";",)"
    R"("header":"id;a","csv":"3;\"x\ny\""})"
    "\n";

TEST(DeadLetters, AreWrittenAndReadAsDocumented) {
  EXPECT_EQ(Letters("{\n \"id\": 1.0\n}\n{\"id\":2\n", ById()) +
                Letters("id;a\r\n3;\"x\ny\"\r\n", ById()),
            kVersionOne);
  EXPECT_THAT(Read(kVersionOne), ElementsAre(HasSubstr("1.0"), Refused(2, "not valid JSON"),
                                             R"(put 3 {"id":"3","a":"x\ny"})"));
}

TEST(DeadLetters, LoadAgainWithTheSameOptionsOnceTheyAreFixed) {
  Options options = ById({"n=int"});
  options.format = Format::kCsv;
  options.encoding = "latin1";
  options.header_line = 2;
  options.renames = {{"_a", "a"}};
  const std::string letters = Letters("Title\nid; _a; n\n1; Zo\xEB; many\n2; \"x\n", options);
  EXPECT_THAT(Read(letters, options), ElementsAre(Refused(1, "many"), Refused(2, "not closed")));
  EXPECT_THAT(
      Read(absl::StrReplaceAll(letters, {{"many", "7"}, {"\\\"x", "x; 8"}}), options),
      ElementsAre(R"(put 1 {"id":"1","a":"Zoë","n":7})", R"(put 2 {"id":"2","a":"x","n":8})"));
}

TEST(DeadLetters, KeepWhatEventsAndFeedLinesMean) {
  const std::string events =
      WithSchema(EnvelopeFields(R"({"field":"d","name":"io.debezium.time.Date"})"),
                 Envelope("c", "null", R"({"id":1,"d":1})")) +
      Envelope("d", R"({"id":2})", "null");
  EXPECT_THAT(Read(Letters(events, ById())),
              ElementsAre(R"(put 1 {"id":1,"d":"1970-01-02"})", "delete 2"));
  EXPECT_THAT(Read(Letters(R"({"id":"c","seq":"3-g","deleted":true,"doc":null})", {}), {}),
              ElementsAre("delete c"));
}

TEST(DeadLetters, AllowATrailingDelimiterOnlyWhereTheFileDid) {
  EXPECT_THAT(Read(Letters("id\n1,\n2,\n", ById())),
              ElementsAre(StartsWith("put 1"), StartsWith("put 2")));
  EXPECT_THAT(Read(Letters("id\n1,\n2\n", ById())),
              ElementsAre(Refused(1, "cells"), StartsWith("put 2")));
}

TEST(DeadLetters, KeepBytesThatAreNotUtf8) {
  const std::string letters = Letters("id,a\n1,Zo\xEB\n", ById());
  EXPECT_THAT(letters, HasSubstr(R"("csv":"1,Zo\udceb")"));
  EXPECT_THAT(Read(letters), ElementsAre(Refused(1, "surrogate")));
  EXPECT_EQ(Letters(letters, ById()), letters);
  EXPECT_THAT(Read(absl::StrReplaceAll(letters, {{"\\udceb", "ë"}})),
              ElementsAre(R"(put 1 {"id":"1","a":"Zoë"})"));
}

TEST(DeadLetters, MayBeReformattedOrReplacedByTheRow) {
  EXPECT_THAT(Read("{\n  \"couchsync_refused\": 1,\n  \"row\": {\"id\":1}\n}\n{\"id\":2}\n"),
              ElementsAre(R"(put 1 {"id":1})", R"(put 2 {"id":2})"));
  const std::string letters = DeadLetterLine(1, "", "why", "");
  EXPECT_THAT(Read("{\"id\":2}\n" + letters),
              ElementsAre(R"(put 2 {"id":2})", Refused(2, "no row")));
}

TEST(DeadLetters, OfALaterVersionAreNotGuessedAt) {
  EXPECT_THAT(Read(R"({"couchsync_refused":2,"row":{"id":1}})"), ElementsAre(Fails("newer")));
}

}  // namespace
}  // namespace couchsync::formats
