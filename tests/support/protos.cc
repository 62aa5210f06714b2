#include "tests/support/protos.h"

#include <google/protobuf/text_format.h>

#include <stdexcept>

namespace couchdb_agent::test {
namespace {

v1::Change DocumentChange(v1::Operation operation, std::string document) {
  v1::Change change;
  change.set_operation(operation);
  change.set_document(std::move(document));
  return change;
}

}  // namespace

void MergeText(std::string_view text, google::protobuf::Message& message) {
  if (!google::protobuf::TextFormat::MergeFromString(std::string(text), &message)) {
    throw std::invalid_argument("not a " + message.GetTypeName() + ": " + std::string(text));
  }
}

v1::Change Insert(std::string document) {
  return DocumentChange(v1::OPERATION_INSERT, std::move(document));
}

v1::Change Upsert(std::string document) {
  return DocumentChange(v1::OPERATION_UPSERT, std::move(document));
}

v1::Change Merge(std::string document) {
  v1::Change change = DocumentChange(v1::OPERATION_UPDATE, std::move(document));
  change.set_partial(true);
  return change;
}

v1::Change Delete(std::string document) {
  return DocumentChange(v1::OPERATION_DELETE, std::move(document));
}

v1::WriteBatchRequest BatchOf(std::string entity, const std::vector<v1::Change>& changes,
                              std::string_view more) {
  auto batch = FromText<v1::WriteBatchRequest>(more);
  batch.set_entity(std::move(entity));
  batch.mutable_changes()->Add(changes.begin(), changes.end());
  return batch;
}

}  // namespace couchdb_agent::test
