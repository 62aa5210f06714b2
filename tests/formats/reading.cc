#include "tests/formats/reading.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <array>
#include <thread>

#include "proto/support/error.h"
#include "proto/support/settings.h"
#include "service/mapping/entity_mapper.h"
#include "tests/support/files.h"

namespace couchsync::formats {
namespace {

namespace mapping = couchdb_agent::mapping;
using couchdb_agent::Message;

absl::StatusOr<mapping::MappedBatch> MapRecord(const Record& record) {
  v1::Entity entity;
  entity.set_name("t");
  entity.mutable_keys()->Add(record.table->keys.begin(), record.table->keys.end());
  v1::Settings settings;
  EXPECT_TRUE(couchdb_agent::ResolveSettings(settings).ok());
  const auto mapper = mapping::EntityMapper::Create(entity, settings);
  if (!mapper.ok()) return mapper.status();
  v1::WriteBatchRequest batch;
  *batch.mutable_columns() = record.table->columns;
  *batch.add_changes() = record.change;
  // The trip over the wire checks UTF-8 and depth.
  EXPECT_TRUE(batch.ParseFromString(batch.SerializeAsString()));
  return (*mapper)->Map(batch);
}

}  // namespace

Options ById(const std::vector<std::string>& types) {
  Options options{.keys = {"id"}};
  for (const std::string& type : types) options.types.push_back(*ParseTypeDeclaration(type));
  return options;
}

std::string Describe(const Record& record) {
  if (record.kind == Record::Kind::kRefused) {
    return fmt::format("refused line {}: {}. {}", record.line, record.reason, record.remedy);
  }
  if (record.kind == Record::Kind::kTruncate) return "truncate " + record.table->name;
  if (record.kind == Record::Kind::kSkipped) return "skipped";
  const auto mapped = MapRecord(record);
  if (!mapped.ok()) return "agent fails: " + Message(mapped.status());
  if (!mapped->refused.empty()) return "agent refuses: " + mapped->refused.front().reason();
  const mapping::Change& change = mapped->changes.front();
  constexpr std::array kActions = {"insert", "put", "patch", "delete"};
  std::string text = fmt::format("{} {}", kActions.at(static_cast<int>(change.action)), change.id);
  if (!change.body.empty()) text += " " + change.body;
  if (!change.old_id.empty()) text += " replacing " + change.old_id;
  return text;
}

Lines Reading::Described() const {
  Lines lines;
  for (const Record& record : records) lines.push_back(Describe(record));
  if (!status.ok()) lines.push_back("error: " + Message(status));
  return lines;
}

Reading ReadPath(const std::string& path, const Options& options) {
  const auto source = Source::Open(path, options);
  Reading reading{.status = source.status()};
  Record record;
  while (reading.status.ok()) {
    const absl::StatusOr<Step> step = (*source)->Next(record);
    reading.status = step.status();
    if (!step.ok() || *step == Step::kEnd) break;
    if (*step == Step::kRecord) reading.records.push_back(record);
  }
  return reading;
}

Reading ReadAsFile(std::string_view content, const Options& options, std::string_view name) {
  const couchdb_agent::test::TempDir folder;
  return ReadPath(folder.Write(name, content), options);
}

Lines Read(std::string_view content, const Options& options) {
  Lines lines = ReadAsFile(content, options).Described();
  Pipe pipe;
  const std::string path = pipe.path();
  const std::jthread writer([&] {
    for (size_t i = 0; i < content.size(); ++i) pipe.Write(content.substr(i, 1));
    pipe.Close();
  });
  EXPECT_EQ(ReadPath(path, options).Described(), lines) << "read a byte at a time";
  pipe.Drain();
  return lines;
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  EXPECT_EQ(pipe2(ends.data(), O_DIRECT | O_CLOEXEC), 0);
  // Room for 256 writes, so that the threads need not take turns for every byte.
  fcntl(ends[0], F_SETPIPE_SZ, 1 << 20);
  read_end_ = Descriptor(ends[0]);
  write_end_ = Descriptor(ends[1]);
}

std::string Pipe::path() const { return fmt::format("/dev/fd/{}", read_end_.get()); }

void Pipe::Write(std::string_view bytes) {
  EXPECT_EQ(write(write_end_.get(), bytes.data(), bytes.size()), std::ssize(bytes));
}

void Pipe::Drain() {
  std::array<char, 4096> dropped{};
  while (read(read_end_.get(), dropped.data(), dropped.size()) > 0) continue;
}

}  // namespace couchsync::formats
