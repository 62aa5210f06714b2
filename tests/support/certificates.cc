#include "tests/support/certificates.h"

#include <fmt/core.h>

#include <stdexcept>
#include <vector>

#include "tests/support/process.h"

namespace couchdb_agent::test {
namespace {

void RunOpenssl(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "openssl");
  const ProcessResult result = RunProgram(std::move(arguments));
  if (result.exit_code != 0) throw std::runtime_error("openssl failed: " + result.err);
}

Identity MakeIdentity(const TempDir& folder, const std::string& name,
                      std::vector<std::string> options) {
  Identity identity{folder.File(name + ".crt"), folder.File(name + ".key")};
  options.insert(options.begin(),
                 {"req", "-x509", "-config", "/dev/null", "-newkey", "ec", "-pkeyopt",
                  "ec_paramgen_curve:P-256", "-noenc", "-days", "2", "-subj", "/CN=" + name, "-out",
                  identity.certificate, "-keyout", identity.key});
  RunOpenssl(std::move(options));
  return identity;
}

}  // namespace

CertificateAuthority::CertificateAuthority()
    : root_(MakeIdentity(folder_,
                         "authority-" + std::filesystem::path(folder_.path()).filename().string(),
                         {"-addext", "basicConstraints=critical,CA:TRUE"})) {}

Identity CertificateAuthority::Issue(std::string_view names) {
  return MakeIdentity(folder_, fmt::format("issued-{}", ++issued_),
                      {"-CA", root_.certificate, "-CAkey", root_.key, "-addext",
                       fmt::format("subjectAltName={}", names)});
}

std::string CertificateAuthority::Pkcs12(const std::string& password) const {
  std::string path = folder_.File("trust.p12");
  RunOpenssl({"pkcs12", "-export", "-nokeys", "-in", root_.certificate, "-out", path, "-passout",
              "pass:" + password});
  return path;
}

}  // namespace couchdb_agent::test
