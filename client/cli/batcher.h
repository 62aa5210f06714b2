#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "client/cli/target.h"
#include "client/formats/record.h"

namespace couchsync::cli {

struct RefusedRow {
  int64_t line = 0;
  std::string id;  // May be empty.
  std::string reason;
  std::string original;
};

// Where the rows of a batch came from. It is kept until the batch has its result.
struct Origins {
  std::string entity;
  std::vector<int64_t> lines;          // One for each change.
  std::vector<std::string> originals;  // The same, or none if they are not kept.
  std::vector<RefusedRow> refused;     // The rows between the changes that could not be sent.
  int64_t records = 0;                 // Changes and unsent rows together.
  int64_t skipped = 0;                 // Design documents, which are not sent.
  int stores = 0;                      // The changes that are not deletes.
  int64_t last_line = 0;
  size_t bytes = 0;  // About how much memory all this holds.
  bool snapshot = false;

  // Adds the changes that the agent refused to `refused`, which stays in the order of the lines.
  void Refuse(const google::protobuf::RepeatedPtrField<v1::Refusal>& refusals);
};

// Consecutive records of one table. A batch of unreadable rows has no changes.
struct Batch {
  v1::WriteBatchRequest request;
  Origins origins;
};

struct BatchRules {
  int max_rows = 1000;
  bool cdc = false;  // No batch is part of a snapshot.
  bool keep_originals = false;
  // See Target::EntityFor.
  std::function<absl::Status()> drain;
};

// Gathers records into batches that fit the agent's messages. For one thread.
class Batcher {
 public:
  // May take the batch's origins, and change its request.
  using Sink = std::function<absl::Status(Batch&)>;

  Batcher(Target& target, BatchRules rules, Sink sink);

  // Takes the content of a change or a refusal. For a truncate, it sends what it holds and leaves
  // the rest to the caller.
  absl::Status Add(formats::Record& record);

  // Sends what it holds, if anything.
  absl::Status Send();

  // The entity of the last record that had one.
  const std::string& entity() const { return batch_.request.entity(); }

 private:
  absl::Status SwitchTable(const std::shared_ptr<const formats::Table>& table);
  void Refuse(formats::Record& record, std::string reason);

  Target& target_;
  const BatchRules rules_;
  const Sink sink_;
  std::shared_ptr<const formats::Table> table_;
  size_t room_ = 0;  // For the changes of one message.
  Batch batch_;
  size_t change_bytes_ = 0;
};

// What a batch would write, with the refusals added to its origins.
absl::StatusOr<v1::PreviewBatchResponse> PreviewBatch(Target& target, Batch& batch, bool compare,
                                                      const std::stop_token& stop);

}  // namespace couchsync::cli
