#include <openssl/sha.h>

#include <atomic>

#include "absl/strings/str_replace.h"
#include "service/couch/server.h"
#include "service/couch/trust_store.h"
#include "tests/couch/fixture.h"
#include "tests/support/nginx.h"

namespace couchdb_agent::couch {
namespace {

using test::ReadFile;

std::string Openssl(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "openssl");
  const test::ProcessResult result = test::RunProgram(std::move(arguments));
  EXPECT_EQ(result.exit_code, 0) << result;
  return result.out;
}

std::string DerOf(const std::string& path) {
  return Openssl({"x509", "-in", path, "-outform", "der"});
}

std::string BigEndian(uint64_t number, int width) {
  std::string bytes;
  while (width-- > 0) bytes += static_cast<char>(number >> (8 * width));
  return bytes;
}

// What `keytool -storetype JKS` writes for a key with one certificate, and a trusted certificate.
std::string JksOf(const std::string& own, const std::string& trusted, const std::string& password) {
  const auto sized = [](const std::string& bytes, int width) {
    return BigEndian(bytes.size(), width) + bytes;
  };
  const auto entry = [&](int tag, const char* alias) {
    return BigEndian(tag, 4) + sized(alias, 2) + BigEndian(0, 8);
  };
  const auto certificate = [&](const std::string& path) {
    return sized("X.509", 2) + sized(DerOf(path), 4);
  };
  const std::string store = BigEndian(0xFEEDFEED, 4) + BigEndian(2, 4) + BigEndian(2, 4) +
                            entry(1, "own") + sized("encrypted key", 4) + BigEndian(1, 4) +
                            certificate(own) + entry(2, "ca") + certificate(trusted);
  std::string hashed;
  for (const char c : password) hashed += BigEndian(c, 2);
  hashed += "Mighty Aphrodite" + store;
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  SHA1(reinterpret_cast<const unsigned char*>(hashed.data()), hashed.size(),
       reinterpret_cast<unsigned char*>(digest.data()));
  return store + digest;
}

class Tls : public ClientTest {
 protected:
  ~Tls() override { unsetenv("SSL_CERT_FILE"); }

  v1::HostCredentials Trusting(const std::string& store, const std::string& password = {}) const {
    v1::HostCredentials host = test::AdminCredentials(nginx_.port());
    host.set_enable_tls(true);
    host.set_certificate(store);
    host.set_certificate_password(password);
    return host;
  }
  absl::Status Reach(const v1::HostCredentials& host) {
    ASSIGN_OR_RETURN(const auto client, Connect(transport_, OptionsFor(host)));
    return client->Call({.path = "/_up"}).status;
  }
  std::string Jks() const { return JksOf(stranger_.certificate(), ca_.certificate(), "secret"); }
  static auto IsUntrusted() {
    return FailsWith(v1::ERROR_CODE_SERVER_UNREACHABLE, "not retried: the TLS certificate");
  }

