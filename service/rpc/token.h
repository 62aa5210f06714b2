#pragma once

#include <grpcpp/server_context.h>

#include <string>

#include "absl/status/status.h"

namespace couchdb_agent::rpc {

// Whether `token_file` can be read and holds a token.
absl::Status CheckTokenFile(const std::string& token_file);

// Accepts a call that bears one of the tokens that the file holds at this moment. The time that it
// takes says nothing of how near a wrong token was.
absl::Status Authenticate(const std::string& token_file, const grpc::CallbackServerContext& call);

}  // namespace couchdb_agent::rpc
