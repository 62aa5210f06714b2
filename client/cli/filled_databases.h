#pragma once

// A resumed load skips rows, which is right only while the databases still hold them.

#include <map>
#include <stop_token>
#include <string>

#include "client/cli/target.h"

namespace couchsync::cli {

// The entities that a load has stored rows in, each with its database's instance if that is known.
using FilledDatabases = std::map<std::string, std::string>;

// Asks for the instances that are not known yet. After a failure they stay unknown.
void LearnInstances(const Pipeline& pipeline, FilledDatabases& filled, const std::stop_token& stop);

// Fails if one of the databases was deleted, created again or emptied.
absl::Status CheckStillFilled(Target& target, const FilledDatabases& filled,
                              const std::stop_token& stop);

}  // namespace couchsync::cli
