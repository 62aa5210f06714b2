#include <fmt/format.h>
#include <sys/stat.h>

#include <random>
#include <thread>

#include "tests/formats/gzip.h"
#include "tests/formats/reading.h"
#include "tests/support/files.h"
#include "tests/support/matchers.h"

namespace couchsync::formats {
namespace {

using couchdb_agent::test::IsOkAndHolds;
using couchdb_agent::test::TempDir;

TEST(Source, ReadsGzipWhateverTheFileIsCalled) {
  EXPECT_THAT(Read(Gzip("id\n1\n")), ElementsAre(R"(put 1 {"id":"1"})"));
}

TEST(Source, ReadsGzipFilesThatWereJoined) {
  EXPECT_THAT(Read(Gzip("id\n1") + Gzip("2\n3\n")),
              ElementsAre(R"(put 12 {"id":"12"})", R"(put 3 {"id":"3"})"));
}

TEST(Source, ACutGzipIsAnErrorAndItsLastRowIsNotTakenForWhole) {
  const std::string packed = Gzip("id,name\n1,Ada\n2,Grace Hopper");
  for (size_t size = 2; size < packed.size(); ++size) {
    const Reading reading = ReadAsFile(packed.substr(0, size), ById());
    EXPECT_THAT(reading.Described().back(), Fails("cut off")) << size;
    EXPECT_LE(reading.records.size(), 1) << size;
  }
}

TEST(Source, ADamagedGzipIsAnError) {
  std::string packed = Gzip("id\n1\n");
  packed[packed.size() - 6] ^= 1;
  EXPECT_THAT(ReadAsFile(packed, ById()).Described().back(), Fails("damaged"));
}

TEST(Source, UnzipsMoreThanOnePiece) {
  std::string text = "id,text\n";
  for (int i = 0; i < 3000; ++i) text += fmt::format("{},{}\n", i, std::string(200, 'x'));
  const Reading reading = ReadAsFile(Gzip(text), ById());
  EXPECT_OK(reading.status);
  ASSERT_EQ(reading.records.size(), 3000);
  EXPECT_EQ(reading.records.back().line, 3001);
}

TEST(Source, TheFlagBeatsTheExtensionWhichBeatsTheContent) {
  Options options{.keys = {"{id}"}};
  EXPECT_THAT(ReadAsFile(Gzip("{id}\n1\n"), options, "DATA.CSV.GZ").Described(),
              ElementsAre(R"(put 1 {"{id}":"1"})"));
  options.format = Format::kCsv;
  EXPECT_THAT(ReadAsFile("{id}\n1\n", options, "data.json").Described(),
              ElementsAre(R"(put 1 {"{id}":"1"})"));
}

TEST(Source, AnEmptyInputHasNoRecords) {
  for (const std::string_view text : {"", "\n\n", "\xEF\xBB\xBF", "[]", " [ ]\n", "id,name\n"}) {
    EXPECT_THAT(Read(text), IsEmpty()) << text;
  }
}

TEST(Source, NamesAFileThatItCannotRead) {
  const TempDir folder;
  EXPECT_THAT(ReadPath(folder.File("absent.csv"), {}).Described(),
              ElementsAre(Fails("absent.csv")));
  EXPECT_THAT(ReadPath(folder.path(), {}).Described(), ElementsAre(Fails("directory")));
  EXPECT_THAT(Read("PK\x03\x04 and so on"), ElementsAre(Fails("save the sheet as CSV")));
}

TEST(Source, CountsTheBytesOfTheFile) {
  const TempDir folder;
  const std::string packed = Gzip("id\n1\n");
  ASSERT_OK_AND_ASSIGN(const auto source, Source::Open(folder.Write("a", packed), ById()));
  EXPECT_EQ(source->size(), packed.size());
  EXPECT_EQ(source->bytes_read(), 0);
  Record record;
  EXPECT_THAT(source->Next(record), IsOkAndHolds(Step::kRecord));
  EXPECT_EQ(source->bytes_read(), packed.size());
}

// A reader that was descheduled may find the pipe idle before any row.
absl::StatusOr<Step> NextPastIdle(Source& source, Record& record) {
  const absl::StatusOr<Step> step = source.Next(record);
  return step.ok() && *step == Step::kIdle ? source.Next(record) : step;
}

TEST(Source, YieldsEachRowOfASlowPipeAsItArrives) {
  for (const auto& [first, second] :
       {std::pair("{\"id\":1}\n", "{\"id\":2}\n"), std::pair("id\r\n1\r\n", "2\r\n"),
        std::pair("[{\"id\":1}", ",{\"id\":2}]")}) {
    Pipe pipe;
    ASSERT_OK_AND_ASSIGN(const auto source, Source::Open(pipe.path(), ById()));
    EXPECT_EQ(source->size(), std::nullopt);
    Record record;
    for (const auto& [text, key] : {std::pair(first, "1"), std::pair(second, "2")}) {
      pipe.Write(text);
      EXPECT_THAT(NextPastIdle(*source, record), IsOkAndHolds(Step::kRecord));
      EXPECT_EQ(record.key, key);
      EXPECT_THAT(source->Next(record), IsOkAndHolds(Step::kIdle));
    }
    pipe.Close();
    EXPECT_THAT(source->Next(record), IsOkAndHolds(Step::kEnd));
  }
}

TEST(Source, InterruptEndsTheWaitForAPipeThatHasNoWriterYet) {
  const TempDir folder;
  ASSERT_EQ(mkfifo(folder.File("pipe").c_str(), 0600), 0);
  ASSERT_OK_AND_ASSIGN(const auto source, Source::Open(folder.File("pipe"), ById()));
  Record record;
  EXPECT_THAT(source->Next(record), IsOkAndHolds(Step::kIdle));
  const std::jthread user([&] { source->Interrupt(); });
  EXPECT_TRUE(absl::IsCancelled(source->Next(record).status()));
  EXPECT_TRUE(absl::IsCancelled(source->Next(record).status()));
}

// The text before and after the long value of a row, and the text of a small row, with a header.
struct Shape {
  std::string header, before, after, small;
};

TEST(Source, ReadsARowOfNineMegabytesAndRefusesALargerOneAlone) {
  for (const Shape& shape : {Shape{"\n", R"({"id":1,"v":")", "\"}\n", "{\"id\":2}\n"},
                             Shape{"[\n", R"({"id":1,"v":")", "\"},\n", "{\"id\":2}]"},
                             Shape{"id,v\n", "1,\"", "\"\n", "2,x\n"}}) {
    const auto row = [&](size_t bytes) {
      return shape.before + std::string(bytes, 'x') + shape.after;
    };
    const Reading reading = ReadAsFile(
        shape.header + row(9'000'000) + row(kMaxRecordBytes + 200'000) + shape.small, ById());
    EXPECT_OK(reading.status);
    ASSERT_EQ(reading.records.size(), 3);
    EXPECT_GT(reading.records[0].change.ByteSizeLong(), 9'000'000);
    EXPECT_EQ(reading.records[1].code, v1::REFUSAL_CODE_TOO_LARGE);
    EXPECT_EQ(reading.records[1].line, 3);
    EXPECT_EQ(reading.records[2].key, "2");
    EXPECT_EQ(reading.records[2].line, 4);
  }
}

TEST(Source, DamagedInputsReadTheSameInAnyPiecesAndGiveOnlyValidMessages) {
  const std::vector<std::string> samples = {
      "T\n\nid;d;n\r\n1;\"a\"\"\n;b\";1,5\r\n2;2024-01-02;\n",
      "{\"id\":1,\"d\":\"5 Mar 2024\"}\n{\n \"id\": \"\\\"\",\n \"n\": [1e3,{}]\n}{\"id\":3}\n",
      R"({"total_rows":1,"rows":[{"id":"a","key":"a","value":{"rev":"1"},"doc":{"id":1}},2]})",
      R"({"schema":{"type":"struct","fields":[{"field":"n","type":"bytes"}]},)"
      R"("payload":{"id":1,"n":"AA==","__op":"c"}})"};
  const std::string alphabet = std::string("\"\\{}[],;:\n\r\t 0-e\xff\xEF") + '\0';
  constexpr unsigned kSeed = 20240305;
  std::mt19937 random(kSeed);
  for (int round = 0; round < 600; ++round) {
    std::string text = samples[round % samples.size()];
    for (unsigned edits = 1 + random() % 3; edits > 0; --edits) {
      const size_t position = random() % text.size();
      const size_t removed = random() % 3;
      text.replace(position, removed, 1, alphabet[random() % alphabet.size()]);
    }
    SCOPED_TRACE(fmt::format("seed {}, round {}: {}", kSeed, round, text));
    EXPECT_THAT(Read(text, ById({"n=decimal"})),
                testing::Each(testing::Not(StartsWith("agent fails"))));
  }
}

}  // namespace
}  // namespace couchsync::formats
