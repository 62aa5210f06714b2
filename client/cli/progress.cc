#include "client/cli/progress.h"

#include <algorithm>
#include <utility>

#include "client/cli/console.h"
#include "client/cli/text.h"
#include "client/lib/retry.h"
#include "fmt/format.h"

namespace couchsync::cli {
namespace {

std::string ClockTime(int64_t seconds) {
  if (seconds < 3600) return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace

std::string DescribeProgress(std::string_view phase, int64_t done, int64_t skipped, int64_t total,
                             std::chrono::duration<double> elapsed) {
  constexpr int kBarWidth = 20;
  const double rate = elapsed.count() > 0 ? (done - skipped) / elapsed.count() : 0;
  std::string text(phase);
  total = total == 0 ? 0 : std::max(total, done);
  if (total > 0) {
    text += fmt::format(" [{:<{}}] {:3}%", std::string(kBarWidth * done / total, '#'), kBarWidth,
                        100 * done / total);
  }
  if (done > 0) text += "  " + Counted(done, "row");
  if (rate <= 0) return text + "  " + ClockTime(static_cast<int64_t>(elapsed.count()));
  text += fmt::format("  {}/s", Grouped(static_cast<int64_t>(rate)));
  if (total == 0) return text;
  return fmt::format("{}  {} left", text, ClockTime(static_cast<int64_t>((total - done) / rate)));
}

Progress::Progress() {
  if (!HasTerminal()) return;
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (SleepFor(std::chrono::milliseconds(200), stop)) Draw();
    ShowStatus("");
  });
}

void Progress::Begin(std::string phase, int64_t done) {
  const std::lock_guard lock(mutex_);
  phase_ = std::move(phase);
  start_ = std::chrono::steady_clock::now();
  done_ = skipped_ = done;
  total_ = 0;
}

void Progress::Draw() {
  const std::lock_guard lock(mutex_);
  if (phase_.empty()) return;
  ShowStatus(
      DescribeProgress(phase_, done_, skipped_, total_, std::chrono::steady_clock::now() - start_));
}

}  // namespace couchsync::cli
