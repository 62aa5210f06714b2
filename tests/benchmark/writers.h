#pragma once

// The ways of doing a job. Each prepares its input ahead of the clock, and leaves the check of the
// result to its caller.

#include <functional>
#include <string>
#include <vector>

#include "tests/benchmark/hub.h"
#include "tests/benchmark/workload.h"

namespace couchdb_agent::bench {

using Way = std::function<Sample(const Stage&, const Job&)>;

Sample ByRecipe(const Stage& stage, const Job& job);
Sample ByHub(Hub& hub, const Stage& stage, const Job& job, int rows_per_batch);
Sample ByGrpc(const Stage& stage, const Job& job);
Sample ByCouchsync(const Stage& stage, const Job& job);
Sample ByCouchimport(const Stage& stage, const Job& job, const std::vector<std::string>& flags);

// A contender that does `job` on a stage of its own, and checks it.
Contender Staged(std::string name, Lab& lab, const Nodes& nodes, const Job& job, const Way& way);

// Times `work`: documents a second, and what they cost the server.
Sample Measure(const Stage& stage, const Job& job, const std::function<void()>& work);

// The same for a program from its start to its end, which must be a success.
Sample MeasureProgram(const Stage& stage, const Job& job, test::Process& program);

}  // namespace couchdb_agent::bench
