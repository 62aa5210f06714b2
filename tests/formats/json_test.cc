#include "tests/formats/reading.h"

namespace couchsync::formats {
namespace {

constexpr char kOne[] = R"(put 1 {"id":1})";
constexpr char kTwo[] = R"(put 2 {"id":2})";

TEST(Json, EveryLayoutGivesTheSameRows) {
  for (const std::string_view text : {
           "{\"id\":1}\n{\"id\":2}\n",
           "\xEF\xBB\xBF{\"id\":1}\r\n\r\n  \r\n{\"id\":2}",
           "{\"id\":1},\n{\"id\":2},\n",
           "{\"id\":1}{\"id\":2}",
           "{\"id\":1}\r{\"id\":2}\r",
           "{\"id\":1}\xEF\xBB\xBF{\"id\":2}",
           "[{\"id\":1},{\"id\":2}]",
           "[{\"id\":1}]\n[{\"id\":2}]\n",
       }) {
    EXPECT_THAT(Read(text), ElementsAre(kOne, kTwo)) << text;
  }
}

TEST(Json, PrettyPrintedRowsKnowTheirLines) {
  for (const std::string_view text :
       {"\n{\n  \"id\": 1,\n  \"a\": [\n{}]\n}\n{\n  \"id\": 2\n}\n",
        "[\n  {\n    \"id\": 1,\n    \"a\": \"]}\\\"\"\n\n  },\n  {\"id\": 2}\n]",
        "\n{\"id\": 1,\n \"a\": [\n  {}\n ]}\n\n{\"id\": 2,\n \"a\": 0}"}) {
    EXPECT_THAT(Read(text), ElementsAre(StartsWith("put 1"), StartsWith("put 2"))) << text;
    const Reading reading = ReadAsFile(text, ById());
    EXPECT_EQ(reading.records.front().line, 2);
    EXPECT_EQ(reading.records.back().line, 7);
  }
}

TEST(Json, ANestedObjectOnALineOfItsOwnIsNoRow) {
  const std::string row = "{\"id\":3,\"a\":[\n{\"id\":7},\n{\"id\":8}\n],\"b\":\n{\"id\":9}}\n";
  const std::string stored = R"(put 3 {"id":3,"a":[{"id":7},{"id":8}],"b":{"id":9}})";
  EXPECT_THAT(Read(row + "{\"id\":1}\n" + row + "{\"id\":x}"),
              ElementsAre(stored, kOne, stored, Refused(12, "not valid JSON")));
}

TEST(Json, LinesThatNeverCloseEndTheInputBeforeTheyTakeLong) {
  std::string text;
  for (int i = 0; i < 1000; ++i) text += "{\"" + std::string(1000, 'a') + "\":[\n";
  EXPECT_THAT(ReadAsFile(text, ById()).Described().back(), Fails("the row is not closed"));
}

TEST(Json, ALineThatIsCutAnywhereIsNamedAndCostsNoOther) {
  const std::string row = R"({"id":3,"a":[{"b":"c\"d"},1.5],"e":{"f":null}})";
  for (size_t size = 1; size < row.size(); ++size) {
    const std::string cut = row.substr(0, size);
    EXPECT_THAT(Read("{\"id\":1}\n" + cut), ElementsAre(kOne, Refused(2, "not valid JSON"))) << cut;
    EXPECT_THAT(Read("{\"id\":1}\n" + cut + "\n{\"id\":2}\n"),
                ElementsAre(kOne, Refused(2, "not valid JSON"), kTwo));
    EXPECT_THAT(Read(cut + "\n{\"id\":2}\n"), ElementsAre(Refused(1, "not valid JSON"), kTwo));
  }
}

TEST(Json, ABadLineIsRefusedWithItsCause) {
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"({"id":3,"a":NaN})", "\"NaN\" is not a JSON value"},
           {R"({"id":3,"a":01})", "\"01\" is not"},
           {R"({"id":3,})", "not valid JSON"},
           {R"({"id":3,"a":[1,]})", "not valid JSON"},
           {R"({"id":3,"a":{}},"b":2})", "not valid JSON"},
           {R"({"id":3} and more)", "not valid JSON"},
           {R"({'id':3})", "not valid JSON"},
           {R"({"id":3,"a":"\ud800"})", "surrogate"},
           {"{\"id\":3,\"a\":\"\t\"}", "holds a tab"},
           {"{\"id\":3,\"a\":\"caf\xe9\"}", "--encoding"},
           {"{\"id\":3,\"a\":" + std::string(300, '[') + std::string(300, ']') + "}", "nested"},
           {"[1,2]", "not a JSON object"},
           {"null", "not a JSON object"},
           {"# a comment", "not valid JSON"},
           {R"({"name":"x"})", R"(the key "id" is missing; the row has "name")"},
           {R"({"id":null})", "empty or null"},
           {R"({"id":""})", "empty or null"}}) {
    EXPECT_THAT(Read("{\"id\":1}\n" + line + "\n{\"id\":2}\n"),
                ElementsAre(kOne, Refused(2, cause), kTwo));
  }
}

