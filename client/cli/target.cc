#include "client/cli/target.h"

#include <unistd.h>

#include <filesystem>
#include <utility>

#include "client/cli/exit_code.h"
#include "client/cli/text.h"
#include "fmt/format.h"
#include "proto/support/status_macros.h"

namespace couchsync::cli {
namespace {

absl::Status MissingDatabase() {
  return UsageError(
      "--db NAME is required. It can be left out only for Debezium events, which name their "
      "tables.");
}

std::string PlaceOf(const ConnectionFlags& flags, const v1::ConfigureRequest& request,
                    const v1::Entity& entity) {
  return fmt::format("{}\n{}:{}\n{}\n{}\n{}\n{}",
                     request.has_host_credentials() ? "" : flags.agent.address,
                     request.host_credentials().host(), request.host_credentials().port(),
                     request.custom_host_credentials().path_prefix(),
                     request.configuration().database_name_prefix(), entity.name(),
                     entity.configuration().database_name());
}

}  // namespace

absl::StatusOr<std::unique_ptr<Target>> Target::Open(Session& session, const Input& input,
                                                     const formats::Table* first, Server server) {
  std::unique_ptr<Target> target(new Target(session, input));
  const std::string& db = input.entity.name();
  std::vector<v1::Entity> entities;
  if (!db.empty()) {
    formats::Table table = first != nullptr ? *first : formats::Table{.keys = input.options.keys};
    if (table.keys.empty()) table.keys = {"_id"};
    ASSIGN_OR_RETURN(entities.emplace_back(), target->MakeEntity(table));
    target->keys_[db] = table.keys;
  } else if (first != nullptr ? first->name.empty()
                              : input.options.format != formats::Format::kAuto &&
                                    input.options.format != formats::Format::kDebezium) {
    return MissingDatabase();
  }

  ASSIGN_OR_RETURN(v1::ConfigureRequest request,
                   MakeConfiguration(session.flags(), db.empty() ? "tables" : db, entities));
  if (db.empty() && session.flags().pipeline_id.empty()) {
    // The entities come later, so only the input tells this job from another.
    *request.mutable_pipeline_id() +=
        "-" + ShortHash(input.is_stdin() ? fmt::format("{} {}", gethostid(), getpid())
                                         : std::filesystem::absolute(input.path).string());
  }
  request.set_skip_connection_check(server == Server::kNotContacted);
  v1::Entity pattern = input.entity;
  RETURN_IF_ERROR(ApplyEntitySettings(session.flags(), pattern));
  target->place_ = PlaceOf(session.flags(), request, pattern);
  ASSIGN_OR_RETURN(target->pipeline_, session.Open(std::move(request)));
  return target;
}

absl::StatusOr<v1::Entity> Target::MakeEntity(const formats::Table& table) const {
  v1::Entity entity = input_.entity;
  if (entity.name().empty()) entity.set_name(table.name);
  auto& keys = entity.has_key_mapping() ? *entity.mutable_key_mapping()->mutable_keys()
                                        : *entity.mutable_keys();
  keys.Add(table.keys.begin(), table.keys.end());
  RETURN_IF_ERROR(ApplyEntitySettings(session_.flags(), entity));
  return entity;
}

absl::StatusOr<std::string> Target::EntityFor(const formats::Table& table,
                                              const std::function<absl::Status()>& drain) {
  const std::string& db = input_.entity.name();
  const std::string& name = db.empty() ? table.name : db;
  if (name.empty()) return MissingDatabase();
  if (!db.empty() && !table.name.empty() && !input_.options.mix_tables) {
    if (only_table_.empty()) only_table_ = table.name;
    if (only_table_ != table.name) {
      return UsageError(fmt::format(
          "The input has events of the tables {} and {}, whose rows could overwrite each other in "
          "one database. Leave --db out for a database per table, or add --mix-tables.",
          Quoted(only_table_), Quoted(table.name)));
    }
  }

  const auto known = keys_.find(name);
  if (known != keys_.end()) {
    // A truncate event need not know its table's key.
    if (known->second == table.keys || table.keys.empty()) return name;
    if (drain) RETURN_IF_ERROR(drain());
  }
  ASSIGN_OR_RETURN(const v1::Entity entity, MakeEntity(table));
  RETURN_IF_ERROR(pipeline_->AddEntity(entity, session_.stop()));
  keys_[name] = table.keys;
  return name;
}

absl::Status Target::Recall(const std::string& entity) {
  if (keys_.contains(entity)) return absl::OkStatus();
  return EntityFor({.name = entity, .keys = {"_id"}}, nullptr).status();
}

std::vector<std::string> Target::Databases() const {
  std::vector<std::string> databases;
  databases.reserve(keys_.size());
  for (const auto& [entity, keys] : keys_) databases.push_back(pipeline_->Database(entity));
  return databases;
}

}  // namespace couchsync::cli
