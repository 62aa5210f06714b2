#include "tests/formats/reading.h"

namespace couchsync::formats {
namespace {

constexpr char kAda[] = R"(put 1 {"id":"1","name":"Ada"})";
constexpr char kZoe[] = R"(put 2 {"id":"2","name":"Zoë"})";

std::string Utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(Csv, FilesAsPeopleSaveThemReadLikeTheCleanOne) {
  for (const std::string& text : std::vector<std::string>{
           "id,name\n1,Ada\n2,Zoë\n",
           "\xEF\xBB\xBFid,name\r\n1,Ada\r\n2,Zoë",
           "\xEF\xBB\xBF\"id\",\"name\"\r\"1\",\"Ada\"\r\"2\",\"Zoë\"\r",
           "id;name\n1;Ada\r\n2;Zoë\r",
           "id\tname\n1\tAda\n2\tZoë\n",
           "id|name\n--- | ---\n1|Ada\n2|Zoë\n",
           "sep=:\r\nid:name\r\n1:Ada\r\n2:Zoë\r\n",
           "\"sep=;\"\nid;name\n1;Ada\n2;Zoë\n",
           "Staff, by number\n\nid;name\n1;Ada\n2;Zoë\n",
           "Staff,\n,\n# exported, today, by me\nid,name\n1,Ada\n2,Zoë\n",
           "\"Staff\n list\" of 5\nid,name\n1,Ada\n2,Zoë\n",
           "\n\nid,name\n\n1,Ada\n,\n  \n2,Zoë\n,\n\n",
           "id,name,,\n1,Ada,,\n2,Zoë\n",
           "id,name\n1,Ada,\n2,Zoë,\n",
           ",id,,name\n,1,,Ada\n,2,,Zoë\n",
           "id, name\n1, \"Ada\"\n2 , Zoë\n",
           " id ,name\xC2\xA0\n1,Ada\n2,Zoë\n",
           "id,name\n1,Ada\n\xEF\xBB\xBFid,name\n2,Zoë\n",
           "id,_rev,name\n1,1-a,Ada\n2,1-b,Zoë\n",
           Utf16(u"\uFEFFid\tname\r\n1\tAda\r\n2\tZoë\r\n", false),
           Utf16(u"\uFEFFid,name\n1,Ada\n2,Zoë", true),
       }) {
    EXPECT_THAT(Read(text), ElementsAre(kAda, kZoe)) << text;
  }
}

TEST(Csv, CellsStayTheTextThatTheyAre) {
  EXPECT_THAT(Read("id,zip,a,b,c,d\n007,01569, x ,,5\" disk,true\n"),
              ElementsAre(R"(put 007 {"id":"007","zip":"01569","a":" x ","b":"",)"
                          R"("c":"5\" disk","d":"true"})"));
}

TEST(Csv, QuotedCellsHoldDelimitersQuotesAndLineBreaks) {
  EXPECT_THAT(Read("id,\"a\nb\"\n1,\"x,\"\"y\"\"\r\n\r\nz\"\n2\n"),
              ElementsAre(R"(put 1 {"id":"1","a\nb":"x,\"y\"\r\n\r\nz"})", Refused(6, "1 of")));
}

TEST(Csv, TheDelimiterIsTheOneThatFindsTheKey) {
  EXPECT_THAT(Read("id;a, b, c\n1;x, y\n"), ElementsAre(R"(put 1 {"id":"1","a, b, c":"x, y"})"));
  Options options = ById();
  options.delimiter = '^';
  EXPECT_THAT(Read("id^name\n1^Ada\n", options), ElementsAre(kAda));
}

TEST(Csv, BytesThatAreNotUtf8NameTheOption) {
  const std::string latin = "id,name\n1,Ada\n2,Zo\xEB\n";
  EXPECT_THAT(Read(latin), ElementsAre(kAda, Refused(3, "--encoding")));
  EXPECT_THAT(Read("id,Stra\xDF\n"), ElementsAre(Fails("--encoding")));
  EXPECT_THAT(Read(Utf16(u"id,name\n1,Ada\n", false)), ElementsAre(Fails("--encoding")));
  Options options = ById();
  options.encoding = "windows-1252";
  EXPECT_THAT(Read(latin, options), ElementsAre(kAda, kZoe));
  options.encoding = "ascii";
  EXPECT_THAT(Read(latin, options), ElementsAre(kAda, Fails("line 3: the input is not ascii")));
  options.encoding = "klingon";
  EXPECT_THAT(Read(latin, options), ElementsAre(Fails("iconv -l")));
}

TEST(Csv, NamesMayBeTypedInAnotherCaseOrWithSpaces) {
  Options options{.keys = {"customer_id"}, .renames = {{"_BIT1", "bit"}}};
  options.types = ById({"Unit-Price=number", "_bit1=bool"}).types;
  EXPECT_THAT(Read("Customer ID,unit price,_bit1\n7,2.50,1\n", options),
              ElementsAre(R"(put 7 {"Customer ID":"7","unit price":2.50,"bit":true})"));
  EXPECT_THAT(Read("ID,id\nx,y\n"), ElementsAre(StartsWith("put y")));
}

TEST(Csv, AHeaderThatDoesNotFitEndsTheInputWithTheRemedy) {
  EXPECT_THAT(
      Read("Title\nno,name\n1,Ada\n"),
      ElementsAre(Fails(R"(line 2: no header has the key "id"; this line has "no", "name")")));
  EXPECT_THAT(Read("id,_bit1\n1,2\n"), ElementsAre(Fails(R"(--rename "_bit1=bit1")")));
  EXPECT_THAT(Read("id,a,a\n1,2,3\n"), ElementsAre(Fails("--rename '#3=NAME'")));
  EXPECT_THAT(Read("id,a\n1,2\n", ById({"b=int"})), ElementsAre(Fails(R"(--type names "b")")));
  EXPECT_TRUE(absl::IsInvalidArgument(ReadAsFile("no\n1\n", ById()).status));
}

TEST(Csv, ARowThatCouldBeDataIsNeverSkippedAsATitle) {
  const std::string text = "From,today\nid,name\n1,Ada\n";
  EXPECT_THAT(Read(text), ElementsAre(Fails("--header-line 2")));
  Options options = ById();
  options.header_line = 2;
  EXPECT_THAT(Read(text, options), ElementsAre(kAda));
  options.header_line = 9;
  EXPECT_THAT(Read(text, options), ElementsAre(Fails("--header-line")));
}

TEST(Csv, ColumnsWithNoNameOfTheirOwnAreRenamedByPosition) {
  EXPECT_THAT(Read(",id\n0,1\n"), ElementsAre(Refused(2, "--rename '#1=NAME'")));
  Options options = ById();
  options.renames = {{"#1", "index"}, {"#4", "b"}};
  EXPECT_THAT(Read(",id,a,a\n0,1,2,3\n", options),
              ElementsAre(R"(put 1 {"index":"0","id":"1","a":"2","b":"3"})"));
}

TEST(Csv, ARaggedRowIsRefusedAlone) {
  EXPECT_THAT(Read("id,name\n1,Ada\n3\n4,Hopper, Grace\n5,Hopper,\n,x\n2,Zoë\n"),
              ElementsAre(kAda, Refused(3, "1 of the header's 2"), Refused(4, "has 3 cells"),
                          Refused(5, "has 3 cells"), Refused(6, "empty"), kZoe));
}

TEST(Csv, AnEmptyCellTooManyIsNotTakenForAHabitAfterOneRow) {
  EXPECT_THAT(Read("id,name\n5,Hopper,\n1,Ada\n"), ElementsAre(Refused(2, "has 3 cells"), kAda));
}

TEST(Csv, ATotalBelowTheRowsIsNoDocument) {
  const std::string text = "id,name,n\n1,Ada,2\ntotal,Ada,\nTotal,,2\n";
  EXPECT_THAT(Read(text),
              ElementsAre(StartsWith("put 1"), StartsWith("put total"), Refused(4, "--verbatim")));
  EXPECT_THAT(Read(text, {.keys = {"id"}, .verbatim = true}).back(), StartsWith("put Total"));
}

TEST(Csv, FootersAreRefusedAndRowsThatResembleThemAreNot) {
  for (const std::string footer : {"Total,3", "Total (2 items),", "\nExported on 2024-03-25,"}) {
    EXPECT_THAT(Read("id,name\n1,Ada\n" + footer).back(), testing::HasSubstr("--verbatim"));
  }
  EXPECT_THAT(Read("id,n\nmean,2\nsum,3\nNew York,\n\nParis,\n"),
              testing::AllOf(testing::SizeIs(4), testing::Each(StartsWith("put "))));
  EXPECT_THAT(Read("id,name\n--,----\n1,Ada\nID,Name\n"), ElementsAre(kAda));
}

TEST(Csv, ATitleThatNamesTheKeyIsNotTakenForTheHeader) {
  for (const std::string title : {"# sorted by name, id\n# more\n", "Sorted by,ID\n\n", "Id\n"}) {
    for (const std::string table : {"id,name\n1,Ada\n", "id;name\n1;Ada\n"}) {
      const auto read = Read(title + table);
      EXPECT_THAT(read, testing::Not(testing::Contains(StartsWith("put "))));
      EXPECT_THAT(read.back(), Fails("line 1 could be the header too"));
    }
  }
  EXPECT_THAT(Read("id,country\n1,ID\nb,ID\n"),
              ElementsAre(StartsWith("put 1"), StartsWith("put b")));
}

TEST(Csv, AQuoteLeftOpenCostsOneLine) {
  EXPECT_THAT(Read("id,name\n3,\"Grace\n1,Ada\n2,Zoë\n"),
              ElementsAre(Refused(2, "not closed"), kAda, kZoe));
  EXPECT_THAT(Read("id,name\n3,\"Grace\n1,\"Ada\"\n4,\"a \"b\" c\"\n2,Zoë\n"),
              ElementsAre(Refused(2, "quote"), kAda, Refused(4, "closing quote"), kZoe));
}

TEST(Csv, AQuoteThatStaysOpenPastTheSizeLimitIsAnError) {
  std::string text = "id,name\n1,Ada\n3,\"Grace\n";
  while (text.size() < kMaxRecordBytes + 200'000) text += "4," + std::string(1000, 'x') + "\n";
  EXPECT_THAT(ReadAsFile(text, ById()).Described(), ElementsAre(kAda, Fails("line 3: a quoted")));
}

TEST(Csv, TabSeparatedValuesNeedNoQuoting) {
  EXPECT_THAT(
      Read("id\ta\n1\t\"Hi\" she said\n2\t\"x\ty\"\n"),
      ElementsAre(R"(put 1 {"id":"1","a":"\"Hi\" she said"})", R"(put 2 {"id":"2","a":"x\ty"})"));
}

TEST(Csv, StrayQuotesNeverJoinTabSeparatedRowsUnasked) {
  const std::string text = "id\ta\n1\t\"Weird Al\n2\tx\n3\tSingle 12\"";
  EXPECT_THAT(Read(text), ElementsAre(AllOf(Fails("line 2"), Fails("--quoting none"))));
  EXPECT_THAT(Read(text, {.keys = {"id"}, .quoting = *ParseQuoting("none")}),
              ElementsAre(R"(put 1 {"id":"1","a":"\"Weird Al"})", StartsWith("put 2"),
                          R"(put 3 {"id":"3","a":"Single 12\""})"));
  EXPECT_THAT(Read(text, {.keys = {"id"}, .quoting = *ParseQuoting("csv")}),
              ElementsAre(R"(put 1 {"id":"1","a":"Weird Al\n2\tx\n3\tSingle 12"})"));
  EXPECT_THAT(Read("id\ta\r\n1\t\"x\ny\"\r\n"), ElementsAre(R"(put 1 {"id":"1","a":"x\ny"})"));
}

TEST(Csv, NamedTextsAreNull) {
  Options options = ById({"b=int"});
  options.nulls = {"", "N/A"};
  EXPECT_THAT(Read("id,a,b\n1,,N/A\n", options),
              ElementsAre(R"(put 1 {"id":"1","a":null,"b":null})"));
}

TEST(Csv, ADeleteReadsOnlyTheKey) {
  Options options = ById({"n=int"});
  options.op = Op::kDelete;
  EXPECT_THAT(Read("id,n\n1,junk\n", options), ElementsAre("delete 1"));
}

TEST(Csv, TypedKeysThatGiveOneIdHaveOneKeyText) {
  Options options = ById({"id=int", "day=date"});
  options.keys = {"id", "day"};
  const Reading reading = ReadAsFile("id,day\n007,2024-03-05\n7,5 Mar 2024\n", options);
  ASSERT_EQ(reading.records.size(), 2);
  EXPECT_EQ(reading.records[0].key, "7::2024-03-05");
  EXPECT_EQ(reading.records[1].key, "7::2024-03-05");
  EXPECT_EQ(reading.records[0].table, reading.records[1].table);
}

}  // namespace
}  // namespace couchsync::formats
