#pragma once

#include "client/cli/command.h"

namespace couchsync::cli {

// `changes`: prints a database's changes feed as JSON Lines.
void AddChangesCommand(CommandLine& line);

}  // namespace couchsync::cli
