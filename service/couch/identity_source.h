#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "service/base/mutex.h"
#include "service/couch/connect.h"
#include "service/couch/transport.h"

namespace couchdb_agent::couch {

// Keeps a connection's identity in step with its secrets. Thread-safe.
class IdentitySource {
 public:
  // Fails if the first secrets cannot be had or used.
  static absl::StatusOr<std::unique_ptr<IdentitySource>> Create(const ConnectionOptions& options,
                                                                absl::Time now);

  // The same object for as long as the secrets stay the same.
  std::shared_ptr<const Identity> Current(absl::Time now);

 private:
  IdentitySource(const ConnectionOptions& options, absl::Time now);

  absl::Status Refresh();
  absl::StatusOr<Identity> ToIdentity(const Secrets& secrets) const;

  const v1::HostCredentials host_;
  const SecretsProvider provider_;
  base::Mutex mutex_;
  absl::Time refreshed_ ABSL_GUARDED_BY(mutex_);
  Secrets secrets_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const Identity> identity_ ABSL_GUARDED_BY(mutex_);
  bool failing_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace couchdb_agent::couch
