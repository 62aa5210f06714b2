#pragma once

// The type table: which kind of value each source type takes, and the shapes it can be written in.

#include <string>

#include "absl/status/status.h"
#include "couchdb/agent/v1/data.pb.h"
#include "proto/support/error.h"

namespace couchdb_agent::mapping {

struct TypeRule {
  v1::DataType type;
  v1::Value::KindCase kind;
  v1::TargetType usual;
  // Unspecified when there is none.
  v1::TargetType alternative;
};

// Null for an unspecified or unknown type.
const TypeRule* RuleOfType(v1::DataType type);

// The rule for a value whose column has no type. Null for a kind that stands for no source value.
const TypeRule* RuleOfKind(v1::Value::KindCase kind);

// OK if `target` is unspecified or a shape that the rule allows.
absl::Status CheckTarget(const TypeRule& rule, v1::TargetType target);

// The name that the manual uses, such as BIG_DECIMAL.
std::string TypeName(v1::DataType type);

}  // namespace couchdb_agent::mapping
