#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "client/lib/writer.h"
#include "tests/benchmark/job.h"
#include "tests/benchmark/lab.h"
#include "tests/support/agent/agent.h"

namespace couchdb_agent::bench {

// A new agent process, and the client library connected to it as a hub would be.
class Hub {
 public:
  // Has an entity for each of the stage's databases. `more` is part of a ConfigureRequest in text
  // format; without it, every setting has its default.
  Hub(const Stage& stage, const Job& job, std::string_view more = {});

  // The job's edits as typed rows, `rows` to a batch.
  std::vector<v1::WriteBatchRequest> Batches(const Job& job, int rows) const;

  // Returns once every batch is acknowledged.
  void Send(const std::vector<v1::WriteBatchRequest>& batches);

  couchsync::Writer& writer() { return *writer_; }
  test::Process& process() { return agent_.process(); }

 private:
  const Stage& stage_;
  test::Agent agent_;
  std::unique_ptr<couchsync::Pipeline> pipeline_;
  std::unique_ptr<couchsync::Writer> writer_;
};

}  // namespace couchdb_agent::bench
