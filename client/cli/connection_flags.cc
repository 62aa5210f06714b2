#include "client/cli/connection_flags.h"

#include <curl/curl.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/cli/exit_code.h"
#include "client/cli/text.h"
#include "client/lib/files.h"
#include "fmt/format.h"
#include "proto/support/settings.h"
#include "proto/support/status_macros.h"

namespace couchsync::cli {
namespace {

constexpr char kDefaultCouchUrl[] = "http://127.0.0.1:5984";

// Empty for a part that the URL lacks.
std::string UrlPart(CURLU* url, CURLUPart part, unsigned flags = 0) {
  char* text = nullptr;
  curl_url_get(url, part, &text, flags);
  const std::unique_ptr<char, void (*)(void*)> owner(text, &curl_free);
  return text == nullptr ? "" : text;
}

// Replaces the whole address, and the login where the URL has one. No message quotes the URL, which
// may hold a password.
absl::Status ApplyUrl(const std::string& text, v1::ConfigureRequest& request,
                      bool is_argument = false) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> owner(curl_url(), &curl_url_cleanup);
  CURLU* const url = owner.get();
  const bool has_scheme = absl::StrContains(text, "://");
  const std::string whole = has_scheme ? text : "http://" + text;
  const bool parsed = curl_url_set(url, CURLUPART_URL, whole.c_str(), 0) == CURLUE_OK;
  const std::string scheme = UrlPart(url, CURLUPART_SCHEME);
  std::string path = UrlPart(url, CURLUPART_PATH);
  // After a password with a bare / ? or #, the rest of the login looks like one of these parts.
  if (!parsed || (scheme != "http" && scheme != "https") || absl::StrContains(path, '@') ||
      !UrlPart(url, CURLUPART_QUERY).empty() || !UrlPart(url, CURLUPART_FRAGMENT).empty()) {
    return UsageError(
        "The URL of --couchdb or COUCHDB_URL must read http[s]://HOST[:PORT][/PREFIX]. Give the "
        "login in COUCHDB_USER and COUCHDB_PASSWORD, or percent-encode it.");
  }

  v1::HostCredentials& host = *request.mutable_host_credentials();
  host.set_host(UrlPart(url, CURLUPART_HOST));
  host.set_enable_tls(scheme == "https");
  const std::string port = UrlPart(url, CURLUPART_PORT, has_scheme ? CURLU_DEFAULT_PORT : 0);
  host.clear_port();
  if (!port.empty()) host.set_port(std::stoi(port));
  const std::string user = UrlPart(url, CURLUPART_USER, CURLU_URLDECODE);
  const std::string password = UrlPart(url, CURLUPART_PASSWORD, CURLU_URLDECODE);
  if (is_argument && !password.empty()) {
    return UsageError(
        "--couchdb takes no password, since other users can read a command line. Give it in "
        "COUCHDB_PASSWORD, or the whole URL in COUCHDB_URL.");
  }
  if (!user.empty()) host.set_username(user);
  if (!password.empty()) host.set_password(password);
  while (path.ends_with('/')) path.pop_back();
  if (request.has_custom_host_credentials())
    request.mutable_custom_host_credentials()->clear_path_prefix();
  if (!path.empty()) request.mutable_custom_host_credentials()->set_path_prefix(path);
  return absl::OkStatus();
}

absl::Status ApplySettings(const std::vector<std::string>& settings, v1::ConfigureRequest& request,
                           v1::EntitySettings& entity) {
  for (const std::string_view setting : settings) {
    const size_t equals = setting.find('=');
    if (equals == std::string_view::npos) {
      return UsageError("--set takes NAME=VALUE, such as --set writeConcurrency=4.");
    }
    RETURN_IF_ERROR(AsUsageError(couchdb_agent::SetSetting(
        setting.substr(0, equals), setting.substr(equals + 1), request, entity)));
  }
  return absl::OkStatus();
}

absl::Status ApplyLogin(const ConnectionFlags& flags, v1::HostCredentials& host) {
  if (host.username().empty()) host.set_username(flags.file_user);
  if (host.username().empty()) host.set_username(flags.user);
  if (host.password().empty()) host.set_password(flags.file_password);
  if (host.password().empty()) host.set_password(flags.password);
  if (host.username().empty()) {
    if (!host.password().empty()) return UsageError("COUCHDB_PASSWORD needs COUCHDB_USER.");
    host.set_disable_auth(true);
  }
  if (!flags.ca_file.empty()) {
    ASSIGN_OR_RETURN(*host.mutable_certificate(), ReadFile(flags.ca_file));
  }
  if (host.certificate_password().empty()) host.set_certificate_password(flags.ca_password);
  return absl::OkStatus();
}

// The naming rule makes a database of any text, also of these slips.
absl::Status CheckDatabaseName(const std::string& name) {
  if (absl::StrContains(name, "://")) {
    return UsageError("The database's name is a URL. Give the server's in COUCHDB_URL.");
  }
  const auto starts_other_letter = [](unsigned char byte) { return byte >= 0xC0; };
  if (std::ranges::count_if(name, starts_other_letter) >
      std::ranges::count_if(name, absl::ascii_isalpha)) {
    return UsageError(
        "CouchDB's names have only the letters a to z, so too little of this database's name "
        "would be left to tell it from another. Spell it in those.");
  }
  return absl::OkStatus();
}

std::string DerivePipelineId(std::string label, v1::ConfigureRequest request) {
  if (request.has_host_credentials()) {
    request.mutable_host_credentials()->clear_password();
    request.mutable_host_credentials()->clear_certificate_password();
  }
  label = label.substr(0, 32);
  for (char& c : label) c = absl::ascii_isalnum(c) || c == '-' ? absl::ascii_tolower(c) : '_';
  return fmt::format("couchsync-{}-{}", label, ShortHash(request.SerializeAsString()));
}

}  // namespace

