#pragma once

// Applies the rules that config.proto attaches to its settings. Pure functions.

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "couchdb/agent/v1/admin.pb.h"
#include "proto/support/error.h"

namespace couchdb_agent {

// Gives each unset setting of one message of config.proto its default, and refuses a value out of
// range by its JSON name.
absl::Status ResolveSettings(google::protobuf::Message& settings);

// Sets the setting with this JSON name from text: in `entity` if it is an entity's setting, and
// otherwise in `request`. An unknown name is refused with the nearest known one.
absl::Status SetSetting(std::string_view name, std::string_view value,
                        v1::ConfigureRequest& request, v1::EntitySettings& entity);

// Every setting with its default, bounds and help, for a command's --help.
std::string DescribeSettings();

}  // namespace couchdb_agent