TEST(Json, AnArrayLosesOnlyItsBadElements) {
  EXPECT_THAT(Read("[{\"id\":1},\n7,\"a,]\",\n{\"id\":x},{\"id\":2}]"),
              ElementsAre(kOne, Refused(2, "not a JSON object"), Refused(2, "not a JSON object"),
                          Refused(3, "not valid JSON"), kTwo));
}

TEST(Json, AnArrayThatIsCutOffIsAnError) {
  EXPECT_THAT(Read("[{\"id\":1},\n{\"id\":"), ElementsAre(kOne, Fails("line 2: the input ends")));
  EXPECT_THAT(Read("[{\"id\":1},\n"), ElementsAre(kOne, Fails("cut off")));
  EXPECT_THAT(Read("[{\"id\":1},\n{\"a\":\"x,\n\"b\":{\"id\":9}}]"),
              ElementsAre(kOne, Fails("line 2: a string is not closed")));
}

TEST(Json, NumbersKeepEveryDigitAlsoThroughRenamesAndTypes) {
  const std::string numbers = R"("a":123456789012345678901234567890,"b":[0.10,1E+2],"c":-0.50)";
  const std::string row = R"({"id":18446744073709551616,)" + numbers + "}";
  Options renaming = ById();
  renaming.renames = {{"x", "y"}};
  for (const Options& options : {ById(), renaming, ById({"c=number"})}) {
    EXPECT_THAT(Read(row, options), ElementsAre("put 18446744073709551616 " + row));
  }
}

TEST(Json, KeysThatCouchDbRefusesAreLeftToTheAgent) {
  EXPECT_THAT(Read("{\"id\":\"a\"}\n{\"id\":\"_x\"}\n{\"id\":\"b\"}\n"),
              ElementsAre(StartsWith("put a"), StartsWith("agent refuses"), StartsWith("put b")));
}

TEST(Json, TheKeyTextIsTheSameWhereTheIdIs) {
  Options options{.keys = {"b", "a"}, .key_separator = "/"};
  const Reading reading = ReadAsFile(R"({"a":1,"b":"\u00e9"} {"a":"1","b":"é"})", options);
  ASSERT_EQ(reading.records.size(), 2);
  EXPECT_EQ(reading.records[0].key, "é/1");
  EXPECT_EQ(reading.records[1].key, "é/1");
}

TEST(Json, ANumbersKeyTextIsItsId) {
  for (const std::string_view number :
       {"100", "100.00", "1e2", "1.50", "15E-1", "-0.0", "1e-7", "1e70"}) {
    for (const Options& options : {ById(), ById({"n=int"}), ById({"id=double"})}) {
      const std::string row = "{\"n\":1,\"id\":" + std::string(number) + "}";
      const Record record = ReadAsFile(row, options).records.at(0);
      EXPECT_THAT(Describe(record), StartsWith("put " + record.key + " "));
    }
  }
}

TEST(Json, ALongNumbersKeyTextKeepsEveryDigit) {
  EXPECT_EQ(ReadAsFile(R"({"id":1.2345678901234567891e19})", ById()).records.at(0).key,
            "12345678901234567891");
}

TEST(Json, AKeyTypedInAnotherCaseIsFound) {
  EXPECT_THAT(Read(R"({"ID":1} {"ID":2})"), ElementsAre(R"(put 1 {"ID":1})", R"(put 2 {"ID":2})"));
}

TEST(Json, AMessageKeyIsNeverStoredAsItsRow) {
  EXPECT_THAT(Read("{\"id\":1}\t{\"id\":1,\"name\":\"Ada\"}\n"), ElementsAre(Fails("cut -f2-")));
}

TEST(Json, RowsInsideAnObjectGetAHint) {
  EXPECT_THAT(Read(R"({"data":[{"id":1}]})"), ElementsAre(Refused(1, R"(jq -c '.["data"][]')")));
}

TEST(Json, RenamesApplyToTopLevelFieldsAndToTheKey) {
  Options options{.keys = {"_no"}, .renames = {{"_no", "id"}, {"_bit1", "bit"}}};
  EXPECT_THAT(Read(R"({"_no":1,"_bit1":{"_bit1":2}} {"_no":2,"_bit1":1,"bit":2})", options),
              ElementsAre(R"(put 1 {"id":1,"bit":{"_bit1":2}})", Refused(1, "already has")));
}

TEST(Json, DeclaredTypesApplyToTheRowsThatHaveTheField) {
  EXPECT_THAT(Read(R"({"id":1,"d":"5 Mar 2024","n":"7","t":1.50,"_rev":"1-a"} {"id":2}
                      {"id":3,"d":null} {"id":4,"n":"x"})",
                   ById({"d=date", "n=int", "t=text"})),
              ElementsAre(R"(put 1 {"id":1,"d":"2024-03-05","n":7,"t":"1.50"})", kTwo,
                          R"(put 3 {"id":3,"d":null})", Refused(2, R"(column "n": "x")")));
}

