#include "client/cli/changes_command.h"
#include "client/cli/command.h"
#include "client/cli/input_commands.h"
#include "client/cli/kafka_command.h"
#include "client/cli/server_commands.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace couchsync::cli;  // NOLINT(google-build-using-namespace)
  CommandLine line;
  AddLoadCommand(line);
  AddVerifyCommand(line);
  AddChangesCommand(line);
  AddKafkaCommands(line);
  AddServerCommands(line);
  return static_cast<int>(line.Main(argc, argv));
}
