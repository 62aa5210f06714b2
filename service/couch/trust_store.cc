#include "service/couch/trust_store.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <openssl/sha.h>

#include <array>
#include <cstdint>
#include <memory>

#include "absl/cleanup/cleanup.h"
#include "proto/support/error.h"
#include "proto/support/status_macros.h"

namespace couchdb_agent::couch {
namespace {

constexpr size_t kMaxStoreBytes = size_t{4} << 20;
// For a whole store. In each part, Java uses 10,000 or 100,000, and OpenSSL 2,048.
constexpr long kMaxHashRounds = 2'000'000;

template <typename T, auto Free>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(Free), Free>>;

absl::Status BadStore(std::string_view problem) {
  return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                   "The file of certificatePath or certificate " + std::string(problem),
                   "Give a PEM, PKCS12 or JKS file that holds the server's certificate authority.");
}

absl::Status WrongStorePassword() {
  return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                   "certificatePassword does not open the certificate store",
                   "Give the store's password; if it is right, the file is damaged.");
}

Owned<BIO, BIO_free> ReadFrom(std::string_view bytes) {
  return Owned<BIO, BIO_free>(BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())));
}

std::string ToPem(X509* certificate) {
  const Owned<BIO, BIO_free> out(BIO_new(BIO_s_mem()));
  PEM_write_bio_X509(out.get(), certificate);
  char* text = nullptr;
  const long size = BIO_get_mem_data(out.get(), &text);
  return {text, static_cast<size_t>(size)};
}

absl::StatusOr<std::string> FromDer(std::string_view der) {
  const Owned<X509, X509_free> certificate(d2i_X509_bio(ReadFrom(der).get(), nullptr));
  if (!certificate) return BadStore("is damaged, or in none of the known formats");
  return ToPem(certificate.get());
}

absl::StatusOr<std::string> FromPem(std::string_view text) {
  const auto in = ReadFrom(text);
  // Without a password of its own, OpenSSL would ask the terminal for one.
  std::array<char, 1> no_password{};
  std::string pem;
  while (const Owned<X509, X509_free> certificate{
      PEM_read_bio_X509_AUX(in.get(), nullptr, nullptr, no_password.data())}) {
    pem += ToPem(certificate.get());
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) return BadStore("is damaged");
  return pem;
}

// Older Java and OpenSSL encrypt stores with RC2. It gets a context of its own, so that TLS
// connections never see the legacy ciphers.
OSSL_LIB_CTX* LegacyContext() {
  static OSSL_LIB_CTX* const context = [] {
    OSSL_LIB_CTX* made = OSSL_LIB_CTX_new();
    OSSL_PROVIDER_load(made, "default");
    OSSL_PROVIDER_load(made, "legacy");
    return made;
  }();
  return context;
}

template <typename T, auto Free>
Owned<T, Free> ParametersOf(const X509_ALGOR& algorithm, const ASN1_ITEM* type) {
  return Owned<T, Free>(static_cast<T*>(ASN1_TYPE_unpack_sequence(type, algorithm.parameter)));
}

// The rounds that turn a password into the key of `cipher`; negative if they are unknown.
long RoundsOf(const X509_ALGOR& cipher) {
  if (OBJ_obj2nid(cipher.algorithm) != NID_pbes2) {
    const auto old = ParametersOf<PBEPARAM, PBEPARAM_free>(cipher, ASN1_ITEM_rptr(PBEPARAM));
    return old ? ASN1_INTEGER_get(old->iter) : -1;
  }
  const auto scheme = ParametersOf<PBE2PARAM, PBE2PARAM_free>(cipher, ASN1_ITEM_rptr(PBE2PARAM));
  if (!scheme || OBJ_obj2nid(scheme->keyfunc->algorithm) != NID_id_pbkdf2) return -1;
  const auto hash =
      ParametersOf<PBKDF2PARAM, PBKDF2PARAM_free>(*scheme->keyfunc, ASN1_ITEM_rptr(PBKDF2PARAM));
  return hash ? ASN1_INTEGER_get(hash->iter) : -1;
}

absl::Status SpendRounds(long rounds, long& left) {
  if (rounds < 0) return BadStore("is damaged, or protected in an unknown way");
  if (rounds > left) return BadStore("asks for too many hash rounds");
  left -= rounds;
  return absl::OkStatus();
}

void AppendCertificates(const STACK_OF(PKCS12_SAFEBAG) * bags, std::string& pem) {
  for (int i = 0; i < sk_PKCS12_SAFEBAG_num(bags); ++i) {
    const PKCS12_SAFEBAG* const bag = sk_PKCS12_SAFEBAG_value(bags, i);
    const Owned<X509, X509_free> certificate(PKCS12_SAFEBAG_get1_cert(bag));
    if (certificate) pem += ToPem(certificate.get());
    AppendCertificates(PKCS12_SAFEBAG_get0_safes(bag), pem);
  }
}

absl::Status AppendSafe(PKCS7* safe, const char* password, long& rounds_left, std::string& pem) {
  const bool encrypted = PKCS7_type_is_encrypted(safe);
  if (!encrypted && !PKCS7_type_is_data(safe)) return absl::OkStatus();
  if (safe->d.ptr == nullptr) return BadStore("is damaged");
  if (encrypted) {
    RETURN_IF_ERROR(SpendRounds(RoundsOf(*safe->d.encrypted->enc_data->algorithm), rounds_left));
  }
  STACK_OF(PKCS12_SAFEBAG)* const bags =
      encrypted ? PKCS12_unpack_p7encdata(safe, password, -1) : PKCS12_unpack_p7data(safe);
  if (bags == nullptr) return WrongStorePassword();
  AppendCertificates(bags, pem);
  sk_PKCS12_SAFEBAG_pop_free(bags, PKCS12_SAFEBAG_free);
  return absl::OkStatus();
}

