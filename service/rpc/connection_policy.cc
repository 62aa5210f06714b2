#include "service/rpc/connection_policy.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/strip.h"
#include "proto/support/settings.h"
#include "proto/support/status_macros.h"
#include "service/rpc/files.h"

namespace couchdb_agent::rpc {
namespace {

namespace fs = std::filesystem;

// A password may begin or end with a space, so only the line end that editors add is dropped.
absl::Status ReadSecret(std::string_view setting, const std::string& path, std::string& secret) {
  if (path.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(secret, ReadSettingFile(setting, path));
  secret.erase(secret.find_last_not_of("\r\n") + 1);
  if (!secret.empty()) return absl::OkStatus();
  return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                   fmt::format("{} names {}, which is empty", setting, path));
}

// The file that `path` leads to, through any links, if that lies inside `folder`. The answer for
// a path outside is the same whether or not it exists.
absl::StatusOr<std::string> Confine(const std::string& path, const std::string& folder) {
  if (!folder.empty() && path.find('\0') == std::string::npos) {
    std::error_code error;
    const fs::path root = fs::canonical(folder, error);
    // Past a missing folder, ".." is dropped as text, which can uncover a link: so resolve twice.
    fs::path file = folder == kAnyFolder ? fs::absolute(path, error) : root / path;
    for (int pass = 0; pass < 2 && !error; ++pass) file = fs::weakly_canonical(file, error);
    if (!error && std::ranges::mismatch(root, file).in1 == root.end()) return file.string();
  }
  return MakeError(v1::ERROR_CODE_ACCESS_DENIED,
                   folder.empty() ? "certificatePath is set, but the agent has no certificateFolder"
                                  : "certificatePath leads outside the agent's certificateFolder",
                   "Upload the file's content as 'certificate', or have the operator put the file "
                   "in the agent's certificateFolder.");
}

absl::StatusOr<couch::Secrets> ReadSecrets(const v1::HostCredentials& host,
                                           const std::string& certificate_folder) {
  couch::Secrets secrets{.username = host.username(),
                         .password = host.password(),
                         .certificate = host.certificate(),
                         .certificate_password = host.certificate_password()};
  if (host.certificate_path().empty()) return secrets;
  if (!secrets.certificate.empty()) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                     "certificate and certificatePath are both set", "Leave one of them out.");
  }
  ASSIGN_OR_RETURN(const std::string file, Confine(host.certificate_path(), certificate_folder));
  ASSIGN_OR_RETURN(secrets.certificate, ReadSettingFile("certificatePath", file));
  // No certificate would mean the system's trust store.
  if (secrets.certificate.empty()) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION, "certificatePath names an empty file");
  }
  return secrets;
}

}  // namespace

absl::StatusOr<ConnectionPolicy::HostRule> ConnectionPolicy::HostRule::Parse(
    const std::string& text) {
  if (text == "*") return HostRule{.wildcard = true};
  absl::string_view address = text;
  const bool wildcard = absl::ConsumePrefix(&address, "*.");
  // Read as a further node of a cluster, it takes the same canonical form as a caller's host.
  // With no port of its own it inherits 0, which no text can spell.
  v1::HostCredentials cluster;
  cluster.set_host("allowed-hosts.invalid");
  cluster.set_additional_hosts(std::string(address));
  const auto nodes = couch::ParseNodes(cluster);
  if (!nodes.ok() || nodes->size() != 2) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                     fmt::format("allowedHosts has '{}', which is not a host", text),
                     "Write HOST, HOST:PORT, *.DOMAIN or *.");
  }
  const couch::Node& node = nodes->back();
  return HostRule{wildcard, node.host, node.port};
}

bool ConnectionPolicy::HostRule::Allows(const couch::Node& node) const {
  if (port != 0 && port != node.port) return false;
  return wildcard ? host.empty() || node.host.ends_with("." + host) : node.host == host;
}

