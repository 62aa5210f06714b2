#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string_view>
#include <thread>

#include "absl/status/status.h"
#include "client/lib/feed_checkpoint.h"

namespace couchsync::cli {

// Standard output, and a checkpoint file that follows it and is never ahead of it: a file is synced
// first, and a pipe's reader that gives receipts, as `load` does, has stored the lines. For one
// thread; the checkpoint is saved on another.
class ChangesOutput {
 public:
  // With an empty `checkpoint_file` it only writes.
  ChangesOutput(std::filesystem::path checkpoint_file, std::stop_token stop);

  // Writes `count` whole lines, after which reading goes on from `next`. With none, it still
  // reports a reader that has gone, or a checkpoint that could not be saved.
  absl::Status Write(std::string_view lines, int64_t count, FeedCheckpoint next);

  // Waits for the reader, only briefly after a stop request, and saves the last checkpoint.
  absl::Status Finish();

 private:
  using Clock = std::chrono::steady_clock;
  enum class Reader { kUnknown, kGivesReceipts, kDeclines, kSilent };
  struct Mark {
    int64_t lines = 0;
    FeedCheckpoint next;
  };

  // Waits until the reader's receipts for the coming lines can be told from earlier ones.
  absl::Status AwaitTurn();
  absl::Status WriteAll(std::string_view text);
  // Saves the last mark that the reader has passed. Both need `mutex_`.
  void Save();
  int64_t LinesPassed();

  const std::filesystem::path checkpoint_file_;
  const std::stop_token stop_;
  const bool pipe_;

  std::mutex mutex_;
  Reader reader_;
  int64_t earlier_lines_ = 0;  // What other writers had put into the pipe.
  int64_t lines_ = 0;
  int64_t bytes_ = 0;
  std::optional<Clock::time_point> first_write_;
  std::deque<Mark> marks_;
  FeedCheckpoint saved_;
  absl::Status status_;
  std::jthread saver_;
};

}  // namespace couchsync::cli
