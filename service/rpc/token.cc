#include "service/rpc/token.h"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <spdlog/spdlog.h>

#include <array>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "proto/support/error.h"
#include "proto/support/status_macros.h"
#include "service/rpc/files.h"

namespace couchdb_agent::rpc {
namespace {

// Tokens are compared by digest, which hides their length too.
using TokenDigest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

TokenDigest DigestToken(absl::string_view token) {
  token = absl::StripAsciiWhitespace(token);
  TokenDigest digest;
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return digest;
}

absl::StatusOr<std::vector<TokenDigest>> ReadTokens(const std::string& token_file) {
  ASSIGN_OR_RETURN(const std::string text, ReadSettingFile("tokenFile", token_file));
  std::vector<TokenDigest> tokens;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    tokens.push_back(DigestToken(line));
  }
  if (tokens.empty()) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                     fmt::format("tokenFile names {}, which holds no token", token_file));
  }
  return tokens;
}

absl::Status DenyToken(std::string_view detail) {
  return MakeError(v1::ERROR_CODE_ACCESS_DENIED, detail,
                   "Send the agent's token as the metadata 'authorization: Bearer TOKEN'.");
}

}  // namespace

absl::Status CheckTokenFile(const std::string& token_file) {
  return ReadTokens(token_file).status();
}

absl::Status Authenticate(const std::string& token_file, const grpc::CallbackServerContext& call) {
  constexpr absl::string_view kScheme = "Bearer ";
  const auto header = call.client_metadata().find("authorization");
  if (header == call.client_metadata().end()) return DenyToken("The call has no token");
  const absl::string_view value(header->second.data(), header->second.size());
  if (!absl::StartsWithIgnoreCase(value, kScheme)) return DenyToken("The call has no bearer token");

  const auto tokens = ReadTokens(token_file);
  if (!tokens.ok()) {
    // The file may be half way through a rotation, so the caller should try again.
    spdlog::error("{}", Message(tokens.status()));
    return MakeError(v1::ERROR_CODE_AGENT_UNAVAILABLE, "The agent cannot read its token file");
  }
  const TokenDigest offered = DigestToken(value.substr(kScheme.size()));
  bool known = false;
  for (const TokenDigest& token : *tokens) {
    known |= CRYPTO_memcmp(token.data(), offered.data(), token.size()) == 0;
  }
  return known ? absl::OkStatus() : DenyToken("The agent does not know the call's token");
}

}  // namespace couchdb_agent::rpc
