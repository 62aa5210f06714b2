#include "service/rpc/open_calls.h"

#include <fmt/format.h>

#include "proto/support/error.h"

namespace couchdb_agent::rpc {

absl::StatusOr<std::shared_ptr<void>> OpenCalls::Admit(CallKind kind,
                                                       const std::shared_ptr<Call>& call) {
  base::MutexLock lock(mutex_);
  if (closed_) return ShuttingDown();
  auto* calls = kind == CallKind::kStream ? &streams_ : &unary_;
  if (calls->size() >= max_of_each_kind_) {
    return MakeError(v1::ERROR_CODE_AGENT_BUSY,
                     fmt::format("The agent has the {} open {} that maxStreams allows",
                                 calls->size(), kind == CallKind::kStream ? "streams" : "calls"));
  }
  return std::shared_ptr<void>(this,
                               [this, calls, entry = calls->insert(calls->end(), call)](void*) {
                                 base::MutexLock lock(mutex_);
                                 calls->erase(entry);
                               });
}

std::vector<std::shared_ptr<Call>> OpenCalls::Close() {
  std::vector<std::shared_ptr<Call>> open;
  base::MutexLock lock(mutex_);
  closed_ = true;
  for (const auto* calls : {&unary_, &streams_}) {
    for (const std::weak_ptr<Call>& entry : *calls) {
      if (auto call = entry.lock()) open.push_back(std::move(call));
    }
  }
  return open;
}

bool OpenCalls::Empty() {
  base::MutexLock lock(mutex_);
  return unary_.empty() && streams_.empty();
}

}  // namespace couchdb_agent::rpc