  test::CertificateAuthority ca_;
  test::CertificateAuthority stranger_;
  const std::string pem_ = ReadFile(ca_.certificate());
  const test::Identity server_ = ca_.Issue("IP:127.0.0.1");
  const test::Nginx nginx_{{.server_port = proxy_.port(), .tls = server_}};
};

TEST_F(Tls, AnAuthorityIsTakenInEveryFormat) {
  const auto pkcs12 = [&](std::vector<std::string> options) {
    options.insert(options.begin(), {"pkcs12", "-export"});
    return Openssl(std::move(options));
  };
  EXPECT_OK(Reach(Trusting(pem_)));
  EXPECT_OK(Reach(Trusting(ReadFile(stranger_.certificate()) + ReadFile(server_.key) + pem_)));
  EXPECT_OK(Reach(Trusting(DerOf(ca_.certificate()))));
  EXPECT_OK(Reach(Trusting(ReadFile(ca_.Pkcs12("sécret")), "sécret")));
  EXPECT_OK(Reach(Trusting(ReadFile(ca_.Pkcs12("")))));
  EXPECT_OK(Reach(Trusting(
      pkcs12({"-legacy", "-nokeys", "-in", ca_.certificate(), "-passout", "pass:old"}), "old")));
  EXPECT_OK(Reach(Trusting(pkcs12({"-in", server_.certificate, "-inkey", server_.key, "-certfile",
                                   ca_.certificate(), "-passout", "pass:key"}),
                           "key")));
  EXPECT_OK(Reach(Trusting(pkcs12({"-nomac", "-certpbe", "NONE", "-nokeys", "-in",
                                   ca_.certificate(), "-passout", "pass:"}),
                           "changeit")));
  EXPECT_OK(Reach(Trusting(Jks(), "secret")));
  EXPECT_OK(Reach(Trusting(Jks())));
}

TEST_F(Tls, AnUnknownAuthorityOrAnotherNameIsRefusedEvenBesideATrustedConnection) {
  ASSERT_OK(Reach(Trusting(pem_)));
  proxy_.ClearRequests();
  EXPECT_THAT(Reach(Trusting("")), IsUntrusted());
  EXPECT_THAT(Reach(Trusting(ReadFile(stranger_.certificate()))), IsUntrusted());
  v1::HostCredentials other_name = Trusting(pem_);
  other_name.set_host("localhost");
  EXPECT_THAT(Reach(other_name), IsUntrusted());
  EXPECT_EQ(proxy_.Count(), 0);
}

TEST_F(Tls, TheSystemStoreIsUsedOnlyWhenNoAuthorityIsGiven) {
  setenv("SSL_CERT_FILE", ca_.certificate().c_str(), 1);
  EXPECT_OK(Reach(Trusting("")));
  EXPECT_THAT(Reach(Trusting(ReadFile(stranger_.certificate()))), IsUntrusted());
}

TEST_F(Tls, ARotatedAuthorityIsPickedUp) {
  std::atomic<bool> rotated = false;
  ConnectionOptions options = OptionsFor(Trusting(""));
  options.secrets = [&] {
    return Secrets{.certificate = rotated ? pem_ : ReadFile(stranger_.certificate())};
  };
  const auto client = ClientFor(options);
  EXPECT_THAT(CheckLogin(*client), IsUntrusted());
  rotated = true;
  EXPECT_TRUE(test::WaitUntil([&] { return CheckLogin(*client).ok(); }));
}

TEST_F(Tls, AMismatchOfSchemeAndPortPointsAtEnableTls) {
  // CouchDB takes the handshake for the start of a request, and waits for the rest.
  EXPECT_THAT(CheckLogin(*ClientFor(couch_.credentials(), R"(
      host_credentials { enable_tls: true }
      custom_host_credentials { connect_timeout_milliseconds: 200 })")),
              FailsWith(v1::ERROR_CODE_SERVER_UNREACHABLE, "enableTls"));
  EXPECT_THAT(CheckLogin(*ClientFor(test::AdminCredentials(nginx_.port()))),
              FailsWith(v1::ERROR_CODE_REQUEST_REJECTED, "enableTls"));
  v1::HostCredentials forgotten = Trusting(pem_);
  forgotten.set_enable_tls(false);
  EXPECT_THAT(Reach(forgotten), FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "enableTls"));
}

TEST_F(Tls, NoPartOfAStoreCanAskForUnboundedHashing) {
  // Makes the store with few rounds, and then raises the count that it states.
  const auto demanding = [&](const char* certificate_cipher, const char* key_cipher) {
    const std::string store =
        Openssl({"pkcs12", "-export", "-in", server_.certificate, "-inkey", server_.key, "-passout",
                 "pass:p", "-iter", "65536", "-nomac", "-certpbe", certificate_cipher, "-keypbe",
                 key_cipher});
    std::string raised =
        absl::StrReplaceAll(store, {{BigEndian(0x0203'010000, 5), BigEndian(0x0203'7FFFFF, 5)}});
    EXPECT_NE(raised, store);
    return raised;
  };
  for (const char* cipher : {"AES-256-CBC", "PBE-SHA1-3DES"}) {
    EXPECT_THAT(ReadTrustStore(demanding(cipher, "NONE"), "p"),
                FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "too many hash rounds"));
    // The key no longer decrypts, and is not needed.
    EXPECT_OK(ReadTrustStore(demanding("NONE", cipher), "p"));
  }
}

TEST_F(Tls, AStoreThatCannotBeReadIsNamed) {
  const std::string pkcs12 = ReadFile(ca_.Pkcs12("secret"));
  const std::string jks = Jks();
  for (const std::string& store : {pkcs12, jks}) {
    EXPECT_THAT(ReadTrustStore(store, "wrong"),
                FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "certificatePassword"));
  }
  EXPECT_THAT(ReadTrustStore(ReadFile(server_.key), ""),
              FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "no certificate"));
  for (const std::string& store : {pkcs12, jks, pem_}) {
    for (size_t size = 0; size + 2 < store.size(); size += 7) {
      ASSERT_THAT(ReadTrustStore(store.substr(0, size), "secret"),
                  FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "certificatePath"))
          << size;
    }
  }
}

}  // namespace
}  // namespace couchdb_agent::couch