void ReadEnvironment(ConnectionFlags& flags) {
  const auto fill = [](std::string& value, const char* variable) {
    const char* const text = std::getenv(variable);
    if (value.empty() && text != nullptr) value = text;
  };
  fill(flags.inherited_url, "COUCHDB_URL");
  fill(flags.user, "COUCHDB_USER");
  fill(flags.password, "COUCHDB_PASSWORD");
  fill(flags.ca_password, "COUCHDB_CA_PASSWORD");
  fill(flags.agent.token, "COUCHDB_AGENT_TOKEN");
}

absl::StatusOr<v1::ConfigureRequest> MakeConfiguration(const ConnectionFlags& flags,
                                                       const std::string& label,
                                                       std::vector<v1::Entity> entities) {
  v1::ConfigureRequest request;
  if (flags.couchdb_url.empty() && !flags.inherited_url.empty()) {
    RETURN_IF_ERROR(ApplyUrl(flags.inherited_url, request));
    if (!flags.file_user.empty()) request.mutable_host_credentials()->clear_username();
    if (!flags.file_password.empty()) request.mutable_host_credentials()->clear_password();
  } else if (flags.agent.address.empty()) {
    RETURN_IF_ERROR(ApplyUrl(kDefaultCouchUrl, request));
  }
  v1::EntitySettings unused;
  RETURN_IF_ERROR(ApplySettings(flags.file_settings, request, unused));
  if (!flags.couchdb_url.empty()) {
    RETURN_IF_ERROR(ApplyUrl(flags.couchdb_url, request, /*is_argument=*/true));
  }
  RETURN_IF_ERROR(ApplySettings(flags.settings, request, unused));
  if (request.has_host_credentials()) {
    RETURN_IF_ERROR(ApplyLogin(flags, *request.mutable_host_credentials()));
  }
  for (v1::Entity& entity : entities) {
    RETURN_IF_ERROR(ApplyEntitySettings(flags, entity));
    const std::string& database = entity.configuration().database_name();
    RETURN_IF_ERROR(CheckDatabaseName(database.empty() ? entity.name() : database));
    *request.add_entities() = std::move(entity);
  }
  request.set_pipeline_id(flags.pipeline_id.empty() ? DerivePipelineId(label, request)
                                                    : flags.pipeline_id);
  return request;
}

absl::Status ApplyEntitySettings(const ConnectionFlags& flags, v1::Entity& entity) {
  v1::ConfigureRequest unused;
  RETURN_IF_ERROR(ApplySettings(flags.file_settings, unused, *entity.mutable_configuration()));
  return ApplySettings(flags.settings, unused, *entity.mutable_configuration());
}

}  // namespace couchsync::cli
