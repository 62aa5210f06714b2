#include "tests/support/posix.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <csignal>
#include <string_view>
#include <system_error>

#include "absl/strings/match.h"

namespace couchdb_agent::test {
namespace {

std::vector<std::string> ChildVariables(Environment environment) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string name(variable.substr(0, variable.find('=')));
    if (name.starts_with("COUCHDB_") && name != "COUCHDB_AGENT_TOOLS") continue;
    if (absl::EndsWithIgnoreCase(name, "_proxy") || name.size() == variable.size()) continue;
    environment.emplace(name, variable.substr(name.size() + 1));
  }
  std::vector<std::string> variables;
  variables.reserve(environment.size());
  for (const auto& [name, value] : environment) variables.emplace_back(name + '=').append(value);
  return variables;
}

std::vector<char*> NullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

void Redirect(posix_spawn_file_actions_t& actions, int from, int to) {
  if (from < 0) {
    posix_spawn_file_actions_addopen(&actions, to, "/dev/null", O_RDWR, 0);
  } else {
    posix_spawn_file_actions_adddup2(&actions, from, to);
  }
}

}  // namespace

void CheckCall(bool succeeded, const std::string& call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

pid_t Spawn(SpawnRequest request) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  Redirect(actions, request.input, STDIN_FILENO);
  Redirect(actions, request.output, STDOUT_FILENO);
  Redirect(actions, request.errors, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  if (!request.directory.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, request.directory.c_str());
  }

  // The child starts as from a shell, whatever signals this program blocks or ignores.
  sigset_t all;
  sigset_t none;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setpgroup(&attributes, request.group);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

  std::vector<std::string> variables = ChildVariables(std::move(request.environment));
  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, request.command.at(0).c_str(), &actions, &attributes,
                   NullTerminated(request.command).data(), NullTerminated(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), "cannot start " + request.command[0]);
  }
  return pid;
}

}  // namespace couchdb_agent::test
