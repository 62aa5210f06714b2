#pragma once

#include <google/protobuf/arena.h>

#include <cstddef>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/write.pb.h"
#include "service/mapping/entity_mapper.h"

namespace couchdb_agent::rpc {

// A WriteBatchRequest whose changes are parsed a few at a time, as they are translated. They then
// stay in the processor's cache, a large batch never exists in parsed form, and a change that does
// not parse is refused alone. For one thread at a time.
class IncomingBatch {
 public:
  // Reads all but the changes. `bytes` must outlive this object.
  absl::Status Open(std::string_view bytes);

  // The request without its changes.
  const v1::WriteBatchRequest& header() const { return *header_; }

  // Fails if the documents come to more than `max_bytes`.
  absl::StatusOr<mapping::MappedBatch> Translate(const mapping::EntityMapper& mapper,
                                                 size_t max_bytes) const;

 private:
  // Adds the changes from `next` on to `rows`, as many as make one step, and advances `next`.
  absl::Status TranslateStep(const mapping::EntityMapper& mapper, size_t& next,
                             mapping::MappedBatch& rows) const;

  google::protobuf::Arena arena_;
  v1::WriteBatchRequest* header_ =
      google::protobuf::Arena::CreateMessage<v1::WriteBatchRequest>(&arena_);
  std::vector<std::string_view> changes_;
};

}  // namespace couchdb_agent::rpc
