#pragma once

#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/admin.pb.h"
#include "couchdb/agent/v1/write.pb.h"
#include "service/mapping/change.h"
#include "service/mapping/ids.h"
#include "service/mapping/row_layout.h"

namespace couchdb_agent::mapping {

// Turns the rows of one entity into documents. Immutable, so any thread may use it.
class EntityMapper {
 public:
  // Checks the entity. `settings` has its defaults filled in.
  static absl::StatusOr<std::shared_ptr<const EntityMapper>> Create(const v1::Entity& entity,
                                                                    const v1::Settings& settings);

  const std::string& database() const { return database_; }

  // The entity's settings, defaults filled in.
  const v1::EntitySettings& settings() const { return settings_; }

  // A bad row is refused alone. Fails only when the batch as a whole is wrong, as with bad columns.
  absl::StatusOr<MappedBatch> Map(const v1::WriteBatchRequest& batch) const;

 private:
  EntityMapper() = default;

  std::string name_;
  std::string database_;
  v1::EntitySettings settings_;
  IdFormat ids_;
  RowLayout layout_;
};

using EntityMappers = std::map<std::string, std::shared_ptr<const EntityMapper>, std::less<>>;

// The mappers of a pipeline by entity name. Refuses a repeated name, and two tables that reduce to
// one database unless overrides ask for it.
absl::StatusOr<EntityMappers> MapEntities(const v1::ConfigureRequest& request);

// The shapes that each source type can be written in.
v1::ListTypesResponse TypeMatrix();

}  // namespace couchdb_agent::mapping
