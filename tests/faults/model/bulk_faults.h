#pragma once

#include <string>

#include "tests/support/fault.h"

namespace couchdb_agent::test {

// Faults for a `_bulk_docs` request, shaped as CouchDB reports them.

// Stores every second document, and gives the others `error` in a reply with `status`.
Fault PartlyStored(const ProxiedRequest& request, int status, const std::string& error);

// Stores the documents and answers 202: fewer copies than the quorum have them.
Fault BelowQuorum();

// The same answer, but nothing is stored: the only copy that took the write is gone.
Fault BelowQuorumAndLost(const ProxiedRequest& request);

}  // namespace couchdb_agent::test
