#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/config.pb.h"
#include "proto/support/error.h"

namespace couchdb_agent::mapping {

// Above the longest key that PostgreSQL, MySQL or SQL Server can index.
inline constexpr size_t kMaxIdBytes = 4096;

// How an entity's key values become a document id: the prefix, the values and the suffix, joined
// by the separator. Users' databases hold these ids, so the format must never change.
//
// If the joined values hold the separator anywhere but at the joints, they could be split in more
// than one way. The byte length of each value but the last then follows them, after a `~`:
//
//   (a, b)     a::b          (a::b, c)  a::b::c~4
//   (a:b, c)   a:b::c        (a, b::c)  a::b::c~1
//
// Such an id has more separators than an ordinary one and its lengths say where to split it, so two
// keys never share an id, and no character is reserved in ordinary keys.
class IdFormat {
 public:
  // A failed status has the reason as its message.
  static absl::StatusOr<IdFormat> Create(const v1::Entity& entity);

  // The key's columns or fields, in order. Empty for an entity that is only read.
  const std::vector<std::string>& keys() const { return keys_; }

  bool IsKey(std::string_view name) const;

  // The id for the texts of the key's values, one for each key.
  std::string Join(std::span<const std::string> parts) const;

  // OK if a document may be written under `id`, which Join made from `parts`.
  absl::Status Check(std::span<const std::string> parts, std::string_view id) const;

 private:
  std::vector<std::string> keys_;
  std::string separator_ = "::";
  // The prefix and the suffix, each with its separator.
  std::string head_;
  std::string tail_;
};

}  // namespace couchdb_agent::mapping
