#include "service/couch/client.h"

#include <curl/curl.h>

#include <algorithm>
#include <future>
#include <memory>
#include <utility>

#include "absl/random/random.h"

namespace couchdb_agent::couch {

Outcome Client::Call(Request request) {
  auto outcome = std::make_shared<std::promise<Outcome>>();
  std::future<Outcome> future = outcome->get_future();
  Send(std::move(request), [outcome](Outcome result) { outcome->set_value(std::move(result)); });
  return future.get();
}

void Client::Sleep(absl::Duration delay) {
  auto woken = std::make_shared<std::promise<void>>();
  const std::future<void> future = woken->get_future();
  After(delay, [woken] { woken->set_value(); });
  future.wait();
}

std::string PercentEncode(std::string_view text) {
  // To libcurl, a length of 0 asks for strlen.
  if (text.empty()) return {};
  const std::unique_ptr<char, decltype(&curl_free)> encoded(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  return encoded.get();
}

std::string DatabasePath(std::string_view database) { return "/" + PercentEncode(database); }

absl::Duration Backoff(int retry) {
  constexpr absl::Duration kFirst = absl::Milliseconds(100);
  constexpr absl::Duration kLongest = absl::Seconds(5);
  thread_local absl::InsecureBitGen random;
  const absl::Duration ceiling = std::min(kFirst * (1 << std::clamp(retry - 1, 0, 16)), kLongest);
  return ceiling * absl::Uniform(random, 0.5, 1.0);
}

}  // namespace couchdb_agent::couch
