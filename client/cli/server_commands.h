#pragma once

#include "client/cli/command.h"

namespace couchsync::cli {

// Adds the commands that take no input: truncate, check and databases.
void AddServerCommands(CommandLine& line);

}  // namespace couchsync::cli
