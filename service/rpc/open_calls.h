#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "service/base/mutex.h"
#include "service/rpc/call.h"

namespace couchdb_agent::rpc {

// Streams and unary calls are limited apart, so that long streams cannot keep Configure out.
enum class CallKind { kUnary, kStream };

// The calls that an agent is working on. Thread-safe; it outlives them.
class OpenCalls {
 public:
  explicit OpenCalls(size_t max_of_each_kind) : max_of_each_kind_(max_of_each_kind) {}

  // Counts the call as open until the result goes.
  absl::StatusOr<std::shared_ptr<void>> Admit(CallKind kind, const std::shared_ptr<Call>& call);

  // Admits no more calls, and returns those that are open.
  std::vector<std::shared_ptr<Call>> Close();

  bool Empty();

 private:
  const size_t max_of_each_kind_;
  base::Mutex mutex_;
  std::list<std::weak_ptr<Call>> unary_ ABSL_GUARDED_BY(mutex_);
  std::list<std::weak_ptr<Call>> streams_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace couchdb_agent::rpc
