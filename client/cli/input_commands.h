#pragma once

#include "client/cli/command.h"

namespace couchsync::cli {

// The commands that read a file or a pipe.
void AddLoadCommand(CommandLine& line);
void AddVerifyCommand(CommandLine& line);

}  // namespace couchsync::cli
