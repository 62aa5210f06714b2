#include "service/couch/address.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace couchdb_agent::couch {
namespace {

constexpr size_t kMaxHostLength = 253;
constexpr size_t kMaxNodes = 64;

bool IsAlphanumericOr(absl::string_view others, absl::string_view text) {
  return std::ranges::all_of(
      text, [&](char c) { return absl::ascii_isalnum(c) || absl::StrContains(others, c); });
}

// `whole` is the setting's text, and `part` the piece of it that is wrong.
absl::Status BadAddress(std::string_view setting, absl::string_view whole, absl::string_view part,
                        std::string_view remedy) {
  // A pasted URL may hold a password.
  const std::string shown = absl::StrContains(whole, '@')
                                ? "a value with @ in it"
                                : '"' + absl::CHexEscape(part.substr(0, kMaxHostLength)) + '"';
  return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                   fmt::format("{} cannot take {}", setting, shown), remedy);
}

std::optional<std::string> ParseIpv6(absl::string_view text) {
  if (absl::ConsumePrefix(&text, "[") && !absl::ConsumeSuffix(&text, "]")) return std::nullopt;
  in6_addr address{};
  if (!IsAlphanumericOr(":.", text) ||
      inet_pton(AF_INET6, std::string(text).c_str(), &address) != 1) {
    return std::nullopt;
  }
  std::array<char, INET6_ADDRSTRLEN> canonical{};
  return inet_ntop(AF_INET6, &address, canonical.data(), canonical.size());
}

std::optional<std::string> ParseHost(absl::string_view text) {
  if (text.empty() || text.size() > kMaxHostLength) return std::nullopt;
  return IsAlphanumericOr(".-_", text) ? absl::AsciiStrToLower(text) : ParseIpv6(text);
}

std::optional<Node> ParseNode(absl::string_view text, int default_port) {
  if (const auto host = ParseHost(text)) return Node{*host, default_port};
  const size_t colon = text.rfind(':');
  if (colon == absl::string_view::npos) return std::nullopt;
  const auto host = ParseHost(text.substr(0, colon));
  int port = 0;
  if (!host || !absl::SimpleAtoi(text.substr(colon + 1), &port) || port < 1 || port > 65535) {
    return std::nullopt;
  }
  return Node{*host, port};
}

}  // namespace

std::string Node::ToString() const {
  return absl::StrContains(host, ':') ? fmt::format("[{}]:{}", host, port)
                                      : fmt::format("{}:{}", host, port);
}

absl::StatusOr<std::vector<Node>> ParseNodes(const v1::HostCredentials& credentials) {
  const auto host = ParseHost(absl::StripAsciiWhitespace(credentials.host()));
  if (!host) {
    return BadAddress("host", credentials.host(), credentials.host(),
                      "Give only the node's name or address, such as couchdb.example.com. The rest "
                      "goes in port, enableTls, pathPrefix, username and password.");
  }
  std::vector<Node> nodes = {{*host, credentials.port()}};
  for (const absl::string_view entry :
       absl::StrSplit(credentials.additional_hosts(), ',', absl::SkipWhitespace())) {
    const auto node = ParseNode(absl::StripAsciiWhitespace(entry), credentials.port());
    if (!node) {
      return BadAddress("additionalHosts", credentials.additional_hosts(), entry,
                        "List the nodes without a scheme, such as db2:5984,db3,[fd00::4]:5984.");
    }
    if (std::ranges::find(nodes, *node) == nodes.end()) nodes.push_back(*node);
    if (nodes.size() > kMaxNodes) {
      return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                       fmt::format("host and additionalHosts name more than {} nodes", kMaxNodes));
    }
  }
  return nodes;
}

absl::StatusOr<std::string> ParsePathPrefix(std::string_view prefix) {
  const absl::string_view text = absl::StripAsciiWhitespace({prefix.data(), prefix.size()});
  std::string path;
  for (const absl::string_view segment : absl::StrSplit(text, '/', absl::SkipEmpty())) {
    if (!IsAlphanumericOr("-._~%!$&'()*+,;=:@", segment) || segment == "." || segment == ".." ||
        absl::EndsWith(segment, ":")) {
      return BadAddress("pathPrefix", text, text,
                        "Give only a path, such as /couchdb, with special characters "
                        "percent-encoded.");
    }
    absl::StrAppend(&path, "/", segment);
  }
  return path;
}

}  // namespace couchdb_agent::couch
