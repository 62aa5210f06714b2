#include "client/cli/server_commands.h"

#include <memory>

#include "client/cli/console.h"
#include "client/cli/text.h"
#include "fmt/format.h"
#include "proto/support/status_macros.h"

namespace couchsync::cli {
namespace {

absl::StatusOr<std::unique_ptr<Pipeline>> OpenDatabase(Session& session, const std::string& db) {
  v1::Entity entity;
  entity.set_name(db);
  entity.add_keys("_id");
  return session.Open(db, {entity});
}

absl::StatusOr<ExitCode> RunTruncate(Session& session, const std::string& db) {
  ASSIGN_OR_RETURN(const auto pipeline, OpenDatabase(session, db));
  ASSIGN_OR_RETURN(const auto server, pipeline->TestConnection(session.stop()));
  const std::string database = pipeline->Database(db);
  if (!server.databases().empty() && !server.databases(0).exists()) {
    RETURN_IF_ERROR(PrintLine(fmt::format("Nothing to delete: {} does not exist.", database)));
    return ExitCode::kDone;
  }
  ASSIGN_OR_RETURN(const v1::TruncateResponse done, pipeline->Truncate(db, session.stop()));
  RETURN_IF_ERROR(PrintLine(
      done.skipped()
          ? fmt::format("Left {} as it is: truncateStrategy is SKIP.", database)
          : fmt::format("Deleted {} from {}.", Counted(done.deleted(), "document"), database)));
  return ExitCode::kDone;
}

std::string DescribeUser(const v1::TestConnectionResponse& server) {
  if (server.user().empty()) return "anonymous (set COUCHDB_USER and COUCHDB_PASSWORD to log in)";
  if (server.roles().empty()) return server.user();
  return fmt::format("{} (roles: {})", server.user(), fmt::join(server.roles(), ", "));
}

const char* DescribeAccess(const v1::DatabaseAccess& access, bool server_admin) {
  if (access.exists()) {
    return access.member() ? "exists; this user may read and write it"
                           : "exists; this user is not a member and may not read or write it";
  }
  return server_admin ? "does not exist; this user may create it"
                      : "does not exist, and this user may not create it";
}

absl::StatusOr<ExitCode> RunCheck(Session& session, const std::string& db) {
  ASSIGN_OR_RETURN(const auto pipeline,
                   db.empty() ? session.Open("server", {}) : OpenDatabase(session, db));
  ASSIGN_OR_RETURN(const auto server, pipeline->TestConnection(session.stop()));

  RETURN_IF_ERROR(PrintLine("Server:   CouchDB " + Printable(server.version())));
  RETURN_IF_ERROR(PrintLine("User:     " + Printable(DescribeUser(server))));
  RETURN_IF_ERROR(PrintLine(server.server_admin()
                                ? "Rights:   may create, delete and write every database"
                                : "Rights:   may use the databases it is a member of, and may not "
                                  "create or delete any"));
  ExitCode code = ExitCode::kDone;
  for (const v1::DatabaseAccess& access : server.databases()) {
    RETURN_IF_ERROR(PrintLine(fmt::format("Database: {} {}", access.database(),
                                          DescribeAccess(access, server.server_admin()))));
    if (!(access.exists() ? access.member() : server.server_admin())) code = ExitCode::kFailed;
  }
  return code;
}

absl::StatusOr<ExitCode> RunDatabases(Session& session) {
  ASSIGN_OR_RETURN(const auto pipeline, session.Open("server", {}));
  v1::ListDatabasesRequest request;
  request.set_pipeline_id(pipeline->id());
  ASSIGN_OR_RETURN(const auto list, pipeline->agent().ListDatabases(request, session.stop()));
  if (list.from_settings()) {
    Note("This user may not list databases, so only those of the `databases` setting are shown.");
  }
  for (const std::string& name : list.databases()) RETURN_IF_ERROR(PrintLine(Printable(name)));
  return ExitCode::kDone;
}

}  // namespace

void AddServerCommands(CommandLine& line) {
  const auto db = std::make_shared<std::string>();
  line.Add("truncate", "Delete every document of a database but its design documents",
           "  couchsync truncate --db orders\n"
           "  couchsync truncate --db orders --set truncateStrategy=RECREATE_DATABASE",
           [db](Session& session) { return RunTruncate(session, *db); })
      .add_option("--db", *db, "The database")
      ->type_name("NAME")
      ->required();
  line.Add("check", "Test the connection and say what this user may do",
           "  couchsync check\n"
           "  couchsync check --db orders",
           [db](Session& session) { return RunCheck(session, *db); })
      .add_option("--db", *db, "Fail unless this database can be written")
      ->type_name("NAME");
  line.Add("databases", "List the server's databases", "  couchsync databases", RunDatabases);
}

}  // namespace couchsync::cli
