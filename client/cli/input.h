#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/options.h"
#include "client/lib/agent.h"

namespace couchsync::cli {

// The flags that say what to read and where it belongs, as they were typed.
struct InputFlags {
  std::string path;
  std::string db;
  std::string entity_file;
  std::string format;
  std::string op;
  std::vector<std::string> keys;
  std::optional<std::string> key_prefix;
  std::optional<std::string> key_suffix;
  std::optional<std::string> key_separator;
  std::vector<std::string> types;
  std::vector<std::string> renames;
  std::vector<std::string> nulls;
  std::string date_order;
  std::string decimal_mark;
  std::string delimiter;
  std::string quoting;
  std::string encoding;
  std::optional<int> header_line;
  bool verbatim = false;
  bool mix_tables = false;
};

// The same, checked and merged with the entity file.
struct Input {
  std::string path;  // "-" is standard input.
  formats::Options options;
  // The pattern of each table's entity, which lacks the keys. With no name, each table has its own.
  v1::Entity entity;

  bool is_stdin() const { return path == "-"; }
  // Text that differs between inputs which would give other rows from the same bytes.
  std::string Fingerprint() const;
};

// A flag wins over the entity file.
absl::StatusOr<Input> ResolveInput(const InputFlags& flags);

}  // namespace couchsync::cli
