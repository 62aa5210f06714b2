#include "client/formats/source.h"

#include <fmt/format.h>

#include <array>
#include <filesystem>

#include "client/formats/csv_reader.h"
#include "client/formats/dead_letter.h"
#include "client/formats/input.h"
#include "client/formats/json_reader.h"
#include "client/formats/text.h"
#include "proto/support/error.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {
namespace {

// An input's format is chosen by this much of its start, at the most.
constexpr size_t kMaxSniffedBytes = 4096;

struct ForeignFile {
  std::string_view magic;
  std::string_view message;
};

constexpr auto kForeignFiles = std::to_array<ForeignFile>({
    {"PK\x03\x04", "a ZIP archive or a workbook. Unpack it, or save the sheet as CSV"},
    {"\xD0\xCF\x11\xE0", "an Excel workbook. Save the sheet as CSV"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd. Pipe it through zstdcat"},
    {"\xFD\x37zXZ", "compressed with xz. Pipe it through xzcat"},
    {"BZh91AY", "compressed with bzip2. Pipe it through bzcat"},
    {"PAR1\x15", "a Parquet file. Export it as JSON Lines or CSV"},
});

Format FormatOfName(const std::string& path) {
  std::filesystem::path name = Lowercase(path);
  if (name.extension() == ".gz") name = name.stem();
  const std::string extension = name.extension();
  if (extension.empty()) return Format::kAuto;
  return ParseFormat(extension.substr(1)).value_or(Format::kAuto);
}

// The start of the text without its spacing.
std::string Squeezed(std::string_view text) {
  std::string squeezed(text.substr(0, kMaxSniffedBytes));
  std::erase_if(squeezed, IsSpace);
  return squeezed;
}

}  // namespace

class Source::Impl {
 public:
  Impl(std::unique_ptr<Input> input, Options options, Format named)
      : input_(std::move(input)), options_(std::move(options)), named_(named) {}

  Input& input() { return *input_; }

  absl::StatusOr<Step> Next(Record& record) {
    while (!input_->interrupted()) {
      if (!encoding_chosen_) RETURN_IF_ERROR(ChooseEncoding());
      if (encoding_chosen_ && !reader_) ChooseReader();
      if (reader_) {
        ASSIGN_OR_RETURN(const bool filled, reader_->Next(*input_, record));
        if (filled) return Step::kRecord;
        if (input_->at_end()) return Step::kEnd;
      }
      const absl::StatusOr<bool> filled = input_->Fill();
      if (absl::IsDataLoss(filled.status())) {
        return absl::DataLossError(fmt::format("line {}: {}", reader_ ? reader_->line() : 1,
                                               couchdb_agent::Message(filled.status())));
      }
      if (!filled.ok()) return filled.status();
      if (!*filled) return Step::kIdle;
    }
    return absl::CancelledError("interrupted");
  }

 private:
  // Whether `start` is too short to tell if the input begins with `mark`.
  bool MayBecome(std::string_view start, std::string_view mark) const {
    return start.size() < mark.size() && mark.starts_with(start) && !input_->at_end() &&
           input_->pending().size() < kMaxSniffedBytes;
  }

  absl::Status ChooseEncoding() {
    const std::string_view start = input_->pending();
    for (const auto& [magic, message] : kForeignFiles) {
      if (MayBecome(start, magic)) return absl::OkStatus();
      if (start.starts_with(magic)) {
        return absl::FailedPreconditionError(fmt::format("the input is {}", message));
      }
    }
    const std::string squeezed = Squeezed(start);
    if (MayBecome(start, kByteOrderMark) || MayBecome(start, "\xFF\xFE") ||
        MayBecome(start, "\xFE\xFF") || MayBecome(squeezed, letter_opening_)) {
      return absl::OkStatus();
    }
    encoding_chosen_ = true;
    // Dead letters are UTF-8, whatever the input that they came from.
    if (start.starts_with(kByteOrderMark) || squeezed.starts_with(letter_opening_)) {
      return absl::OkStatus();
    }
    if (!options_.encoding.empty()) return input_->ConvertFrom(options_.encoding);
    const bool utf16 = start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF");
    return utf16 ? input_->ConvertFrom("UTF-16") : absl::OkStatus();
  }

  void ChooseReader() {
    if (input_->pending().starts_with(kByteOrderMark)) input_->Consume(kByteOrderMark.size());
    const std::string start = Squeezed(input_->pending());
    if (MayBecome(start, letter_opening_) || MayBecome(start, "null{") || MayBecome(start, "[{")) {
      return;
    }
    if (start.starts_with(letter_opening_) || IsJson(start)) {
      reader_ = std::make_unique<JsonReader>(options_);
      return;
    }
    if (options_.format == Format::kAuto) options_.format = named_;
    reader_ = std::make_unique<CsvReader>(options_);
  }

  bool IsJson(std::string_view start) const {
    const Format format = options_.format != Format::kAuto ? options_.format : named_;
    if (format != Format::kAuto) return format != Format::kCsv && format != Format::kTsv;
    // SQL Server puts the names of a CSV header in brackets.
    const bool array =
        start.starts_with('[') && (start.size() == 1 || !std::isalpha(start[1] & 0xff));
    return array || start.starts_with('{') || start == "null" || start.starts_with("null{") ||
           start.starts_with("nulln");
  }

  const std::unique_ptr<Input> input_;
  Options options_;
  // What the file's extension says.
  const Format named_;
  const std::string letter_opening_ = fmt::format("{{\"{}\"", kDeadLetterMark);
  bool encoding_chosen_ = false;
  std::unique_ptr<Reader> reader_;
};

absl::StatusOr<std::unique_ptr<Source>> Source::Open(const std::string& path, Options options) {
  ASSIGN_OR_RETURN(std::unique_ptr<Input> input, Input::Open(path));
  return std::unique_ptr<Source>(
      new Source(std::make_unique<Impl>(std::move(input), std::move(options), FormatOfName(path))));
}

Source::Source(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Source::~Source() = default;

absl::StatusOr<Step> Source::Next(Record& record) { return impl_->Next(record); }
// The next read meets the same failure.
void Source::AwaitInput() { impl_->input().Wait().IgnoreError(); }
int64_t Source::piped_lines() const { return impl_->input().piped_lines(); }
void Source::Interrupt() { impl_->input().Interrupt(); }
uint64_t Source::bytes_read() const { return impl_->input().bytes_read(); }
std::optional<uint64_t> Source::size() const { return impl_->input().size(); }

}  // namespace couchsync::formats
