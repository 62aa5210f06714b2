#pragma once

#include "client/cli/exit_code.h"
#include "client/cli/input.h"
#include "client/cli/load_options.h"
#include "client/cli/session.h"

namespace couchsync::cli {

// Prints what a load would do, a JSON object a line, and changes nothing. It contacts CouchDB only
// to list what --prune would delete.
absl::StatusOr<ExitCode> DryRun(Session& session, const Input& input, const LoadOptions& options);

}  // namespace couchsync::cli
