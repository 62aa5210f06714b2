#include "tests/support/proxy_connection.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zlib.h>

#include <sstream>

#include "absl/strings/ascii.h"
#include "tests/support/ports.h"

namespace couchdb_agent::test {
namespace {

std::optional<std::string> GunzipBody(std::string& compressed) {
  z_stream stream{};
  inflateInit2(&stream, MAX_WBITS + 16);
  stream.next_in = reinterpret_cast<Bytef*>(compressed.data());
  stream.avail_in = compressed.size();
  std::string plain;
  int code = Z_OK;
  while (code == Z_OK) {
    plain.resize(2 * plain.size() + 4096);
    stream.next_out = reinterpret_cast<Bytef*>(plain.data()) + stream.total_out;
    stream.avail_out = plain.size() - stream.total_out;
    code = inflate(&stream, Z_NO_FLUSH);
  }
  plain.resize(stream.total_out);
  inflateEnd(&stream);
  return code == Z_STREAM_END ? std::optional(std::move(plain)) : std::nullopt;
}

ProxiedRequest ParseRequestHead(const std::string& head) {
  ProxiedRequest request;
  std::istringstream lines(head);
  std::string value;
  std::getline(lines >> request.method >> request.target, value);
  for (std::string name; std::getline(lines, name, ':') && std::getline(lines, value);) {
    request.headers[absl::AsciiStrToLower(name)] = std::string(absl::StripAsciiWhitespace(value));
  }
  return request;
}

std::string HeaderOr(const Headers& headers, const std::string& name, const std::string& absent) {
  return headers.contains(name) ? headers.at(name) : absent;
}

}  // namespace

bool ProxyConnection::Receive() {
  char buffer[1 << 16];
  const ssize_t size = TEMP_FAILURE_RETRY(recv(socket_.get(), buffer, sizeof buffer, 0));
  if (size > 0) received_.append(buffer, size);
  return size > 0;
}

std::optional<ProxiedRequest> ProxyConnection::Read() {
  size_t head_size = 0;
  while ((head_size = received_.find("\r\n\r\n")) == std::string::npos) {
    // Anything but a method, a TLS handshake for one, would never end in a blank line.
    if (!Receive() || !absl::ascii_isupper(received_[0])) return std::nullopt;
  }
  ProxiedRequest request = ParseRequestHead(received_.substr(0, head_size));
  received_.erase(0, head_size + 4);
  bodiless_ = request.method == "HEAD";

  if (request.headers.contains("expect")) SendAll(socket_.get(), "HTTP/1.1 100 Continue\r\n\r\n");
  request.wire_bytes = std::stoul(HeaderOr(request.headers, "content-length", "0"));
  while (received_.size() < request.wire_bytes) {
    if (!Receive()) return std::nullopt;
  }
  request.body = received_.substr(0, request.wire_bytes);
  received_.erase(0, request.wire_bytes);

  if (HeaderOr(request.headers, "content-encoding", "") == "gzip") {
    std::optional<std::string> plain = GunzipBody(request.body);
    if (!plain) return std::nullopt;
    request.body = *std::move(plain);
  }
  return request;
}

bool ProxyConnection::SendHead(const HttpReply& reply) {
  Headers headers = reply.headers;
  headers.erase("content-length");
  headers.erase("connection");
  headers.emplace("content-type", "application/json");
  headers["transfer-encoding"] = "chunked";
  std::string head = fmt::format("HTTP/1.1 {} Proxied\r\n", reply.status);
  for (const auto& [name, value] : headers) head += fmt::format("{}: {}\r\n", name, value);
  return SendAll(socket_.get(), head + "\r\n");
}

bool ProxyConnection::SendChunk(std::string_view bytes) {
  return bodiless_ || bytes.empty() ||
         SendAll(socket_.get(), fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes));
}

bool ProxyConnection::SendEnd() { return bodiless_ || SendAll(socket_.get(), "0\r\n\r\n"); }

bool ProxyConnection::ClientLeft() const {
  pollfd event{.fd = socket_.get(), .events = POLLRDHUP};
  return poll(&event, 1, 0) > 0;
}

void ProxyConnection::Shutdown() const { shutdown(socket_.get(), SHUT_RDWR); }

}  // namespace couchdb_agent::test
