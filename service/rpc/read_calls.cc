#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "service/couch/documents.h"
#include "service/couch/id_listing.h"
#include "service/feed/feed.h"
#include "service/rpc/handlers.h"
#include "service/rpc/incoming_batch.h"
#include "service/rpc/request_call.h"
#include "service/write/compare.h"

namespace couchdb_agent::rpc {
namespace {

v1::PreviewBatchResponse DescribeRows(const mapping::MappedBatch& rows, bool with_documents) {
  v1::PreviewBatchResponse response;
  response.mutable_refused()->Add(rows.refused.begin(), rows.refused.end());
  for (const mapping::Change& change : rows.changes) {
    v1::PreviewedRow& row = *response.add_rows();
    row.set_index(change.row);
    row.set_id(change.id);
    if (with_documents && change.action != mapping::Action::kDelete) {
      couch::AppendDocument(change.id, "", change.body, *row.mutable_document());
    }
  }
  return response;
}

class PreviewCall final : public Call {
 public:
  explicit PreviewCall(const Backend& backend) : backend_(backend) {}

 private:
  // Previews are outside the write budget, so large ones take turns.
  void OnMessage(grpc::ByteBuffer& message) override {
    message_.Swap(&message);
    backend_.receiving.Reserve(message_.Length(), absl::Seconds(1),
                               [call = Share(this)](Turns::Turn turn) {
                                 call->backend_.blocking.Post([call, turn = std::move(turn)] {
                                   if (!call->Ended()) call->End(call->Preview());
                                 });
                               });
  }

  absl::Status Preview() {
    ASSIGN_OR_RETURN(const grpc::Slice bytes, Flatten(message_, backend_.limits.message_bytes));
    google::protobuf::Arena arena;
    auto& request = *google::protobuf::Arena::CreateMessage<v1::PreviewBatchRequest>(&arena);
    ASSIGN_OR_RETURN(const auto batch, ParseAllBut(v1::PreviewBatchRequest::kBatchFieldNumber, 1,
                                                   View(bytes), request));
    IncomingBatch incoming;
    RETURN_IF_ERROR(incoming.Open(batch.empty() ? "" : batch.front()));
    ASSIGN_OR_RETURN(const auto pipeline, backend_.pipelines.Find(incoming.header().pipeline_id()));
    ASSIGN_OR_RETURN(const Entity* entity, pipeline->FindEntity(incoming.header().entity()));
    ASSIGN_OR_RETURN(const mapping::MappedBatch rows,
                     incoming.Translate(*entity->mapper, backend_.limits.translated_bytes));

    v1::PreviewBatchResponse response = DescribeRows(rows, !request.compare());
    response.set_database(entity->mapper->database());
    if (request.compare()) {
      ASSIGN_OR_RETURN(const std::vector<v1::Comparison> comparisons,
                       write::Compare(*pipeline->client, response.database(), rows.changes));
      for (int i = 0; i < response.rows_size(); ++i) {
        response.mutable_rows(i)->set_comparison(comparisons[i]);
      }
    }
    Send(response);
    return absl::OkStatus();
  }

  const Backend& backend_;
  grpc::ByteBuffer message_;
};

// Asks the feed for a response only when the one before has gone out, so a slow caller slows it.
class ChangesCall final : public RequestCall<v1::ReadChangesRequest> {
 public:
  using RequestCall::RequestCall;

  void Drain() override { End(ShuttingDown()); }

 private:
  absl::Status OnRequest(const v1::ReadChangesRequest& request) override {
    ASSIGN_OR_RETURN(pipeline_, backend().pipelines.Find(request.pipeline_id()));
    ASSIGN_OR_RETURN(const Entity* entity, pipeline_->FindEntity(request.entity()));
    const std::string& database = entity->mapper->database();
    metrics_ = &pipeline_->metrics->Database(database);
    ASSIGN_OR_RETURN(auto feed, feed::Feed::Open({pipeline_->client, database}, request));
    {
      base::MutexLock lock(mutex_);
      feed_ = std::move(feed);
    }
    OnSent();
    return absl::OkStatus();
  }

  void OnSent() override {
    if (Ended()) return;
    Feed()->Next([call = Share(this)](const feed::Feed::Result& result) {
      if (!result.ok() || !*result) return call->End(result.status());
      const v1::ReadChangesResponse& response = **result;
      call->Send(response);
      call->metrics_->ChangesRead(response.changes_size(), response.GetCachedSize());
    });
  }

  void OnEnd() override {
    if (const auto feed = Feed()) feed->Cancel();
  }

  std::shared_ptr<feed::Feed> Feed() {
    base::MutexLock lock(mutex_);
    return feed_;
  }

  std::shared_ptr<const Pipeline> pipeline_;
  metrics::DatabaseMetrics* metrics_ = nullptr;
  base::Mutex mutex_;
  std::shared_ptr<feed::Feed> feed_ ABSL_GUARDED_BY(mutex_);
};

class DocumentIdsCall final : public RequestCall<v1::ListDocumentIdsRequest> {
 public:
  using RequestCall::RequestCall;

  void Drain() override { End(ShuttingDown()); }

 private:
  absl::Status OnRequest(const v1::ListDocumentIdsRequest& request) override {
    ASSIGN_OR_RETURN(pipeline_, backend().pipelines.Find(request.pipeline_id()));
    ASSIGN_OR_RETURN(const Entity* entity, pipeline_->FindEntity(request.entity()));
    database_ = entity->mapper->database();
    OnSent();
    return absl::OkStatus();
  }

  void OnSent() override {
    if (!Ended()) backend().blocking.Post([call = Share(this)] { call->SendPage(); });
  }

  absl::StatusOr<std::vector<std::string>> NextPage() {
    constexpr int kPageIds = 5000;
    if (!listing_) {
      ASSIGN_OR_RETURN(listing_, couch::IdListing::OfEveryCopy(*pipeline_->client, database_));
    }
    return listing_->Next(*pipeline_->client, kPageIds);
  }

  void SendPage() {
    auto ids = NextPage();
    if (!ids.ok() || ids->empty()) return End(ids.status());
    v1::ListDocumentIdsResponse page;
    for (std::string& id : *ids) page.add_ids(std::move(id));
    Send(page);
  }

  std::shared_ptr<const Pipeline> pipeline_;
  std::string database_;
  std::optional<couch::IdListing> listing_;
};

}  // namespace

std::shared_ptr<Call> NewPreviewBatchCall(const Backend& backend) {
  return std::make_shared<PreviewCall>(backend);
}

std::shared_ptr<Call> NewReadChangesCall(const Backend& backend) {
  return std::make_shared<ChangesCall>(backend);
}

std::shared_ptr<Call> NewListDocumentIdsCall(const Backend& backend) {
  return std::make_shared<DocumentIdsCall>(backend);
}

}  // namespace couchdb_agent::rpc
