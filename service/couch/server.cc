#include "service/couch/server.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "proto/support/status_macros.h"
#include "service/couch/json_call.h"

namespace couchdb_agent::couch {
namespace {

using simdjson::dom::element;

constexpr int kDatabasesPerPage = 1000;

Request QuickGet(std::string path) { return {.path = std::move(path), .fail_fast = true}; }

bool IsForbidden(const Outcome& outcome) {
  return outcome.http_status == 401 || outcome.http_status == 403;
}

absl::Status ReadSession(Client& client, v1::TestConnectionResponse& facts) {
  const Outcome outcome = CallForJson(client, QuickGet("/_session"), [&](element session) {
    const element user = session["userCtx"];
    if (!user["name"].is_null()) facts.set_user(std::string(std::string_view(user["name"])));
    facts.clear_roles();
    for (const std::string_view role : user["roles"]) facts.add_roles(std::string(role));
    facts.set_server_admin(std::ranges::count(facts.roles(), "_admin") > 0);
  });
  if (outcome.http_status != 404) return outcome.status;
  return MakeError(v1::ERROR_CODE_DATABASE_NOT_FOUND, ToError(outcome.status).detail(),
                   "No CouchDB answers under this path: check pathPrefix, host and port.");
}

absl::Status ReadAccess(Client& client, const std::string& database, v1::DatabaseAccess& access) {
  const Outcome outcome = CallForJson(client, QuickGet(DatabasePath(database)), [&](element info) {
    access.set_instance(std::string(std::string_view(info["instance_start_time"])));
  });
  access.set_database(database);
  access.set_member(outcome.status.ok());
  access.set_exists(outcome.status.ok() || IsForbidden(outcome));
  return access.exists() || outcome.http_status == 404 ? absl::OkStatus() : outcome.status;
}

absl::StatusOr<v1::ListDatabasesResponse> ListFromSetting(std::string_view setting,
                                                          const absl::Status& refusal) {
  v1::ListDatabasesResponse list;
  list.set_from_settings(true);
  for (const absl::string_view name :
       absl::StrSplit(std::string(setting), ',', absl::SkipWhitespace())) {
    list.add_databases(std::string(absl::StripAsciiWhitespace(name)));
  }
  if (!list.databases().empty()) return list;
  const v1::Error error = ToError(refusal);
  return MakeError(error.code(), error.detail(),
                   "Only a server administrator may list databases. Use one, or name the databases "
                   "in the setting databases.");
}

}  // namespace

absl::Status CheckLogin(Client& client) {
  v1::TestConnectionResponse unused;
  return ReadSession(client, unused);
}

absl::StatusOr<v1::TestConnectionResponse> TestConnection(
    Client& client, const std::vector<std::string>& databases) {
  v1::TestConnectionResponse facts;
  RETURN_IF_ERROR(ReadSession(client, facts));
  const auto read_version = [&](element welcome) {
    facts.set_version(std::string(std::string_view(welcome["version"])));
  };
  RETURN_IF_ERROR(CallForJson(client, QuickGet("/"), read_version).status);
  for (const std::string& database : databases) {
    RETURN_IF_ERROR(ReadAccess(client, database, *facts.add_databases()));
  }
  return facts;
}

absl::StatusOr<v1::ListDatabasesResponse> ListDatabases(Client& client,
                                                        std::string_view databases_setting) {
  // So that a 401 below cannot mean a wrong password.
  RETURN_IF_ERROR(CheckLogin(client));
  v1::ListDatabasesResponse list;
  // The names of system databases start with an underscore, and all others with a letter.
  std::string first = "a";
  while (true) {
    std::vector<std::string> page;
    const Outcome outcome =
        CallForPage(client, QuickGet("/_all_dbs"), first, kDatabasesPerPage, [&](element names) {
          page.clear();
          for (const std::string_view name : names) {
            if (name >= first) page.emplace_back(name);
          }
        });
    if (IsForbidden(outcome)) return ListFromSetting(databases_setting, outcome.status);
    RETURN_IF_ERROR(outcome.status);
    if (page.empty()) return list;
    first = KeyAfter(page.back());
    for (std::string& name : page) list.add_databases(std::move(name));
  }
}

}  // namespace couchdb_agent::couch
