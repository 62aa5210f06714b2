#pragma once

#include <memory>
#include <string>

#include "couchdb/agent/v1/config.pb.h"
#include "service/mapping/change.h"

namespace couchdb_agent::write {

class Merger;

// How the rows of a batch are applied; the fields mean what they do in the protocol.
struct BatchOptions {
  bool snapshot = false;
  bool replay = false;
  bool continue_on_refusal = false;
  v1::EntitySettings::InsertConflictStrategy insert_conflict = v1::EntitySettings::FAIL;
  // Null leaves conflicting revisions alone.
  std::shared_ptr<const Merger> merger;
};

// A translated batch on its way to one database.
struct Batch {
  std::string entity;
  std::string database;
  std::string checkpoint;
  bool return_ids = false;
  BatchOptions options;
  mapping::MappedBatch rows;
};

}  // namespace couchdb_agent::write
