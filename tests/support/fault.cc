#include "tests/support/fault.h"

#include <deque>

namespace couchdb_agent::test {

bool ProxiedRequest::Matches(std::string_view pattern) const {
  return (method + " " + target).find(pattern) != std::string::npos;
}

bool Gate::Pass(const std::atomic<bool>& give_up) const {
  ++state_->arrivals;
  return WaitUntil([&] { return state_->open || give_up; }, std::chrono::hours(1)) && !give_up;
}

Script BodyLimit(size_t bytes) {
  return [bytes](const ProxiedRequest& request) {
    if (request.body.size() <= bytes) return Fault::Pass();
    return Fault::Answer(413, "<html><body><h1>413 Request Entity Too Large</h1></body></html>",
                         {{"content-type", "text/html"}});
  };
}

Script RateLimit(size_t per_second) {
  using Clock = std::chrono::steady_clock;
  return [per_second, passed = std::deque<Clock::time_point>()](const ProxiedRequest&) mutable {
    const Clock::time_point now = Clock::now();
    while (!passed.empty() && now - passed.front() >= std::chrono::seconds(1)) passed.pop_front();
    if (passed.size() >= per_second) {
      return Fault::Answer(429, R"({"error":"too_many_requests","reason":"rate limit"})");
    }
    passed.push_back(now);
    return Fault::Pass();
  };
}

}  // namespace couchdb_agent::test
