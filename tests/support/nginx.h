#pragma once

#include <optional>
#include <string>

#include "tests/support/certificates.h"
#include "tests/support/process.h"

namespace couchdb_agent::test {

struct NginxOptions {
  int server_port = 0;          // The loopback port to pass requests to.
  std::string path_prefix;      // Such as "/couch"; any other path gets 404.
  std::optional<Identity> tls;  // Serve HTTPS with this certificate.
  std::string directives;       // For the server block, such as "client_max_body_size 4k;".
};

// A real nginx on loopback, as a reverse proxy.
class Nginx {
 public:
  explicit Nginx(const NginxOptions& options);

  int port() const { return port_; }

 private:
  TempDir folder_;
  int port_;
  Process process_;
};

}  // namespace couchdb_agent::test
