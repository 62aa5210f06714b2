#pragma once

#include <prometheus/gauge.h>

#include <map>
#include <thread>

#include "client/kafka/connection.h"

namespace couchsync::kafka {

// Keeps a gauge of the uncommitted records of each partition that a consumer holds. It asks the
// brokers, on a thread of its own: what the consumer knows goes stale just when it falls behind.
class LagWatcher {
 public:
  // Both must outlive the watcher.
  LagWatcher(const Connection& consumer, Monitor& monitor);

 private:
  void Measure();

  const Connection& consumer_;
  prometheus::Family<prometheus::Gauge>& family_;
  std::map<prometheus::Labels, prometheus::Gauge*> gauges_;
  std::jthread thread_;
};

}  // namespace couchsync::kafka
