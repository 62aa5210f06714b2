#pragma once

#include <string>
#include <string_view>

#include "tests/support/files.h"

namespace couchdb_agent::test {

// The paths of two PEM files.
struct Identity {
  std::string certificate;
  std::string key;
};

// A new certificate authority, made with the `openssl` program. Its files live as long as it does.
class CertificateAuthority {
 public:
  CertificateAuthority();

  // The path of its own certificate, as PEM.
  const std::string& certificate() const { return root_.certificate; }

  // A certificate that a server or a client can use under these alternative names.
  Identity Issue(std::string_view names = "DNS:localhost,IP:127.0.0.1");

  // The path of a PKCS12 trust store that holds its own certificate.
  std::string Pkcs12(const std::string& password) const;

 private:
  TempDir folder_;
  Identity root_;
  int issued_ = 0;
};

}  // namespace couchdb_agent::test
