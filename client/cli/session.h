#pragma once

#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "client/cli/connection_flags.h"
#include "client/lib/pipeline.h"

namespace couchsync::cli {

// What a running command is given: the connection and the signals. For the command's thread; the
// stop tokens may go anywhere.
class Session {
 public:
  // Takes over SIGINT and SIGTERM, so it must be made before any thread is started.
  explicit Session(ConnectionFlags flags);
  ~Session();

  // A command that has a configuration file may fill these in before it connects.
  ConnectionFlags& flags() { return flags_; }

  // The agent of --agent, or the embedded one, which the first call starts with the
  // libraries of `mergers` loaded under their names.
  absl::StatusOr<Agent> Connect(const std::map<std::string, std::string>& mergers = {});

  // The embedded agent's Prometheus series; empty with --agent. Any thread may ask after Connect.
  std::string RenderMetrics() const;

  // Connects and configures a pipeline, which must not outlive the session. `label` is the
  // database or the job, for the pipeline's id. Retries are reported on standard error.
  absl::StatusOr<std::unique_ptr<Pipeline>> Open(const std::string& label,
                                                 std::vector<v1::Entity> entities);
  absl::StatusOr<std::unique_ptr<Pipeline>> Open(v1::ConfigureRequest request);

  // Requested by the first SIGINT or SIGTERM: finish what is under way, and return. A second
  // signal ends the process.
  std::stop_token stop() const;

  // Whether the last pipeline was opened with no login.
  bool anonymous() const { return anonymous_; }

 private:
  struct Parts;

  ConnectionFlags flags_;
  bool anonymous_ = false;
  std::unique_ptr<Parts> parts_;
};

}  // namespace couchsync::cli
