#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "couchdb/agent/v1/write.pb.h"
#include "proto/support/error.h"

namespace couchdb_agent::test {

// Adds the fields that `text` gives in text format. Throws if it is malformed.
void MergeText(std::string_view text, google::protobuf::Message& message);

template <typename Message>
Message FromText(std::string_view text) {
  Message message;
  MergeText(text, message);
  return message;
}

// Changes that carry the text of a JSON document.
v1::Change Insert(std::string document);
v1::Change Upsert(std::string document);
v1::Change Merge(std::string document);
v1::Change Delete(std::string document);

// A batch for the default pipeline. `more` is in text format, such as "snapshot: true".
v1::WriteBatchRequest BatchOf(std::string entity, const std::vector<v1::Change>& changes,
                              std::string_view more = {});

}  // namespace couchdb_agent::test
