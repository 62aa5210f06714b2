#include <fmt/format.h>

#include <ctime>

#include "absl/strings/str_replace.h"
#include "client/formats/source.h"
#include "service/couch/gzip.h"
#include "tests/benchmark/lab.h"
#include "tests/benchmark/workload.h"

namespace couchdb_agent::bench {
namespace {

namespace formats = couchsync::formats;

std::string AsArray(const Job& job) {
  std::string rows = absl::StrReplaceAll(job.JsonLines(), {{"\n", ",\n"}});
  rows.resize(rows.size() - 2);
  return "[\n" + rows + "\n]\n";
}

std::string AsDelimited(const Job& job, const char* delimiter) {
  std::string text;
  for (const Edit& edit : job.edits) {
    const Json document = job.table.Document(edit.key, edit.version);
    std::vector<std::string> names;
    std::vector<std::string> cells;
    for (const auto& [name, value] : document.items()) {
      names.push_back(name);
      cells.push_back(value.is_string() ? value.get<std::string>() : value.dump());
      if (value.is_array()) cells.back() = '"' + cells.back() + '"';
    }
    if (text.empty()) text = fmt::format("{}\n", fmt::join(names, delimiter));
    text += fmt::format("{}\n", fmt::join(cells, delimiter));
  }
  return text;
}

std::string AsEvents(const Job& job) {
  std::string text;
  for (const Edit& edit : job.edits) {
    text += fmt::format(R"({{"before":null,"after":{},"source":{{"table":"orders"}},"op":"c"}})",
                        job.table.Document(edit.key, edit.version).dump());
    text += '\n';
  }
  return text;
}

Sample Parse(const Job& job, const std::string& path, const formats::Options& options) {
  const std::clock_t start = std::clock();
  const auto source = Require(formats::Source::Open(path, options));
  formats::Record record;
  size_t rows = 0;
  while (Require(source->Next(record)) == formats::Step::kRecord) {
    Require(record.kind == formats::Record::Kind::kChange, record.reason);
    ++rows;
  }
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  Require(rows == job.edits.size(), "rows were lost");
  return {rows / seconds, {{"MB/s", source->bytes_read() / seconds / 1e6}}};
}

std::vector<Contender> Formats(Lab& lab) {
  const Job job{.edits = FirstKeys(lab.Scaled(50'000), 0)};
  const auto folder = std::make_shared<test::TempDir>();
  const auto file = [&](const std::string& ending, const std::string& content,
                        const formats::Options& options = {}) -> Contender {
    const std::string path = folder->Write("orders." + ending, content);
    return {ending, [job, folder, path, options] { return Parse(job, path, options); }};
  };
  formats::Options typed;
  for (const char* type : {"customer=long", "total=decimal", "weight=double", "paid=boolean",
                           "due_on=date", "placed_at=offset_date_time"}) {
    typed.types.push_back(Require(formats::ParseTypeDeclaration(type)));
  }
  const std::string lines = job.JsonLines();
  const std::string csv = AsDelimited(job, ",");
  return {file("jsonl", lines),
          file("jsonl.gz", Require(couch::Gzip(lines))),
          file("json", AsArray(job)),
          file("csv", csv),
          file("typed.csv", csv, typed),
          file("tsv", AsDelimited(job, "\t")),
          file("debezium", AsEvents(job), {.format = formats::Format::kDebezium})};
}

}  // namespace

std::vector<Workload> ParseWorkloads() {
  return {{"parse", "50,000 rows read from a file of each format", "rows per CPU second", Formats}};
}

}  // namespace couchdb_agent::bench
