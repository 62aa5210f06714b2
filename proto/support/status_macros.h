#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// Returns the status of `expression` from the enclosing function unless it is OK.
#define RETURN_IF_ERROR(expression)                                            \
  do {                                                                         \
    if (absl::Status failure_ = (expression); !failure_.ok()) return failure_; \
  } while (false)

#define COUCHDB_AGENT_PASTE_TOKENS(a, b) a##b
#define COUCHDB_AGENT_PASTE(a, b) COUCHDB_AGENT_PASTE_TOKENS(a, b)

// Moves the value of a StatusOr into `target`, which may be a declaration, or returns its status.
#define ASSIGN_OR_RETURN(target, ...)                          \
  auto COUCHDB_AGENT_PASTE(result_, __LINE__) = (__VA_ARGS__); \
  if (!COUCHDB_AGENT_PASTE(result_, __LINE__).ok())            \
    return COUCHDB_AGENT_PASTE(result_, __LINE__).status();    \
  target = *std::move(COUCHDB_AGENT_PASTE(result_, __LINE__)) /* NOLINT(*-macro-parentheses) */
