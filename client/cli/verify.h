#pragma once

#include "client/cli/exit_code.h"
#include "client/cli/input.h"
#include "client/cli/session.h"

namespace couchsync::cli {

// Compares a database with an input, and prints each difference and a summary, as text or as JSON
// Lines. Of the rows with one key, the last counts. Changes nothing.
absl::StatusOr<ExitCode> Verify(Session& session, const Input& input, bool json);

}  // namespace couchsync::cli
