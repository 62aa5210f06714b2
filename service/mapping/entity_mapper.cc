#include "service/mapping/entity_mapper.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "proto/support/limits.h"
#include "proto/support/settings.h"
#include "proto/support/status_macros.h"
#include "service/mapping/change_mapper.h"
#include "service/mapping/names.h"

namespace couchdb_agent::mapping {
namespace {

// Column names and exponents can make far more text than their batch has, even for rows that are
// then refused.
constexpr size_t kMaxMappedBytes = size_t{128} << 20;

// Turns a reason of the form "what is wrong; what to do" into an error about the entity.
absl::Status BadEntity(std::string_view entity, std::string_view reason) {
  const size_t split = reason.rfind("; ");
  std::string remedy;
  if (split != std::string_view::npos) {
    remedy = fmt::format("{}{}.", absl::ascii_toupper(reason[split + 2]), reason.substr(split + 3));
  }
  return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                   fmt::format("Entity {}: {}", Cite(entity), reason.substr(0, split)), remedy);
}

template <typename Part>
absl::StatusOr<Part> OfEntity(std::string_view entity, absl::StatusOr<Part> part) {
  if (!part.ok()) return BadEntity(entity, Message(part.status()));
  return part;
}

// The name that an entity's database is made from.
const std::string& ChosenName(const v1::Entity& entity) {
  const std::string& chosen = entity.configuration().database_name();
  return chosen.empty() ? entity.name() : chosen;
}

// Whether an override spells the database out, so that sharing it can be no accident.
bool SpellsItsDatabase(const v1::Entity& entity) {
  const std::string& chosen = entity.configuration().database_name();
  return !chosen.empty() && ReduceName(chosen) == absl::AsciiStrToLower(chosen);
}

absl::Status CheckDatabasesDiffer(const v1::ConfigureRequest& request,
                                  const EntityMappers& mappers) {
  std::map<std::string_view, const v1::Entity*> owners;
  for (const v1::Entity& entity : request.entities()) {
    if (SpellsItsDatabase(entity)) continue;
    const std::string& database = mappers.at(entity.name())->database();
    const v1::Entity& owner = *owners.emplace(database, &entity).first->second;
    if (ChosenName(owner) == ChosenName(entity)) continue;
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                     fmt::format("The entities {} and {} would both write to the database {}",
                                 Cite(owner.name()), Cite(entity.name()), Cite(database)),
                     "Give one of them another databaseName, or give both the same one to share "
                     "the database on purpose.");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::shared_ptr<const EntityMapper>> EntityMapper::Create(
    const v1::Entity& entity, const v1::Settings& settings) {
  const std::string& name = entity.name();
  if (name.empty()) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION, "An entity has no name",
                     "Give it its table's name.");
  }
  EntityMapper mapper;
  mapper.name_ = name;
  mapper.settings_ = entity.configuration();
  RETURN_IF_ERROR(ResolveSettings(mapper.settings_));
  mapper.database_ = DatabaseName(settings.database_name_prefix(), ChosenName(entity));
  if (mapper.database_.size() > kMaxDatabaseNameLength) {
    return BadEntity(name, fmt::format("its database name has {} characters and CouchDB takes {}; "
                                       "set a shorter databaseName or databaseNamePrefix",
                                       mapper.database_.size(), kMaxDatabaseNameLength));
  }
  ASSIGN_OR_RETURN(mapper.ids_, OfEntity(name, IdFormat::Create(entity)));
  ASSIGN_OR_RETURN(mapper.layout_,
                   OfEntity(name, RowLayout::Create(entity.columns(), mapper.ids_)));
  return std::make_shared<const EntityMapper>(std::move(mapper));
}

absl::StatusOr<MappedBatch> EntityMapper::Map(const v1::WriteBatchRequest& batch) const {
  const int rows = batch.changes_size();
  if (rows > 0 && ids_.keys().empty()) {
    return BadEntity(name_, "it has no key, so its rows have no id; name its key columns in keys");
  }
  ASSIGN_OR_RETURN(const RowLayout own, OfEntity(name_, RowLayout::Create(batch.columns(), ids_)));
  ChangeMapper mapper(ids_, batch.columns().empty() ? layout_ : own);

  MappedBatch mapped;
  mapped.changes.reserve(rows);
  size_t bytes = 0;
  for (int row = 0; row < rows; ++row) {
    bytes += mapper.Map(batch.changes(row), row, mapped);
    if (bytes > kMaxMappedBytes) {
      return MakeError(
          v1::ERROR_CODE_TOO_LARGE,
          fmt::format("The batch makes more than {} MiB of JSON", kMaxMappedBytes >> 20),
          "Send fewer rows in one batch.");
    }
  }
  return mapped;
}

absl::StatusOr<EntityMappers> MapEntities(const v1::ConfigureRequest& request) {
  if (request.entities_size() > kMaxEntities) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                     fmt::format("The pipeline has {} entities", request.entities_size()),
                     fmt::format("Give one pipeline at most {}.", kMaxEntities));
  }
  EntityMappers mappers;
  for (const v1::Entity& entity : request.entities()) {
    ASSIGN_OR_RETURN(auto mapper, EntityMapper::Create(entity, request.configuration()));
    if (!mappers.emplace(entity.name(), std::move(mapper)).second) {
      return BadEntity(entity.name(), "two entities have this name; rename one");
    }
  }
  RETURN_IF_ERROR(CheckDatabasesDiffer(request, mappers));
  return mappers;
}

}  // namespace couchdb_agent::mapping
