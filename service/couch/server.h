#pragma once

// The server as a whole. These calls block, so they are not for threads of the CPU pool. Someone is
// waiting for each, so they try every node once and do not wait for a server that is down.

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/admin.pb.h"
#include "proto/support/error.h"
#include "service/couch/client.h"

namespace couchdb_agent::couch {

// Makes sure, with one request, that a CouchDB answers and accepts the login.
absl::Status CheckLogin(Client& client);

// The server's version, who the user is, and what the user may do with each of `databases`.
absl::StatusOr<v1::TestConnectionResponse> TestConnection(
    Client& client, const std::vector<std::string>& databases);

// The databases, system ones aside. A user who may not list them gets those of the comma-separated
// `databases_setting`, or an error if it is empty.
absl::StatusOr<v1::ListDatabasesResponse> ListDatabases(Client& client,
                                                        std::string_view databases_setting);

}  // namespace couchdb_agent::couch
