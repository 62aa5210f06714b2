#include "client/cli/resume.h"

#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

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

absl::Status CannotResume(const std::string& why) {
  return absl::FailedPreconditionError(
      fmt::format("Cannot resume: {}. Leave --resume out to load it from the start.", why));
}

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
  constexpr uintmax_t kLargestResumeFile = 4096;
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

absl::StatusOr<std::string> FileVersion(const std::string& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0) return FileError("read", path);
  // Unlike the time of modification, the time of change cannot be set back.
  return fmt::format("{} bytes, changed at {}.{:09}", file.st_size, file.st_ctim.tv_sec,
                     file.st_ctim.tv_nsec);
}

absl::Status CheckDatabasesRemain(const Pipeline& pipeline, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const auto server, pipeline.TestConnection(stop));
  for (const v1::DatabaseAccess& access : server.databases()) {
    if (!access.exists())
      return CannotResume("the database " + access.database() + " no longer exists");
  }
  return absl::OkStatus();
}

ResumeFile::ResumeFile(std::string path, Identity identity)
    : chosen_(!path.empty()),
      path_(chosen_ ? std::move(path) : DefaultResumePath(identity)),
      identity_(std::move(identity)) {}

absl::Status ResumeFile::CheckReplaceable() const {
  const absl::Status status = ReadResumeFields(path_).status();
  return chosen_ && !absl::IsNotFound(status) ? status : absl::OkStatus();
}

absl::StatusOr<Position> ResumeFile::Read() const {
  auto saved = ReadResumeFields(path_);
  if (absl::IsNotFound(saved.status())) return Position();
  RETURN_IF_ERROR(saved.status());
  auto& fields = *saved->mutable_fields();
  if (fields["couchsyncResume"].number_value() != kResumeFormat) {
    return CannotResume("the load was begun by a release that counts rows differently");
  }
  if (fields["inputVersion"].string_value() != identity_.version) {
    return CannotResume(identity_.input + " has changed since its load was interrupted");
  }
  if (fields["job"].string_value() != ShortHash(identity_.place + identity_.options)) {
    return CannotResume("the interrupted load had other options");
  }
  return Position{.records = static_cast<int64_t>(fields["records"].number_value()),
                  .refused = static_cast<int64_t>(fields["refused"].number_value())};
}

absl::Status ResumeFile::Save(const Position& position) {
  next_save_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  usable_ = !path_.empty();
  if (!usable_) return absl::OkStatus();
  std::error_code ignored;
  if (!chosen_) {
    std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), ignored);
  }
  const absl::Status status =
      ReplaceFile(path_, fmt::format(R"({{"couchsyncResume":{},"inputVersion":"{}","job":"{}",)"
                                     R"("records":{},"refused":{}}})"
                                     "\n",
                                     kResumeFormat, identity_.version,
                                     ShortHash(identity_.place + identity_.options),
                                     position.records, position.refused));
  usable_ = status.ok();
  return chosen_ ? status : absl::OkStatus();
}

absl::Status ResumeFile::SaveNowAndThen(const Position& position) {
  return std::chrono::steady_clock::now() < next_save_ ? absl::OkStatus() : Save(position);
}

void ResumeFile::Remove() const {
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
}

}  // namespace couchsync::cli
