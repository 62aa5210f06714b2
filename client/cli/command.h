#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "CLI/App.hpp"
#include "absl/status/statusor.h"
#include "client/cli/exit_code.h"
#include "client/cli/session.h"

namespace couchsync::cli {

// The program's commands. Each lives in NAME_command.cc, whose AddNameCommand main.cc calls.
class CommandLine {
 public:
  // The body of a command. Its failure is printed for it.
  using Run = std::function<absl::StatusOr<ExitCode>(Session&)>;

  CommandLine();

  // Adds a command that has the connection flags, and returns it for its own flags.
  CLI::App& Add(const std::string& name, const std::string& description,
                const std::string& examples, Run run);

  // Parses the arguments and runs the command that they name.
  ExitCode Main(int argc, char** argv);

 private:
  CLI::App app_;
  ConnectionFlags flags_;
  std::vector<std::pair<CLI::App*, Run>> commands_;
};

// Adds a flag that may be repeated and takes one value each time.
CLI::Option* AddRepeatedOption(CLI::App& app, const std::string& name,
                               std::vector<std::string>& values, const std::string& description);

}  // namespace couchsync::cli