// PKCS12_parse would do however much hashing the store asks for, and decrypt keys that are not
// needed.
absl::StatusOr<std::string> FromPkcs12(PKCS12* store, const std::string& password) {
  OSSL_LIB_CTX* const previous = OSSL_LIB_CTX_set0_default(LegacyContext());
  STACK_OF(PKCS7)* const safes = PKCS12_unpack_authsafes(store);
  const absl::Cleanup release = [&] {
    sk_PKCS7_pop_free(safes, PKCS7_free);
    OSSL_LIB_CTX_set0_default(previous);
  };
  if (safes == nullptr) return BadStore("is damaged");

  long rounds_left = kMaxHashRounds;
  const char* secret = password.empty() ? nullptr : password.c_str();
  // Newer Java writes trust stores that have no password, and takes any for them.
  if (PKCS12_mac_present(store) == 1) {
    const ASN1_INTEGER* rounds = nullptr;
    PKCS12_get0_mac(nullptr, nullptr, nullptr, &rounds, store);
    RETURN_IF_ERROR(SpendRounds(ASN1_INTEGER_get(rounds), rounds_left));
    // The format tells no password from an empty one.
    if (secret != nullptr || PKCS12_verify_mac(store, nullptr, 0) != 1) {
      secret = password.c_str();
      if (PKCS12_verify_mac(store, secret, -1) != 1) return WrongStorePassword();
    }
  }
  std::string pem;
  for (int i = 0; i < sk_PKCS7_num(safes); ++i) {
    RETURN_IF_ERROR(AppendSafe(sk_PKCS7_value(safes, i), secret, rounds_left, pem));
  }
  return pem;
}

// Reads the big-endian fields of a Java key store. Past the end, every field is empty.
class JksReader {
 public:
  explicit JksReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view Bytes(size_t count) {
    cut_ = cut_ || count > rest_.size();
    if (cut_) return {};
    const std::string_view field = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return field;
  }
  uint32_t Number(size_t width) {
    uint32_t number = 0;
    for (const unsigned char byte : Bytes(width)) number = number << 8 | byte;
    return number;
  }
  // A field that follows its length.
  std::string_view Sized(size_t width) { return Bytes(Number(width)); }
  bool cut() const { return cut_; }

 private:
  std::string_view rest_;
  bool cut_ = false;
};

// A store ends with the SHA-1 of its password in UTF-16, a fixed phrase, and all that came before.
bool JksDigestMatches(std::string_view content, const std::string& password) {
  unsigned char* utf16 = nullptr;
  int size = 0;
  if (OPENSSL_utf82uni(password.data(), static_cast<int>(password.size()), &utf16, &size) ==
      nullptr) {
    return false;
  }
  std::string hashed(reinterpret_cast<char*>(utf16), size - 2);
  OPENSSL_free(utf16);
  hashed.append("Mighty Aphrodite").append(content.substr(0, content.size() - SHA_DIGEST_LENGTH));
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  SHA1(reinterpret_cast<const unsigned char*>(hashed.data()), hashed.size(),
       reinterpret_cast<unsigned char*>(digest.data()));
  return content.ends_with(digest);
}

absl::StatusOr<std::string> FromJks(std::string_view content, const std::string& password) {
  constexpr uint32_t kKeyEntry = 1;
  JksReader in(content);
  in.Bytes(4);
  const bool names_certificate_types = in.Number(4) == 2;
  std::string pem;
  for (uint32_t entries = in.Number(4); entries > 0 && !in.cut(); --entries) {
    const bool is_key = in.Number(4) == kKeyEntry;
    in.Sized(2);  // The alias.
    in.Bytes(8);  // The date.
    if (is_key) in.Sized(4);
    for (uint32_t chain = is_key ? in.Number(4) : 1; chain > 0; --chain) {
      if (names_certificate_types) in.Sized(2);
      ASSIGN_OR_RETURN(const std::string certificate, FromDer(in.Sized(4)));
      pem += certificate;
    }
  }
  in.Bytes(SHA_DIGEST_LENGTH);
  if (in.cut()) return BadStore("is cut short");
  // As in Java, the certificates can be read without the password, which only guards against
  // change.
  if (!password.empty() && !JksDigestMatches(content, password)) return WrongStorePassword();
  return pem;
}

absl::StatusOr<std::string> FromAnyFormat(std::string_view content, const std::string& password) {
  if (content.starts_with("\xFE\xED\xFE\xED")) return FromJks(content, password);
  if (content.find("-----BEGIN ") != std::string_view::npos) return FromPem(content);
  const Owned<PKCS12, PKCS12_free> store(d2i_PKCS12_bio(ReadFrom(content).get(), nullptr));
  return store ? FromPkcs12(store.get(), password) : FromDer(content);
}

}  // namespace

absl::StatusOr<std::string> ReadTrustStore(std::string_view content, const std::string& password) {
  if (content.empty()) return BadStore("is empty");
  if (content.size() > kMaxStoreBytes) return BadStore("is larger than 4 MiB");
  absl::StatusOr<std::string> pem = FromAnyFormat(content, password);
  // An error left in the thread's queue would be blamed on its next TLS call.
  ERR_clear_error();
  if (pem.ok() && pem->empty()) return BadStore("holds no certificate");
  return pem;
}

}  // namespace couchdb_agent::couch
