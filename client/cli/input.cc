#include "client/cli/input.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/cli/exit_code.h"
#include "client/lib/files.h"
#include "fmt/format.h"
#include "fmt/ranges.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"
#include "proto/support/status_macros.h"

namespace couchsync::cli {
namespace {

// Removes a member such as {"born": "date"} from `file`, and gives its pairs as "born=date".
absl::StatusOr<std::vector<std::string>> TakePairs(google::protobuf::Struct& file,
                                                   const std::string& name) {
  std::vector<std::string> pairs;
  if (!file.fields().contains(name)) return pairs;
  const absl::Status wrong =
      absl::InvalidArgumentError(fmt::format("\"{}\" must be an object of strings", name));
  if (!file.fields().at(name).has_struct_value()) return wrong;
  for (const auto& member : file.fields().at(name).struct_value().fields()) {
    if (!member.second.has_string_value()) return wrong;
    pairs.push_back(member.first + "=" + member.second.string_value());
  }
  file.mutable_fields()->erase(name);
  std::ranges::sort(pairs);
  return pairs;
}

absl::Status ParseJson(const std::string& json, google::protobuf::Message& message) {
  const auto status = google::protobuf::util::JsonStringToMessage(json, &message);
  if (status.ok()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrJoin(
      absl::StrSplit(std::string(status.message()), absl::ByAnyChar("\n^ "), absl::SkipEmpty()),
      " "));
}

// A later declaration for a column replaces an earlier one.
void DeclareType(formats::DeclaredType type, formats::Options& options) {
  std::erase_if(options.types,
                [&](const auto& old) { return old.column.name() == type.column.name(); });
  options.types.push_back(std::move(type));
}

absl::Status DeclareColumns(const std::vector<std::string>& types,
                            const std::vector<std::string>& renames, formats::Options& options) {
  for (const std::string& text : types) {
    ASSIGN_OR_RETURN(auto type, formats::ParseTypeDeclaration(text));
    DeclareType(std::move(type), options);
  }
  for (const std::string& text : renames) {
    ASSIGN_OR_RETURN(auto rename, formats::ParseRename(text));
    std::erase_if(options.renames, [&](const auto& old) { return old.first == rename.first; });
    options.renames.push_back(std::move(rename));
  }
  return absl::OkStatus();
}

// The file is the protocol's Entity as JSON, with `types` and `renames` beside its own fields.
absl::Status ReadEntityFile(const std::string& path, Input& input) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  google::protobuf::Struct file;
  RETURN_IF_ERROR(ParseJson(std::string(absl::StripPrefix(text, "\xEF\xBB\xBF")), file));
  ASSIGN_OR_RETURN(const auto types, TakePairs(file, "types"));
  ASSIGN_OR_RETURN(const auto renames, TakePairs(file, "renames"));
  std::string rest;
  std::ignore = google::protobuf::util::MessageToJsonString(file, &rest);
  v1::Entity& entity = input.entity;
  RETURN_IF_ERROR(ParseJson(rest, entity));

  for (const v1::Column& column : entity.columns()) DeclareType({column}, input.options);
  const auto& keys =
      entity.key_mapping().keys().empty() ? entity.keys() : entity.key_mapping().keys();
  input.options.keys.assign(keys.begin(), keys.end());
  entity.clear_columns();
  entity.clear_keys();
  if (entity.has_key_mapping()) entity.mutable_key_mapping()->clear_keys();
  return DeclareColumns(types, renames, input.options);
}

absl::Status ApplyKeyFlags(const InputFlags& flags, Input& input) {
  if (!flags.keys.empty()) input.options.keys.clear();
  for (const std::string& list : flags.keys) {
    for (const absl::string_view key : absl::StrSplit(list, ',')) {
      input.options.keys.emplace_back(absl::StripAsciiWhitespace(key));
      if (input.options.keys.back().empty()) {
        return absl::InvalidArgumentError("--key has an empty column name.");
      }
    }
  }
  v1::Entity& entity = input.entity;
  if (flags.key_prefix) entity.mutable_key_mapping()->set_prefix(*flags.key_prefix);
  if (flags.key_suffix) entity.mutable_key_mapping()->set_suffix(*flags.key_suffix);
  if (flags.key_separator) entity.mutable_key_mapping()->set_separator(*flags.key_separator);
  if (entity.key_mapping().has_separator()) {
    input.options.key_separator = entity.key_mapping().separator();
  }
  // Keys sort as their ids do, and with this byte (a::b, c) and (a, b::c) still differ.
  input.options.key_separator += '\0';
  return absl::OkStatus();
}

absl::Status ApplyFormatFlags(const InputFlags& flags, formats::Options& options) {
  const auto parse = [](const std::string& word, auto parser, auto& value) -> absl::Status {
    if (word.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(value, parser(word));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(parse(flags.format, formats::ParseFormat, options.format));
  RETURN_IF_ERROR(parse(flags.op, formats::ParseOp, options.op));
  RETURN_IF_ERROR(parse(flags.quoting, formats::ParseQuoting, options.quoting));
  RETURN_IF_ERROR(parse(flags.date_order, formats::ParseDateOrder, options.date_order));
  RETURN_IF_ERROR(parse(flags.decimal_mark, formats::ParseDecimalMark, options.decimal_mark));
  RETURN_IF_ERROR(parse(flags.delimiter, formats::ParseDelimiter, options.delimiter));
  options.nulls = flags.nulls;
  options.header_line = flags.header_line;
  options.encoding = flags.encoding;
  options.verbatim = flags.verbatim;
  options.mix_tables = flags.mix_tables;
  return DeclareColumns(flags.types, flags.renames, options);
}

}  // namespace

std::string Input::Fingerprint() const {
  std::vector<std::string> types;
  types.reserve(options.types.size());
  for (const formats::DeclaredType& type : options.types) {
    types.push_back(fmt::format("{} {} {}", type.column.SerializeAsString(), type.ticks_per_second,
                                type.scale ? fmt::to_string(*type.scale) : ""));
  }
  return fmt::format(
      "{}",
      std::tuple(static_cast<int>(options.format), static_cast<int>(options.op), options.keys,
                 options.renames, types, static_cast<int>(options.date_order),
                 static_cast<int>(options.quoting), options.decimal_mark.value_or(0), options.nulls,
                 options.delimiter.value_or(0), options.header_line.value_or(0), options.encoding,
                 options.verbatim, options.mix_tables, entity.SerializeAsString()));
}

absl::StatusOr<Input> ResolveInput(const InputFlags& flags) {
  const bool names_stdin = flags.path == "/dev/stdin" || flags.path == "/dev/fd/0";
  Input input{.path = names_stdin ? "-" : flags.path};
  if (!flags.entity_file.empty()) {
    if (const absl::Status status = ReadEntityFile(flags.entity_file, input); !status.ok()) {
      return UsageError(
          fmt::format("--entity {}: {}", flags.entity_file, couchdb_agent::Message(status)));
    }
  }
  if (!flags.db.empty()) input.entity.set_name(flags.db);
  RETURN_IF_ERROR(AsUsageError(ApplyKeyFlags(flags, input)));
  RETURN_IF_ERROR(AsUsageError(ApplyFormatFlags(flags, input.options)));
  return input;
}

}  // namespace couchsync::cli
