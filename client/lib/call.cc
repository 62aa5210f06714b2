#include "client/lib/call.h"

#include "absl/strings/str_cat.h"

namespace couchsync {

using couchdb_agent::MakeError;

absl::Status StoppedError() { return MakeError(v1::ERROR_CODE_CANCELLED, "Stopped on request"); }

absl::Status Call::Outcome(const grpc::Status& status) const {
  if (status.ok()) return absl::OkStatus();
  if (stop_.stop_requested()) return StoppedError();

  const auto& trailers = context_.GetServerTrailingMetadata();
  if (const auto found = trailers.find(couchdb_agent::kErrorMetadataKey); found != trailers.end()) {
    v1::Error error;
    if (error.ParseFromArray(found->second.data(), static_cast<int>(found->second.size()))) {
      return couchdb_agent::ToStatus(error);
    }
  }

  const std::string detail =
      absl::StrCat("The call to the agent", agent_.address().empty() ? "" : " at ",
                   agent_.address(), " failed (", status.error_message(), ")");
  switch (status.error_code()) {
    case grpc::RESOURCE_EXHAUSTED:
      // gRPC sheds calls when it is short of memory. The agent reports a large message itself.
      return MakeError(v1::ERROR_CODE_AGENT_BUSY, detail);
    case grpc::UNAUTHENTICATED:
    case grpc::PERMISSION_DENIED:
      return MakeError(v1::ERROR_CODE_ACCESS_DENIED, detail);
    case grpc::UNIMPLEMENTED:
      return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION, detail,
                       "Check that the address is that of a couchdb-agent.");
    default:
      // A lost connection shows as UNAVAILABLE, CANCELLED, INTERNAL or UNKNOWN, depending on the
      // moment and on the proxies in between.
      return MakeError(v1::ERROR_CODE_AGENT_UNAVAILABLE, detail,
                       "Check the agent's address, that it is running, and that both sides agree "
                       "on TLS.");
  }
}

}  // namespace couchsync
