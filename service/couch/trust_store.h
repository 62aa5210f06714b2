#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace couchdb_agent::couch {

// The certificates of a PEM, DER, PKCS12 or JKS file, as PEM. Private keys are left out, and a file
// without a certificate is an error. Callable from any thread.
absl::StatusOr<std::string> ReadTrustStore(std::string_view content, const std::string& password);

}  // namespace couchdb_agent::couch
