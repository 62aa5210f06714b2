#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/config.pb.h"
#include "service/couch/client.h"
#include "service/couch/transport.h"
#include "service/metrics/metrics.h"

namespace couchdb_agent::couch {

// The part of a connection that may change while it is in use.
struct Secrets {
  std::string username;
  std::string password;
  // The content of a PEM, PKCS12 or JKS file. Empty means the system's trust store.
  std::string certificate;
  std::string certificate_password;

  bool operator==(const Secrets&) const = default;
};

// Called from any thread: once by Connect, then at most once a second while requests are made.
// After the first call, an error leaves the last good secrets in use.
using SecretsProvider = std::function<absl::StatusOr<Secrets>()>;

// The three messages have been through ResolveSettings.
struct ConnectionOptions {
  v1::HostCredentials host;
  v1::CustomHostCredentials custom;
  // Only `write_concurrency` and `compress_requests` are read.
  v1::Settings settings;
  std::shared_ptr<metrics::PipelineMetrics> metrics;
  // If unset, the secrets are those in `host`. Its `certificate_path` is never opened here.
  SecretsProvider secrets;
};

// Checks the options and makes a client, without any I/O. Requests under way keep it alive.
absl::StatusOr<std::shared_ptr<Client>> Connect(std::shared_ptr<Transport> transport,
                                                ConnectionOptions options);

}  // namespace couchdb_agent::couch