absl::StatusOr<ConnectionPolicy> ConnectionPolicy::Create(const AgentConfig& config) {
  ConnectionPolicy policy;
  policy.certificate_folder_ = config.certificate_folder();
  if (std::error_code error; !config.certificate_folder().empty() &&
                             !fs::is_directory(config.certificate_folder(), error)) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                     fmt::format("certificateFolder names {}, which is not a folder",
                                 config.certificate_folder()));
  }
  for (const std::string& text : config.allowed_hosts()) {
    ASSIGN_OR_RETURN(policy.allowed_.emplace_back(), HostRule::Parse(text));
  }
  if (config.has_couchdb()) RETURN_IF_ERROR(policy.Pin(config.couchdb()));
  return policy;
}

absl::Status ConnectionPolicy::Pin(PinnedConnection pinned) {
  v1::HostCredentials& host = *pinned.mutable_host_credentials();
  RETURN_IF_ERROR(ResolveSettings(host));
  RETURN_IF_ERROR(ResolveSettings(*pinned.mutable_custom_host_credentials()));
  ASSIGN_OR_RETURN(const std::vector<couch::Node> nodes, couch::ParseNodes(host));
  for (const couch::Node& node : nodes) allowed_.push_back({.host = node.host, .port = node.port});
  pinned_ = {.host = host, .custom = pinned.custom_host_credentials()};
  pinned_->secrets = [pinned]() -> absl::StatusOr<couch::Secrets> {
    ASSIGN_OR_RETURN(couch::Secrets secrets, ReadSecrets(pinned.host_credentials(), kAnyFolder));
    RETURN_IF_ERROR(ReadSecret("usernameFile", pinned.username_file(), secrets.username));
    RETURN_IF_ERROR(ReadSecret("passwordFile", pinned.password_file(), secrets.password));
    return secrets;
  };
  return absl::OkStatus();
}

absl::StatusOr<std::optional<couch::ConnectionOptions>> ConnectionPolicy::Choose(
    const v1::ConfigureRequest& request) const {
  if (request.host_credentials().ByteSizeLong() > 0) return Named(request);
  if (pinned_) return Pinned(request.custom_host_credentials());
  v1::CustomHostCredentials custom = request.custom_host_credentials();
  RETURN_IF_ERROR(ResolveSettings(custom));
  return std::nullopt;
}

absl::StatusOr<couch::ConnectionOptions> ConnectionPolicy::Pinned(
    const v1::CustomHostCredentials& custom) const {
  if (!custom.path_prefix().empty() && custom.path_prefix() != pinned_->custom.path_prefix()) {
    return MakeError(v1::ERROR_CODE_ACCESS_DENIED,
                     "pathPrefix cannot be changed on the connection that the operator pinned",
                     "Leave pathPrefix out, or give hostCredentials of your own.");
  }
  couch::ConnectionOptions options = *pinned_;
  options.custom.MergeFrom(custom);
  RETURN_IF_ERROR(ResolveSettings(options.custom));
  return options;
}

absl::StatusOr<couch::ConnectionOptions> ConnectionPolicy::Named(
    const v1::ConfigureRequest& request) const {
  couch::ConnectionOptions options{.host = request.host_credentials(),
                                   .custom = request.custom_host_credentials()};
  RETURN_IF_ERROR(ResolveSettings(options.host));
  RETURN_IF_ERROR(ResolveSettings(options.custom));
  ASSIGN_OR_RETURN(const std::vector<couch::Node> nodes, couch::ParseNodes(options.host));
  for (const couch::Node& node : nodes) {
    const auto allows = [&](const HostRule& rule) { return rule.Allows(node); };
    if (!allowed_.empty() && std::ranges::none_of(allowed_, allows)) {
      return MakeError(
          v1::ERROR_CODE_ACCESS_DENIED,
          fmt::format("The agent's allowedHosts do not include {}", node.ToString()),
          pinned_ ? "Leave hostCredentials out to use the server that the operator pinned." : "");
    }
  }
  options.secrets = [host = options.host, folder = certificate_folder_] {
    return ReadSecrets(host, folder);
  };
  return options;
}

}  // namespace couchdb_agent::rpc
