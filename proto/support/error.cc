#include "proto/support/error.h"

#include <algorithm>
#include <array>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace couchdb_agent {
namespace {

constexpr char kPayloadType[] = "type.googleapis.com/couchdb.agent.v1.Error";

struct ErrorKind {
  v1::ErrorCode code;
  absl::StatusCode status;
  bool retryable;
  const char* title;
  const char* remedy;
};

using enum absl::StatusCode;

constexpr auto kErrorKinds = std::to_array<ErrorKind>({
    {v1::ERROR_CODE_SERVER_UNREACHABLE, kUnavailable, true, "Server Unreachable",
     "Check the host, the port and enableTls, and that CouchDB is running."},
    {v1::ERROR_CODE_AUTHENTICATION_FAILED, kUnauthenticated, false, "Authentication Failed",
     "Check the username and the password, or turn disableAuth on for a server that allows "
     "anonymous access."},
    {v1::ERROR_CODE_PERMISSION_DENIED, kPermissionDenied, false, "Permission Denied",
     "Add the user to the members of the database, or use a server administrator to create the "
     "databases."},
    {v1::ERROR_CODE_DATABASE_NOT_FOUND, kNotFound, false, "Database Not Found",
     "Turn createDatabaseIfMissing on with a server administrator, or create the database "
     "beforehand. Behind a reverse proxy, check pathPrefix."},
    {v1::ERROR_CODE_REQUEST_REJECTED, kInvalidArgument, false, "Request Rejected",
     "Check the database name and the columns of type json."},
    {v1::ERROR_CODE_DOCUMENT_CONFLICT, kAborted, true, "Document Conflict",
     "Stop the other writer of these documents, or raise conflictRetries."},
    {v1::ERROR_CODE_SERVER_OVERLOADED, kResourceExhausted, true, "Server Overloaded",
     "Lower writeConcurrency, or raise the server's rate limit."},
    {v1::ERROR_CODE_SERVER_ERROR, kUnavailable, true, "Server Error",
     "Look at CouchDB's log and free disk space, then try again."},
    {v1::ERROR_CODE_DOCUMENT_ALREADY_EXISTS, kAlreadyExists, false, "Document Already Exists",
     "Send the rows as upserts, or set insertConflictStrategy to UPSERT or SKIP."},
    {v1::ERROR_CODE_DOCUMENTS_REJECTED, kFailedPrecondition, false, "Documents Rejected",
     "Fix the rows, or the validate_doc_update function that forbids them. The other rows are "
     "written."},
    {v1::ERROR_CODE_INVALID_CONFIGURATION, kInvalidArgument, false, "Invalid Configuration",
     "Correct it and try again."},
    {v1::ERROR_CODE_NOT_CONFIGURED, kFailedPrecondition, false, "Not Configured",
     "Call Configure with the connection and the entity first."},
    {v1::ERROR_CODE_TOO_LARGE, kResourceExhausted, false, "Too Large",
     "Send less at a time, or raise the limit."},
    {v1::ERROR_CODE_AGENT_BUSY, kResourceExhausted, true, "Agent Busy",
     "Try again later, raise the agent's limit, or run another agent."},
    {v1::ERROR_CODE_AGENT_UNAVAILABLE, kUnavailable, true, "Agent Unavailable",
     "Check the agent's address and that it is running, then send again what was not "
     "acknowledged."},
    {v1::ERROR_CODE_ACCESS_DENIED, kPermissionDenied, false, "Access Denied",
     "Ask the agent's operator for access."},
    {v1::ERROR_CODE_CANCELLED, kCancelled, false, "Cancelled",
     "Send again what was not acknowledged."},
    {v1::ERROR_CODE_DATABASE_RECREATED, kFailedPrecondition, false, "Database Recreated",
     "Empty the copy, drop the checkpoint and read again from 0."},
    {v1::ERROR_CODE_INTERNAL, kInternal, false, "Internal Error",
     "Report it with the agent's log."},
});

const ErrorKind& KindOf(v1::ErrorCode code) {
  const auto* kind = std::ranges::find(kErrorKinds, code, &ErrorKind::code);
  return kind == kErrorKinds.end() ? kErrorKinds.back() : *kind;
}

v1::Error Describe(v1::ErrorCode code, std::string_view detail, std::string_view remedy) {
  const ErrorKind& kind = KindOf(code);
  v1::Error error;
  error.set_code(kind.code);
  error.set_title(kind.title);
  error.set_detail(std::string(detail));
  error.set_remedy(std::string(remedy.empty() ? kind.remedy : remedy));
  error.set_retryable(kind.retryable);
  return error;
}

}  // namespace

absl::Status MakeError(v1::ErrorCode code, std::string_view detail, std::string_view remedy) {
  return ToStatus(Describe(code, detail, remedy));
}

absl::Status ToStatus(const v1::Error& error) {
  absl::Status status(KindOf(error.code()).status,
                      absl::StrCat(error.title(), ": ", absl::StripSuffix(error.detail(), "."),
                                   ". ", error.remedy()));
  status.SetPayload(kPayloadType, absl::Cord(error.SerializeAsString()));
  return status;
}

v1::Error ToError(const absl::Status& status) {
  v1::Error error;
  const auto payload = status.GetPayload(kPayloadType);
  if (payload && error.ParseFromString(std::string(*payload))) return error;
  return Describe(v1::ERROR_CODE_INTERNAL, Message(status), {});
}

bool HasCode(const absl::Status& status, v1::ErrorCode code) {
  return !status.ok() && ToError(status).code() == code;
}

}  // namespace couchdb_agent
