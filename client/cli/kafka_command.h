#pragma once

#include "client/cli/command.h"

namespace couchsync::cli {

// `kafka-sink` and `kafka-source`.
void AddKafkaCommands(CommandLine& line);

}  // namespace couchsync::cli
