#include "tests/support/ports.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <random>
#include <stdexcept>

namespace couchdb_agent::test {
namespace {

// Below the range that Linux takes the ports of outgoing connections from.
constexpr int kFirstPort = 12000;
constexpr int kLastPort = 32000;

sockaddr_in LoopbackAddress(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

template <typename Address>
bool BindTo(const Descriptor& socket, const Address& address) {
  return bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

// An abstract socket's name is a machine-wide lock that needs no file and dies with its holder.
bool ClaimPort(int port) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string name = "couchdb-agent-test-port-" + std::to_string(port);
  name.copy(address.sun_path + 1, name.size());
  Descriptor claim(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!BindTo(claim, address) || !Listen(port)) return false;
  claim.Release();
  return true;
}

}  // namespace

int FreePort() {
  std::random_device random;
  for (int attempt = 0; attempt < 1000; ++attempt) {
    const int port = std::uniform_int_distribution(kFirstPort, kLastPort)(random);
    if (ClaimPort(port)) return port;
  }
  throw std::runtime_error("found no free port");
}

std::string Loopback(int port) { return "127.0.0.1:" + std::to_string(port); }

bool Accepts(int port) {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address = LoopbackAddress(port);
  return connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

Descriptor Listen(int port) {
  Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (!BindTo(listener, LoopbackAddress(port)) || listen(listener.get(), SOMAXCONN) != 0) {
    return Descriptor();
  }
  return listener;
}

bool SendAll(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = TEMP_FAILURE_RETRY(send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent < 0) return false;
    bytes.remove_prefix(sent);
  }
  return true;
}

}  // namespace couchdb_agent::test
