#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "tests/support/http.h"
#include "tests/support/wait.h"

namespace couchdb_agent::test {

// A request as the fault proxy received it.
struct ProxiedRequest {
  std::string method;
  std::string target;  // The path and query, still percent-encoded.
  Headers headers;
  std::string body;  // Gunzipped.
  size_t wire_bytes = 0;
  int connection = 0;  // Counts from 1.

  // Whether "METHOD target" contains `pattern`, such as "_bulk_docs" or "PUT /orders".
  bool Matches(std::string_view pattern) const;
  Json json() const { return Json::parse(body); }
};

// Holds requests or replies until the test opens it. Copies are the same gate. Thread-safe.
class Gate {
 public:
  void Open() const { state_->open = true; }

  // How many have come to the gate so far.
  int arrivals() const { return state_->arrivals; }
  [[nodiscard]] bool WaitForArrivals(int count = 1) const {
    return WaitUntil([&] { return arrivals() >= count; });
  }

  // Blocks until the gate is open, and says so, or until `give_up`.
  bool Pass(const std::atomic<bool>& give_up) const;

 private:
  struct State {
    std::atomic<bool> open = false;
    std::atomic<int> arrivals = 0;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// What the proxy does with one request. The steps happen in the order of the fields, and can be
// combined; with none set, the request passes and its reply is streamed.
struct Fault {
  std::optional<Gate> hold;         // A held request is sent on even if its client has gone.
  bool close = false;               // Close the connection; the server sees nothing.
  std::optional<HttpReply> answer;  // Reply in the server's place.
  std::function<void(ProxiedRequest&)> rewrite_request;  // Change what the server sees.
  // From here on the server has applied the request.
  std::function<void(HttpReply&)> rewrite_reply;
  std::optional<Gate> hold_reply;
  Duration delay{0};
  bool drop_reply = false;  // Close the connection in place of the reply.
  bool cut_reply = false;   // Close it after half of the reply's body.

  static Fault Pass() { return {}; }
  static Fault Hold(const Gate& gate) { return {.hold = gate}; }
  static Fault Close() { return {.close = true}; }
  static Fault Answer(int status, std::string body = R"({"error":"injected","reason":"injected"})",
                      Headers headers = {}) {
    return {.answer = HttpReply{status, std::move(body), std::move(headers)}};
  }
  static Fault Rewrite(std::function<void(HttpReply&)> rewrite) {
    return {.rewrite_reply = std::move(rewrite)};
  }
  static Fault HoldReply(const Gate& gate) { return {.hold_reply = gate}; }
  static Fault Delay(Duration delay) { return {.delay = delay}; }
  static Fault DropReply() { return {.drop_reply = true}; }
  static Fault CutReply() { return {.cut_reply = true}; }
};

// Chooses each request's fault. The proxy calls it for one request at a time.
using Script = std::function<Fault(const ProxiedRequest&)>;

// Answers 413 to a request whose body has more than `bytes`, once gunzipped.
Script BodyLimit(size_t bytes);

// Answers 429 to a request that follows `per_second` others within a second.
Script RateLimit(size_t per_second);

}  // namespace couchdb_agent::test
