#pragma once

#include "client/cli/input.h"
#include "client/cli/load_options.h"
#include "client/cli/session.h"
#include "client/cli/summary.h"

namespace couchsync::cli {

// Writes an input to CouchDB. `summary` says what was done, also after a failure.
absl::Status Load(Session& session, const Input& input, const LoadOptions& options,
                  LoadSummary& summary);

}  // namespace couchsync::cli
