#include "service/couch/identity_source.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "absl/strings/match.h"
#include "proto/support/status_macros.h"
#include "service/couch/trust_store.h"

namespace couchdb_agent::couch {
namespace {

constexpr absl::Duration kRefreshInterval = absl::Seconds(1);

absl::Status CheckUser(const Secrets& secrets) {
  const auto refuse = [](std::string_view problem) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION, problem);
  };
  if (secrets.username.empty() && !secrets.password.empty()) {
    return refuse("password is set, but username is not");
  }
  if (absl::StrContains(secrets.username, ':')) {
    return refuse("username has a colon, which HTTP's basic authentication cannot carry");
  }
  if (absl::StrContains(secrets.username + secrets.password, '\0')) {
    return refuse("username or password has a NUL character");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<IdentitySource>> IdentitySource::Create(
    const ConnectionOptions& options, absl::Time now) {
  std::unique_ptr<IdentitySource> source(new IdentitySource(options, now));
  RETURN_IF_ERROR(source->Refresh());
  return source;
}

IdentitySource::IdentitySource(const ConnectionOptions& options, absl::Time now)
    : host_(options.host), provider_(options.secrets), refreshed_(now) {}

std::shared_ptr<const Identity> IdentitySource::Current(absl::Time now) {
  {
    base::MutexLock lock(mutex_);
    if (!provider_ || now < refreshed_ + kRefreshInterval) return identity_;
    refreshed_ = now;
  }
  const absl::Status status = Refresh();
  base::MutexLock lock(mutex_);
  if (!std::exchange(failing_, !status.ok()) && failing_) {
    spdlog::warn("Keeping the previous CouchDB secrets. {}", Message(status));
  }
  return identity_;
}

absl::Status IdentitySource::Refresh() {
  Secrets secrets{host_.username(), host_.password(), host_.certificate(),
                  host_.certificate_password()};
  if (provider_) {
    ASSIGN_OR_RETURN(secrets, provider_());
  }
  {
    base::MutexLock lock(mutex_);
    if (identity_ && secrets == secrets_) return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(Identity identity, ToIdentity(secrets));
  base::MutexLock lock(mutex_);
  secrets_ = std::move(secrets);
  identity_ = std::make_shared<const Identity>(std::move(identity));
  return absl::OkStatus();
}

absl::StatusOr<Identity> IdentitySource::ToIdentity(const Secrets& secrets) const {
  Identity identity;
  if (!host_.disable_auth()) {
    RETURN_IF_ERROR(CheckUser(secrets));
    identity.username = secrets.username;
    identity.password = secrets.password;
  }
  // A file that is empty, as for a moment while it is replaced, must not widen the trust.
  if (secrets.certificate.empty() && host_.certificate_path().empty()) return identity;
  if (!host_.enable_tls()) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                     "A certificate authority is given, but enableTls is off",
                     "Turn enableTls on, or leave certificatePath and certificate out to send "
                     "everything unencrypted.");
  }
  ASSIGN_OR_RETURN(identity.authorities,
                   ReadTrustStore(secrets.certificate, secrets.certificate_password));
  return identity;
}

}  // namespace couchdb_agent::couch
