#pragma once

#include <prometheus/counter.h>
#include <prometheus/registry.h>

#include <atomic>
#include <functional>
#include <string>

namespace couchsync::kafka {

// What a running sink or source shows of itself. Any thread may use it.
struct Monitor {
  // Takes one line, which holds no document's content.
  std::function<void(const std::string&)> log;
  std::atomic<bool> ready = false;
  prometheus::Registry registry;
  prometheus::Counter& errors = prometheus::BuildCounter()
                                    .Name("couchsync_kafka_errors_total")
                                    .Help("Errors that the Kafka client reported.")
                                    .Register(registry)
                                    .Add({});
};

}  // namespace couchsync::kafka
