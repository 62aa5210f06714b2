// Times the reading of each input format, and the sorter, in CPU time on one thread. Build it with
// the release preset and -DBUILD_TESTING=ON. An argument runs only the cases whose name holds it.

#include <fmt/format.h>

#include <ctime>
#include <functional>
#include <stdexcept>

#include "client/formats/sorter.h"
#include "client/formats/source.h"
#include "tests/formats/events.h"
#include "tests/formats/gzip.h"
#include "tests/support/files.h"

namespace couchsync::formats {
namespace {

constexpr int kRows = 600'000;

struct Case {
  std::string name;
  std::string head;
  std::function<std::string(int)> row;
  std::string tail;
  std::vector<std::string> types;
  int rows = kRows;
  bool gzip = false;
};

std::string Id(int row) { return fmt::format("{:08x}", row * 2654435761U); }

std::string Object(int row, size_t note_bytes = 12) {
  return fmt::format(
      R"({{"id":"{}","name":"Customer {}","count":{},"price":{}.25,"born":19807,"note":"{}"}})",
      Id(row), row, row % 977, row % 89, std::string(note_bytes, 'n'));
}

std::string CsvRow(int row) {
  return fmt::format("{},Customer {},{},{}.25,2024-03-25,\"nnnnnn, nnnn\"\n", Id(row), row,
                     row % 977, row % 89);
}

std::string BareEvent(int row) {
  return Envelope("c", "null", Object(row),
                  R"("version":"3.0.0.Final","connector":"postgresql","name":"shop",)"
                  R"("ts_ms":1711375509000,"snapshot":"false","db":"shop","schema":"public",)"
                  R"("table":"customers","txId":771,"lsn":24023128,"xmin":null)");
}

std::string EventWithSchema(int row) {
  static const std::string kFields = [] {
    std::string fields = EnvelopeFields(
        R"({"type":"string","optional":false,"field":"id"},)"
        R"({"type":"string","optional":true,"field":"name"},)"
        R"({"type":"int32","optional":true,"field":"count"},)"
        R"({"type":"double","optional":true,"field":"price"},)"
        R"({"type":"int32","optional":true,"name":"io.debezium.time.Date","field":"born"},)"
        R"({"type":"string","optional":true,"field":"note"})");
    // As much again as the schemas of `source` and `transaction` take.
    for (int i = 0; i < 24; ++i) fields += R"(,{"type":"string","optional":true,"field":"other"})";
    return fields;
  }();
  return WithSchema(kFields, BareEvent(row));
}

void Report(std::string_view name, int rows, size_t bytes, std::clock_t start) {
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  fmt::print("{:<24} {:>5} B/row {:>9.0f} rows/s {:>6.0f} MB/s {:>6.3f} s\n", name, bytes / rows,
             rows / seconds, bytes / seconds / 1e6, seconds);
}

void TimeReading(const Case& input) {
  std::string text = input.head;
  for (int row = 0; row < input.rows; ++row) text += input.row(row);
  text += input.tail;
  const couchdb_agent::test::TempDir folder;
  const std::string path = folder.Write("input", input.gzip ? Gzip(text) : text);
  Options options{.keys = {"id"}};
  for (const std::string& type : input.types) options.types.push_back(*ParseTypeDeclaration(type));

  const std::clock_t start = std::clock();
  const auto source = Source::Open(path, options).value();
  int changes = 0;
  for (Record record; source->Next(record).value() == Step::kRecord;) {
    changes += record.kind == Record::Kind::kChange;
  }
  if (changes != input.rows) throw std::runtime_error(input.name + " lost rows");
  Report(input.name, changes, text.size(), start);
}

void TimeSorting(std::string_view name, size_t memory_bytes) {
  std::vector<std::string> keys(kRows);
  for (int row = 0; row < kRows; ++row) keys[row] = Id(row);
  const std::string payload = Object(0);

  const std::clock_t start = std::clock();
  Sorter sorter(memory_bytes);
  for (const std::string& key : keys) sorter.Add(key, payload).IgnoreError();
  int rows = 0;
  for (Sorter::Entry entry; sorter.Next(entry).value();) ++rows;
  if (rows != kRows) throw std::runtime_error("the sorter lost rows");
  Report(name, rows, rows * payload.size(), start);
}

void TimeAll(std::string_view filter) {
  const auto line = [](int row) { return Object(row) + '\n'; };
  const std::string header = "id,name,count,price,born,note\n";
  const std::vector<Case> cases = {
      {"jsonl", "", line},
      {"jsonl gzip", "", line, "", {}, kRows, true},
      {"jsonl large", "", [](int row) { return Object(row, 800) + '\n'; }, "", {}, kRows / 4},
      {"jsonl typed", "", line, "", {"price=decimal"}},
      {"json array", "[", [](int row) { return (row > 0 ? ",\n" : "") + Object(row); }, "]"},
      {"csv", header, CsvRow},
      {"csv typed", header, CsvRow, "", {"count=integer", "price=decimal", "born=date"}},
      {"debezium", "", BareEvent, "", {}, kRows / 4},
      {"debezium with schema", "", EventWithSchema, "", {}, kRows / 8}};
  const auto wanted = [&](std::string_view name) { return name.find(filter) != name.npos; };
  for (const Case& input : cases) {
    if (wanted(input.name)) TimeReading(input);
  }
  if (wanted("sort in memory")) TimeSorting("sort in memory", 128 << 20);
  if (wanted("sort on disk")) TimeSorting("sort on disk", 8 << 20);
}

}  // namespace
}  // namespace couchsync::formats

int main(int argc, char** argv) {
  try {
    couchsync::formats::TimeAll(argc > 1 ? argv[1] : "");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
