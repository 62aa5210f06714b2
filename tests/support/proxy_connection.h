#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tests/support/fault.h"
#include "tests/support/posix.h"

namespace couchdb_agent::test {

// The fault proxy's end of a client's connection. It speaks just the HTTP/1.1 that libcurl sends;
// a server library would not let the proxy misbehave. Sends say whether the client took the bytes.
class ProxyConnection {
 public:
  explicit ProxyConnection(Descriptor socket) : socket_(std::move(socket)) {}

  // The next request; none once the client has closed the connection.
  std::optional<ProxiedRequest> Read();

  // A reply is a head, then any number of chunks, then the end.
  bool SendHead(const HttpReply& reply);
  bool SendChunk(std::string_view bytes);
  bool SendEnd();

  bool ClientLeft() const;

  // Ends the connection. Any thread may call it.
  void Shutdown() const;

 private:
  bool Receive();

  Descriptor socket_;
  std::string received_;
  bool bodiless_ = false;
};

}  // namespace couchdb_agent::test
