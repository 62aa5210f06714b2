#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "couchdb/agent/v1/error.pb.h"

namespace couchdb_agent {

namespace v1 = ::couchdb::agent::v1;

// The trailing metadata in which a failed call carries its v1::Error.
inline constexpr char kErrorMetadataKey[] = "couchdb-agent-error-bin";

// A failure with the title and retry rule of `code`. An empty `remedy` takes the code's usual one.
absl::Status MakeError(v1::ErrorCode code, std::string_view detail, std::string_view remedy = {});

// A status that carries `error` whole. Its code is the gRPC code that callers see, and its message
// reads "Title: detail. Remedy".
absl::Status ToStatus(const v1::Error& error);

// The error that a failed status carries; one from elsewhere becomes an internal error.
v1::Error ToError(const absl::Status& status);

// Whether `status` is a failure of this kind.
bool HasCode(const absl::Status& status, v1::ErrorCode code);

// The status message, in the string type that the standard library and fmt take.
inline std::string Message(const absl::Status& status) { return std::string(status.message()); }

}  // namespace couchdb_agent
