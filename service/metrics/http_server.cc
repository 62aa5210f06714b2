#include "service/metrics/http_server.h"

#include <civetweb.h>

#include <charconv>
#include <chrono>
#include <cstdint>
#include <string_view>
#include <thread>
#include <utility>

#include "fmt/core.h"
#include "proto/support/error.h"

namespace couchdb_agent::metrics {
namespace {

struct Page {
  int status;
  std::string body;
};

Page Route(const HttpServer::Handlers& handlers, std::string_view method, std::string_view path) {
  if (method != "GET" && method != "HEAD") return {405, "only GET and HEAD\n"};
  if (path == "/metrics") return {200, handlers.metrics()};
  if (path == "/healthz") return {200, "ok\n"};
  if (path == "/readyz") return handlers.ready() ? Page{200, "ok\n"} : Page{503, "not ready\n"};
  return {404, "try /metrics, /healthz or /readyz\n"};
}

int Answer(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  const std::string_view method = request.request_method;
  const Page page = Route(*static_cast<const HttpServer::Handlers*>(request.user_data), method,
                          request.local_uri ? request.local_uri : "");
  mg_printf(connection,
            "HTTP/1.1 %d %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
            "Content-Length: %zu\r\nConnection: close\r\n\r\n",
            page.status, mg_get_response_code_text(connection, page.status), page.body.size());
  if (method != "HEAD") mg_write(connection, page.body.data(), page.body.size());
  return page.status;
}

// CivetWeb also takes a bare port (every interface), lists, and letters that ask for TLS.
bool IsOneHostAndPort(std::string_view address) {
  const size_t colon = address.rfind(':');
  if (colon == std::string_view::npos || colon == 0) return false;
  uint16_t port = 0;
  const auto [end, error] = std::from_chars(address.begin() + colon + 1, address.end(), port);
  return error == std::errc() && end == address.end() &&
         address.find(',') == std::string_view::npos;
}

absl::Status ListenError(v1::ErrorCode code, std::string_view address, std::string_view cause) {
  return MakeError(code, fmt::format("cannot serve metrics on \"{}\": {}", address, cause),
                   "Give a free HOST:PORT of this machine; port 0 picks one.");
}

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const std::string& address,
                                                              Handlers handlers) {
  if (!IsOneHostAndPort(address)) {
    return ListenError(v1::ERROR_CODE_INVALID_CONFIGURATION, address, "it is not HOST:PORT");
  }
  std::unique_ptr<HttpServer> server(
      new HttpServer(address.substr(0, address.rfind(':')), std::move(handlers)));

  mg_callbacks callbacks{};
  callbacks.begin_request = Answer;
  // An idle connection holds a thread until the timeout; probes must find another one free.
  const char* options[] = {"listening_ports",    address.c_str(), "num_threads", "16",
                           "request_timeout_ms", "2000",          nullptr};
  server->context_ = mg_start(&callbacks, &server->handlers_, options);
  if (server->context_ == nullptr) {
    return ListenError(v1::ERROR_CODE_AGENT_UNAVAILABLE, address,
                       "the port is taken, or this machine has no such address");
  }
  return server;
}

HttpServer::HttpServer(std::string host, Handlers handlers)
    : host_(std::move(host)), handlers_(std::move(handlers)) {
  mg_init_library(MG_FEATURES_DEFAULT);
}

HttpServer::~HttpServer() {
  if (context_ != nullptr) {
    // CivetWeb notices a stop only at its next connection, or after two seconds without one.
    const std::jthread knock([this, bound = port()](const std::stop_token& stopped) {
      while (!stopped.stop_requested()) {
        mg_close_connection(mg_connect_client(host_.c_str(), bound, 0, nullptr, 0));
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
      }
    });
    mg_stop(context_);
  }
  mg_exit_library();
}

int HttpServer::port() const {
  mg_server_port bound{};
  mg_get_server_ports(context_, 1, &bound);
  return bound.port;
}

}  // namespace couchdb_agent::metrics
