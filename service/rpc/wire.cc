#include "service/rpc/wire.h"

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include "proto/support/error.h"
#include "proto/support/status_macros.h"

namespace couchdb_agent::rpc {
namespace {

// About 800,000 values.
constexpr size_t kMaxParsedBytes = size_t{32} << 20;
constexpr int kParseStepBytes = 64 << 10;

// Feeds the parser a step at a time, for as long as the arena has not grown by too much.
class BoundedInput final : public google::protobuf::io::ZeroCopyInputStream {
 public:
  BoundedInput(std::string_view bytes, const google::protobuf::Arena& arena)
      : input_(bytes.data(), static_cast<int>(bytes.size()), kParseStepBytes),
        arena_(arena),
        limit_(arena.SpaceAllocated() + kMaxParsedBytes) {}

  bool Exceeded() const { return arena_.SpaceAllocated() > limit_; }

  bool Next(const void** data, int* size) override {
    return !Exceeded() && input_.Next(data, size);
  }
  void BackUp(int count) override { input_.BackUp(count); }
  bool Skip(int count) override { return input_.Skip(count); }
  int64_t ByteCount() const override { return input_.ByteCount(); }

 private:
  google::protobuf::io::ArrayInputStream input_;
  const google::protobuf::Arena& arena_;
  const size_t limit_;
};

absl::Status MalformedRequest(const google::protobuf::Message& request) {
  return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                   fmt::format("The message is not a valid {}", request.GetDescriptor()->name()),
                   "Check that it was made from this agent's .proto files, and that its text is "
                   "UTF-8.");
}

}  // namespace

absl::StatusOr<grpc::Slice> Flatten(grpc::ByteBuffer& message, size_t max_bytes) {
  grpc::ByteBuffer taken;
  taken.Swap(&message);
  if (taken.Length() > max_bytes) {
    return MakeError(v1::ERROR_CODE_TOO_LARGE,
                     fmt::format("The message has {} bytes, and the agent's maxMessageBytes is {}",
                                 taken.Length(), max_bytes));
  }
  grpc::Slice bytes;
  if (taken.TrySingleSlice(&bytes).ok() || taken.DumpToSingleSlice(&bytes).ok()) return bytes;
  return MakeError(v1::ERROR_CODE_INTERNAL, "gRPC delivered a message that cannot be read");
}

Parsed ParseWithinBounds(std::string_view bytes, google::protobuf::Message& message) {
  bool whole = false;
  if (bytes.size() <= kParseStepBytes) {
    whole = message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
  } else {
    BoundedInput input(bytes, *message.GetArena());
    whole = message.ParseFromZeroCopyStream(&input);
    if (input.Exceeded()) return Parsed::kTooManyValues;
  }
  return whole ? Parsed::kWhole : Parsed::kMalformed;
}

absl::Status ParseRequest(std::string_view bytes, google::protobuf::Message& request) {
  const Parsed parsed = ParseWithinBounds(bytes, request);
  if (parsed == Parsed::kWhole) return absl::OkStatus();
  if (parsed == Parsed::kMalformed) return MalformedRequest(request);
  return MakeError(v1::ERROR_CODE_TOO_LARGE,
                   fmt::format("The {} has too many parts", request.GetDescriptor()->name()),
                   "Send fewer entities or columns.");
}

absl::StatusOr<std::vector<std::string_view>> ParseAllBut(int field_number, size_t max_occurrences,
                                                          std::string_view bytes,
                                                          google::protobuf::Message& request) {
  using Format = google::protobuf::internal::WireFormatLite;
  const uint32_t wanted = Format::MakeTag(field_number, Format::WIRETYPE_LENGTH_DELIMITED);
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  std::vector<std::string_view> occurrences;
  std::string others;
  for (size_t start = 0; start < bytes.size(); start = input.CurrentPosition()) {
    const uint32_t tag = input.ReadTag();
    if (tag != wanted) {
      if (!Format::SkipField(&input, tag)) return MalformedRequest(request);
      others += bytes.substr(start, input.CurrentPosition() - start);
      continue;
    }
    int length = 0;
    if (!input.ReadVarintSizeAsInt(&length) || !input.Skip(length))
      return MalformedRequest(request);
    if (occurrences.size() == max_occurrences) {
      return MakeError(
          v1::ERROR_CODE_TOO_LARGE,
          fmt::format("The message has more than {} of '{}'", max_occurrences,
                      request.GetDescriptor()->FindFieldByNumber(field_number)->name()),
          "Send fewer at a time.");
    }
    occurrences.push_back(bytes.substr(input.CurrentPosition() - length, length));
  }
  RETURN_IF_ERROR(ParseRequest(others, request));
  return occurrences;
}

}  // namespace couchdb_agent::rpc
