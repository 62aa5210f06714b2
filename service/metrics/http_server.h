#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

struct mg_context;

namespace couchdb_agent::metrics {

// Serves /metrics, /healthz and /readyz in plain HTTP until it is destroyed.
class HttpServer {
 public:
  // Called on the server's threads, several at a time, and never after the destructor returns.
  struct Handlers {
    // The text of /metrics.
    std::function<std::string()> metrics;
    // Whether /readyz answers 200 or 503. /healthz answers 200 as long as the server runs.
    std::function<bool()> ready = [] { return true; };
  };

  // `address` is HOST:PORT or [IPV6]:PORT; port 0 takes a free one. A taken port is an error.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const std::string& address,
                                                           Handlers handlers);
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  int port() const;

 private:
  HttpServer(std::string host, Handlers handlers);

  const std::string host_;
  Handlers handlers_;
  mg_context* context_ = nullptr;
};

}  // namespace couchdb_agent::metrics
