#include "service/rpc/listener.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <grpcpp/security/tls_certificate_provider.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "proto/support/error.h"
#include "proto/support/status_macros.h"
#include "service/rpc/files.h"

namespace couchdb_agent::rpc {
namespace {

absl::StatusOr<Listener> ParseListenAddress(const std::string& address) {
  const size_t colon = address.rfind(':');
  Listener listener{.host = address.substr(0, colon)};
  const bool bare_ipv6 = absl::StrContains(listener.host, ':') && !listener.host.ends_with(']');
  if (colon == std::string::npos || bare_ipv6 ||
      !absl::SimpleAtoi(address.substr(colon + 1), &listener.port) || listener.port < 0 ||
      listener.port > 65535) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                     fmt::format("listen is '{}', which is not HOST:PORT", address),
                     "Write it as 127.0.0.1:50051 or [::1]:50051.");
  }
  if (listener.host.empty()) listener.host = "0.0.0.0";
  // gRPC would settle for whichever of the name's addresses has the port free.
  if (absl::EqualsIgnoreCase(listener.host, "localhost")) listener.host = "127.0.0.1";
  return listener;
}

bool IsLoopback(const std::string& host) {
  in_addr address{};
  return host == "[::1]" || (inet_pton(AF_INET, host.c_str(), &address) == 1 &&
                             ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

// gRPC would start with files that it cannot use, and then fail every handshake.
absl::Status CheckTlsFiles(const AgentConfig& config) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> tls(SSL_CTX_new(TLS_server_method()),
                                                              SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return 0; });
  const auto check = [](const char* setting, const std::string& path, bool usable,
                        const char* content) -> absl::Status {
    ERR_clear_error();
    if (usable) return absl::OkStatus();
    RETURN_IF_ERROR(ReadSettingFile(setting, path).status());
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                     fmt::format("{} names {}, which does not hold {}", setting, path, content));
  };
  const std::string& chain = config.tls_certificate_file();
  const std::string& key = config.tls_key_file();
  const std::string& authority = config.tls_client_ca_file();
  RETURN_IF_ERROR(check("tlsCertificateFile", chain,
                        SSL_CTX_use_certificate_chain_file(tls.get(), chain.c_str()) == 1,
                        "a PEM certificate"));
  RETURN_IF_ERROR(
      check("tlsKeyFile", key,
            SSL_CTX_use_PrivateKey_file(tls.get(), key.c_str(), SSL_FILETYPE_PEM) == 1 &&
                SSL_CTX_check_private_key(tls.get()) == 1,
            "the unencrypted PEM key of that certificate"));
  return check("tlsClientCaFile", authority,
               authority.empty() || SSL_CTX_load_verify_file(tls.get(), authority.c_str()) == 1,
               "a PEM certificate");
}

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeTlsCredentials(
    const AgentConfig& config) {
  if (config.tls_certificate_file().empty() || config.tls_key_file().empty()) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                     "TLS needs both tlsCertificateFile and tlsKeyFile");
  }
  RETURN_IF_ERROR(CheckTlsFiles(config));
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          config.tls_key_file(), config.tls_certificate_file(), config.tls_client_ca_file(),
          /*refresh_interval_sec=*/1));
  options.watch_identity_key_cert_pairs();
  if (!config.tls_client_ca_file().empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

}  // namespace

absl::StatusOr<Listener> PlanListener(const AgentConfig& config) {
  ASSIGN_OR_RETURN(Listener listener, ParseListenAddress(config.listen()));
  const bool client_certificates = !config.tls_client_ca_file().empty();
  const bool tls = !config.tls_certificate_file().empty() || !config.tls_key_file().empty() ||
                   client_certificates;
  const bool guarded = tls && (client_certificates || !config.token_file().empty());
  if (!guarded && !IsLoopback(listener.host) && !config.allow_plaintext()) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                     fmt::format("listen is {}, which other machines can reach, so the agent needs "
                                 "TLS and a way to know its callers",
                                 config.listen()),
                     "Give --tls-certificate-file and --tls-key-file with --token-file or "
                     "--tls-client-ca-file; inside a service mesh, give --allow-plaintext.");
  }
  if (tls) {
    ASSIGN_OR_RETURN(listener.credentials, MakeTlsCredentials(config));
  } else {
    listener.credentials = grpc::InsecureServerCredentials();
  }
  return listener;
}

}  // namespace couchdb_agent::rpc
