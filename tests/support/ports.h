#pragma once

#include <string>
#include <string_view>

#include "tests/support/posix.h"

namespace couchdb_agent::test {

// A port that nothing listens on and that is this program's until it ends: neither another test
// program nor an outgoing connection takes it, even while its server restarts.
int FreePort();

// "127.0.0.1:PORT".
std::string Loopback(int port);

// Whether something accepts connections on this loopback port.
bool Accepts(int port);

// A socket that listens on a loopback port; empty if the port is taken.
Descriptor Listen(int port);

// Says whether the peer took all of `bytes`.
bool SendAll(int socket, std::string_view bytes);

}  // namespace couchdb_agent::test
