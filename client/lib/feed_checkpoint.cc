#include "client/lib/feed_checkpoint.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

namespace couchsync {
namespace {

constexpr int kFeedCheckpointVersion = 1;

}  // namespace

std::string SerializeCheckpoint(const FeedCheckpoint& checkpoint) {
  google::protobuf::Struct object;
  auto& fields = *object.mutable_fields();
  fields["version"].set_number_value(kFeedCheckpointVersion);
  fields["database"].set_string_value(checkpoint.database);
  fields["instance"].set_string_value(checkpoint.instance);
  fields["seq"].set_string_value(checkpoint.seq);
  std::string text;
  google::protobuf::util::MessageToJsonString(object, &text);
  return text;
}

absl::StatusOr<FeedCheckpoint> ParseCheckpoint(const std::string& text, std::string_view database) {
  google::protobuf::Struct object;
  const bool parsed = google::protobuf::util::JsonStringToMessage(text, &object).ok();
  auto& fields = *object.mutable_fields();
  if (parsed && fields["version"].number_value() > kFeedCheckpointVersion) {
    return absl::FailedPreconditionError("was written by a later release of couchsync");
  }
  FeedCheckpoint checkpoint{.database = fields["database"].string_value(),
                            .instance = fields["instance"].string_value(),
                            .seq = fields["seq"].string_value()};
  if (!parsed || fields["version"].number_value() != kFeedCheckpointVersion ||
      checkpoint.seq.empty()) {
    return absl::FailedPreconditionError("is not a checkpoint of a changes feed");
  }
  if (checkpoint.database != database) {
    return absl::FailedPreconditionError("is the checkpoint of another database, " +
                                         checkpoint.database);
  }
  return checkpoint;
}

}  // namespace couchsync
