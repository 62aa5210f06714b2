#include "service/write/stream.h"

#include <utility>

#include "fmt/format.h"
#include "service/write/writer.h"

namespace couchdb_agent::write {

Stream::Stream(std::shared_ptr<Writer> writer, uint64_t number, std::string writer_id,
               Ledger::OnResult on_result)
    : writer_(std::move(writer)),
      writer_id_(std::move(writer_id)),
      ledger_(std::make_shared<Ledger>(std::move(on_result))),
      number_(number) {
  writer_->roster_.Join(number_, ledger_);
}

void Stream::Write(Batch batch) {
  if (const auto loser = writer_->roster_.Take(number_, writer_id_, batch.entity)) {
    loser->Close(MakeError(v1::ERROR_CODE_CANCELLED,
                           fmt::format("a newer stream has taken over entity {}", batch.entity),
                           "Write an entity from one stream, or give each its own writerId."));
    writer_->Report(*loser);
  }
  writer_->Admit(*ledger_, std::move(batch), Writer::Position::kLast);
}

void Stream::Fail(std::string checkpoint, const absl::Status& status) {
  v1::WriteBatchResponse result;
  result.set_checkpoint(std::move(checkpoint));
  *result.mutable_error() = ToError(status);
  ledger_->Open(std::move(result), {}, /*rows=*/0, /*metrics=*/nullptr);
  writer_->Report(*ledger_);
}

void Stream::WhenRoom(std::function<void()> read_more) {
  writer_->account_.WhenRoom(ledger_.get(), std::move(read_more));
  if (ledger_->stopping()) writer_->account_.Forget(ledger_.get());
}

bool Stream::HasRoom() const { return writer_->account_.HasRoom(); }

void Stream::Cancel() {
  ledger_->Close(absl::OkStatus());
  writer_->roster_.Leave(number_);
  writer_->Report(*ledger_);
}

}  // namespace couchdb_agent::write
