#include "client/cli/resume.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <utility>
#include <vector>

#include "client/cli/exit_code.h"
#include "client/cli/text.h"
#include "client/lib/files.h"
#include "fmt/format.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"
#include "proto/support/status_macros.h"

namespace couchsync::cli {
namespace {

// A release that reads or orders rows differently must raise this, since positions count rows.
constexpr int kResumeFormat = 1;

// Empty if the user has no home.
std::string DefaultResumePath(const ResumeFile::Identity& identity) {
  const char* const state = std::getenv("XDG_STATE_HOME");
  const char* const home = std::getenv("HOME");
  const bool has_state = state != nullptr && *state != '\0';
  if (!has_state && home == nullptr) return "";
  std::error_code ignored;
  const std::string input = std::filesystem::weakly_canonical(identity.input, ignored);
  return fmt::format("{}{}/couchsync/resume-{}.json", has_state ? state : home,
                     has_state ? "" : "/.local/state", ShortHash(input + "\n" + identity.place));
}

// Fails for a file that is not ours, so that a mistyped --resume-file is never overwritten.
absl::StatusOr<google::protobuf::Struct> ReadResumeFields(const std::string& path) {
  constexpr uintmax_t kLargestResumeFile = 1 << 20;
  std::error_code error;
  if (!std::filesystem::exists(path, error)) return absl::NotFoundError(path);
  // Anything but a regular file has the largest size.
  if (std::filesystem::file_size(path, error) <= kLargestResumeFile) {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
    if (text.empty()) return absl::NotFoundError(path);
    google::protobuf::Struct saved;
    if (google::protobuf::util::JsonStringToMessage(text, &saved).ok() &&
        saved.fields().contains("couchsyncResume")) {
      return saved;
    }
  }
  return UsageError(fmt::format("{} is not a resume file. Give --resume-file another path.", path));
}

}  // namespace

std::string InputVersion(const Input& input) {
  struct stat file {};
  if ((input.is_stdin() ? fstat(STDIN_FILENO, &file) : stat(input.path.c_str(), &file)) != 0)
    return "";
  // Unlike the time of modification, the time of change cannot be set back.
  return fmt::format("{} bytes, changed at {}.{:09}", file.st_size, file.st_ctim.tv_sec,
                     file.st_ctim.tv_nsec);
}

absl::Status CannotResume(const std::string& why) {
  return absl::FailedPreconditionError(
      fmt::format("Cannot resume: {}. Leave --resume out to load it from the start.", why));
}

ResumeFile::ResumeFile(std::string path, Identity identity)
    : chosen_(!path.empty()),
      path_(chosen_ ? std::move(path) : DefaultResumePath(identity)),
      identity_(std::move(identity)) {}

absl::Status ResumeFile::CheckReplaceable() const {
  const absl::Status status = ReadResumeFields(path_).status();
  return chosen_ && !absl::IsNotFound(status) ? status : absl::OkStatus();
}

absl::StatusOr<std::optional<Position>> ResumeFile::Read() const {
  auto saved = ReadResumeFields(path_);
  if (absl::IsNotFound(saved.status())) return std::nullopt;
  RETURN_IF_ERROR(saved.status());
  auto& fields = *saved->mutable_fields();
  if (fields["couchsyncResume"].number_value() != kResumeFormat) {
    return CannotResume("the load was begun by a release that counts rows differently");
  }
  Position position{.records = static_cast<int64_t>(fields["records"].number_value()),
                    .refused = static_cast<int64_t>(fields["refused"].number_value())};
  for (const auto& entry : fields["filled"].struct_value().fields()) {
    position.filled[entry.first] = entry.second.string_value();
  }
  const bool same_input = fields["inputVersion"].string_value() == identity_.version;
  if (same_input &&
      fields["job"].string_value() == ShortHash(identity_.place + identity_.options)) {
    return position;
  }
  if (position.records == 0) return std::nullopt;
  return CannotResume(same_input ? "the interrupted load had other options"
                                 : identity_.input + " has changed since its load was interrupted");
}

absl::Status ResumeFile::Save(const Position& position) {
  next_save_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  usable_ = !path_.empty();
  if (!usable_) return absl::OkStatus();
  std::error_code ignored;
  if (!chosen_) {
    std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), ignored);
  }
  std::vector<std::string> filled;
  filled.reserve(position.filled.size());
  for (const auto& [entity, instance] : position.filled) {
    filled.push_back(Quoted(entity) + ":" + Quoted(instance));
  }
  const absl::Status status =
      ReplaceFile(path_, fmt::format(R"({{"couchsyncResume":{},"inputVersion":"{}","job":"{}",)"
                                     R"("records":{},"refused":{},"filled":{{{}}}}})"
                                     "\n",
                                     kResumeFormat, identity_.version,
                                     ShortHash(identity_.place + identity_.options),
                                     position.records, position.refused, fmt::join(filled, ",")));
  usable_ = status.ok();
  return chosen_ ? status : absl::OkStatus();
}

void ResumeFile::Remove() const {
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
}

}  // namespace couchsync::cli
