#pragma once

// What a response that is no success means. Pure functions.

#include <string_view>

#include "absl/status/status.h"
#include "service/couch/transport.h"

namespace couchdb_agent::couch {

// What may turn a failure into a success.
enum class Recovery {
  kNone,
  // Another node, but never this one again.
  kOtherNode,
  // Another node, or this one after a while.
  kRetry,
  // Another node, if this one is behind and the others know better.
  kSecondOpinion,
  // The same node, at a lower rate.
  kSlowDown,
};

struct Failure {
  absl::Status status;
  Recovery recovery = Recovery::kNone;
  int http_status = 0;
};

inline bool Succeeded(const Response& response) {
  return response.ending == Ending::kAnswered && response.reply.status / 100 == 2;
}

// Gives a failed response its title and remedy. `request` names the request and its node.
Failure Classify(const Response& response, std::string_view request, const Identity& identity);

// Whether the server may have acted on a request without this response saying so.
bool IsUncertain(const Response& response);

// Whether the response refuses the user and password, as opposed to what the user asked for.
bool RefusesLogin(const Response& response);

}  // namespace couchdb_agent::couch
