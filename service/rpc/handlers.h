#pragma once

// Makes a call of each method of agent.proto but WriteBatch.

#include <memory>

#include "service/rpc/backend.h"
#include "service/rpc/call.h"

namespace couchdb_agent::rpc {

// In admin_calls.cc.
std::shared_ptr<Call> NewConfigureCall(const Backend& backend);
std::shared_ptr<Call> NewTruncateCall(const Backend& backend);
std::shared_ptr<Call> NewTestConnectionCall(const Backend& backend);
std::shared_ptr<Call> NewListDatabasesCall(const Backend& backend);
std::shared_ptr<Call> NewCreateDatabaseCall(const Backend& backend);
std::shared_ptr<Call> NewListTypesCall(const Backend& backend);

// In read_calls.cc.
std::shared_ptr<Call> NewPreviewBatchCall(const Backend& backend);
std::shared_ptr<Call> NewReadChangesCall(const Backend& backend);
std::shared_ptr<Call> NewListDocumentIdsCall(const Backend& backend);

}  // namespace couchdb_agent::rpc