TEST(Json, TheOperationIsTheOptions) {
  for (const auto& [word, start] : {std::pair("insert", "insert 1"), std::pair("merge", "patch 1"),
                                    std::pair("delete", "delete 1")}) {
    Options options = ById();
    options.op = *ParseOp(word);
    EXPECT_THAT(Read(R"({"id":1})", options), ElementsAre(StartsWith(start)));
    EXPECT_THAT(Read("id\n1", options), ElementsAre(StartsWith(start)));
  }
}

TEST(Exports, LoadUnderTheSameIdsWithoutTheirRevisions) {
  const std::string doc = R"({"_id":"a","_rev":"3-f","n":1})";
  const std::string row = R"({"id":"a","key":"a","value":{"rev":"3-f"},"doc":)" + doc + "}";
  for (const std::string& text :
       {doc, row, "{\"total_rows\":1,\"offset\":0,\"rows\":[\r\n" + row + "\r\n]}\n",
        "{\n \"total_rows\": 1,\n \"offset\": null,\n \"update_seq\": \"1-g\",\n \"rows\": [" +
            row + "]\n}",
        R"({"new_edits":false,"docs":[)" + doc + "]}",
        R"({"docs":[)" + doc + R"(],"bookmark":"g1"})",
        "{\"name\":\"@cloudant/couchbackup\",\"version\":\"2.11.0\",\"mode\":\"full\"}\n[" + doc +
            "]\n"}) {
    EXPECT_THAT(Read(text, {}), ElementsAre(R"(put a {"n":1})")) << text;
  }
}

TEST(Exports, LoseTheSameMembersWithAndWithoutDeclaredTypes) {
  const std::string text =
      R"({"_id":"a","_rev":"3-f","_revisions":{"start":3},"_conflicts":["2-a"],"_deleted":false,
          "_attachments":{"f":{"stub":true}},"n":1}
         {"_id":"b","_attachments":{"f":{"data":"AA=="}},"n":1})";
  for (const Options& options : {Options{}, Options{.types = ById({"n=int"}).types}}) {
    EXPECT_THAT(Read(text, options), ElementsAre(R"(put a {"n":1})", HasSubstr("replication")));
  }
}

TEST(Exports, ADeletedDocumentDeletes) {
  EXPECT_THAT(Read(R"([{"_id":"a","_rev":"2-b","_deleted":true}])", {}), ElementsAre("delete a"));
}

TEST(Exports, RowsWithoutDocumentsAreRefused) {
  EXPECT_THAT(Read(R"({"total_rows":1,"rows":[{"id":"a","key":"a","value":{"rev":"1-f"}}]})", {}),
              ElementsAre(Refused(1, "include_docs")));
}

constexpr char kFeed[] =
    R"({"id":"a","seq":"1-g","deleted":false,"doc":{"_id":"a","_rev":"1-f","id":"other"}}
       {"id":"b","seq":"2-g","deleted":true,"doc":{"_id":"b","_rev":"2-f","_deleted":true}}
       {"id":"c","seq":"3-g","deleted":true,"doc":null})";

TEST(FeedLines, LoadAsChangesUnderTheSameIds) {
  for (const Options& options :
       {Options{}, Options{.keys = {"_id"}}, ById(), Options{.format = Format::kJsonLines}}) {
    EXPECT_THAT(Read(kFeed, options),
                ElementsAre(R"(put a {"id":"other"})", "delete b", "delete c"));
  }
  EXPECT_TRUE(ReadAsFile(kFeed, {}).records.front().table->is_change_stream);
}

TEST(FeedLines, TakeNoOtherKey) {
  EXPECT_THAT(Read(kFeed, {.keys = {"email"}}), ElementsAre(Fails("Leave --key out")));
}

TEST(FeedLines, AreNotSeenInOrdinaryRows) {
  for (const std::string_view row :
       {R"({"id":"a","seq":1,"deleted":true,"doc":null})",
        R"({"id":"a","seq":"1","deleted":true,"doc":{"title":"x"}})",
        R"({"id":"a","seq":"1","deleted":true,"doc":null,"owner":"b"})",
        R"({"id":"a","seq":"A","deleted":true,"doc":null})",
        R"({"id":"a","seq":"1","deleted":true})"}) {
    EXPECT_THAT(Read(row), ElementsAre("put a " + std::string(row)));
  }
}

TEST(FeedLines, AreStoredAsTheyAreOnlyOnRequest) {
  EXPECT_THAT(Read(std::string("{\"id\":1}\n") + kFeed).at(1), Refused(2, "--verbatim"));
  EXPECT_THAT(Read(kFeed, {.keys = {"id"}, .verbatim = true}).back(),
              R"(put c {"id":"c","seq":"3-g","deleted":true,"doc":null})");
}

}  // namespace
}  // namespace couchsync::formats
