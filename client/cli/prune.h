#pragma once

#include <cstdint>

#include "client/cli/input.h"
#include "client/cli/input_ids.h"
#include "client/cli/load_options.h"
#include "client/cli/progress.h"
#include "client/cli/session.h"
#include "client/formats/record.h"

namespace couchsync::cli {

// Fails for an input of no `rows` that would empty a database, unless the user allowed that.
absl::Status CheckNotEmpty(const LoadOptions& options, int64_t rows);

// Fails for a record whose input is likely to be only a part of its table, if the load would
// delete the rest, or undo the changes that came after it.
absl::Status CheckNotPartial(const LoadOptions& options, const formats::Record& record);

// Deletes the documents of the input's database whose ids are not among `kept`, and counts them in
// `pruned`. Fails if the database refused any delete.
absl::Status Prune(Session& session, const Input& input, const LoadOptions& options, InputIds& kept,
                   Progress& progress, int64_t& pruned);

}  // namespace couchsync::cli
