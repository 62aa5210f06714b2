#include "tests/benchmark/hub.h"

#include "tests/benchmark/workload.h"

namespace couchdb_agent::bench {
namespace {

v1::Operation OperationOf(Action action) {
  if (action == Action::kInsert) return v1::OPERATION_INSERT;
  return action == Action::kDelete ? v1::OPERATION_DELETE : v1::OPERATION_UPSERT;
}

}  // namespace

Hub::Hub(const Stage& stage, const Job& job, std::string_view more) : stage_(stage) {
  v1::ConfigureRequest request;
  *request.mutable_host_credentials() = stage.server().credentials();
  test::MergeText(more, request);
  for (int i = 0; i < job.entities; ++i) {
    v1::Entity& entity = *request.add_entities();
    entity.set_name(stage.database(i).name());
    entity.add_keys("_id");
    for (const v1::Column& column : job.table.Columns()) *entity.add_columns() = column;
  }
  pipeline_ = Require(couchsync::Pipeline::Open(
      Require(couchsync::Agent::Connect({.address = agent_.address()})), request));
  writer_ = std::make_unique<couchsync::Writer>(*pipeline_);
}

std::vector<v1::WriteBatchRequest> Hub::Batches(const Job& job, int rows) const {
  std::vector<v1::WriteBatchRequest> batches;
  for (const Chunk& chunk : job.Chunks(rows)) {
    v1::WriteBatchRequest& batch = batches.emplace_back();
    batch.set_entity(stage_.database(chunk.entity).name());
    batch.set_snapshot(job.snapshot);
    for (const Edit& edit : chunk.edits) {
      v1::Change& change = *batch.add_changes();
      change.set_operation(OperationOf(job.action));
      *change.mutable_row() = job.table.Row(edit.key, edit.version, job.part());
    }
  }
  return batches;
}

void Hub::Send(const std::vector<v1::WriteBatchRequest>& batches) {
  for (const v1::WriteBatchRequest& batch : batches) Require(writer_->Write(batch));
  Require(writer_->Flush());
}

}  // namespace couchdb_agent::bench
