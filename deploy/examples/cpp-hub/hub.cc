// Writes one document through an agent whose operator pinned the CouchDB connection.
//
//   hub HOST:PORT

#include <iostream>

#include "client/lib/writer.h"
#include "proto/support/status_macros.h"

namespace v1 = couchsync::v1;

absl::Status WriteGreeting(const char* address) {
  v1::ConfigureRequest configuration;
  configuration.set_pipeline_id("cpp-hub");
  v1::Entity& entity = *configuration.add_entities();
  entity.set_name("greetings");
  entity.add_keys("language");

  v1::WriteBatchRequest batch;
  batch.set_entity("greetings");
  v1::Change& change = *batch.add_changes();
  change.set_operation(v1::OPERATION_UPSERT);
  change.set_document(R"({"language": "en", "text": "hello"})");

  ASSIGN_OR_RETURN(auto agent, couchsync::Agent::Connect({.address = address}));
  ASSIGN_OR_RETURN(auto pipeline, couchsync::Pipeline::Open(agent, configuration));
  couchsync::Writer writer(*pipeline);
  RETURN_IF_ERROR(writer.Write(batch));
  return writer.Flush();
}

int main(int argc, char** argv) {
  const absl::Status status = WriteGreeting(argc > 1 ? argv[1] : "127.0.0.1:50051");
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
