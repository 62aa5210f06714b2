#include "tests/support/fault_proxy.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "tests/support/ports.h"

namespace couchdb_agent::test {
namespace {

HttpRequest ForServer(ProxiedRequest request, int port) {
  for (const char* name : {"accept-encoding", "content-encoding", "content-length", "expect"}) {
    request.headers.erase(name);
  }
  return {std::move(request.method), "http://" + Loopback(port) + request.target,
          std::move(request.body), std::move(request.headers)};
}

bool NeedsWholeReply(const Fault& fault) {
  return fault.answer || fault.rewrite_reply || fault.hold_reply || fault.delay.count() > 0 ||
         fault.drop_reply || fault.cut_reply;
}

}  // namespace

FaultProxy::FaultProxy(int server_port) : server_port_(server_port), port_(FreePort()) { Accept(); }

FaultProxy::~FaultProxy() {
  stopping_ = true;
  Refuse();
  clients_.clear();
}

std::string FaultProxy::url() const { return "http://" + Loopback(port_); }

void FaultProxy::Inject(std::string pattern, Fault fault, int times) {
  const std::lock_guard lock(mutex_);
  injections_.push_back({std::move(pattern), std::move(fault), times});
}

void FaultProxy::SetScript(Script script) {
  const std::lock_guard lock(mutex_);
  script_ = std::move(script);
}

void FaultProxy::Heal() {
  const std::lock_guard lock(mutex_);
  injections_.clear();
  script_ = nullptr;
}

void FaultProxy::Refuse() {
  if (!listener_) return;
  shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  listener_ = Descriptor();
  for (const Client& client : clients_) client.connection.Shutdown();
}

void FaultProxy::Accept() {
  if (listener_) return;
  // A child that is being spawned holds a copy of the last listener for a moment.
  CheckCall(WaitUntil([&] { return static_cast<bool>(listener_ = Listen(port_)); }), "listen");
  acceptor_ = std::thread([this] { AcceptClients(); });
}

std::vector<ProxiedRequest> FaultProxy::Requests(std::string_view pattern) const {
  const std::lock_guard lock(mutex_);
  std::vector<ProxiedRequest> matching;
  for (const ProxiedRequest& request : requests_) {
    if (request.Matches(pattern)) matching.push_back(request);
  }
  return matching;
}

int FaultProxy::Count(std::string_view pattern) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::count_if(requests_, [&](const auto& seen) { return seen.Matches(pattern); });
}

void FaultProxy::ClearRequests() {
  const std::lock_guard lock(mutex_);
  requests_.clear();
}

void FaultProxy::StopRecording() {
  const std::lock_guard lock(mutex_);
  recording_ = false;
}

int FaultProxy::in_flight() const {
  const std::lock_guard lock(mutex_);
  return in_flight_;
}

int FaultProxy::peak_in_flight() const {
  const std::lock_guard lock(mutex_);
  return peak_in_flight_;
}

void FaultProxy::AcceptClients() {
  while (true) {
    Descriptor socket(TEMP_FAILURE_RETRY(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)));
    if (!socket) return;
    const int on = 1;
    setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    clients_.remove_if([](const Client& client) { return client.finished.load(); });
    Client& client = clients_.emplace_back(std::move(socket));
    client.thread = std::jthread([this, &client, number = ++connections_] {
      Serve(client.connection, number);
      client.connection.Shutdown();
      client.finished = true;
    });
  }
}

void FaultProxy::Serve(ProxyConnection& connection, int number) {
  while (std::optional<ProxiedRequest> request = connection.Read()) {
    request->connection = number;
    const Fault fault = Admit(*request);
    const bool answered = Handle(connection, *std::move(request), fault);
    {
      // Before the reply's last bytes, or the client's next request could be counted beside it.
      const std::lock_guard lock(mutex_);
      --in_flight_;
    }
    if (!answered || !connection.SendEnd()) return;
  }
}

Fault FaultProxy::Admit(const ProxiedRequest& request) {
  const std::lock_guard lock(mutex_);
  if (recording_) requests_.push_back(request);
  peak_in_flight_ = std::max(peak_in_flight_, ++in_flight_);
  for (Injection& injection : injections_) {
    if (injection.times > 0 && request.Matches(injection.pattern)) {
      --injection.times;
      return injection.fault;
    }
  }
  return script_ ? script_(request) : Fault::Pass();
}

bool FaultProxy::Handle(ProxyConnection& connection, ProxiedRequest request, const Fault& fault) {
  if (fault.hold && !fault.hold->Pass(stopping_)) return false;
  if (fault.close) return false;
  if (fault.rewrite_request) fault.rewrite_request(request);
  HttpRequest forwarded = ForServer(std::move(request), server_port_);
  if (!NeedsWholeReply(fault)) return Relay(connection, std::move(forwarded));

  forwarded.on_progress = [this](const HttpReply&) { return !stopping_; };
  HttpReply reply = fault.answer ? *fault.answer : Http(forwarded);
  if (reply.status == 0) return false;
  if (fault.rewrite_reply) fault.rewrite_reply(reply);
  if (fault.hold_reply && !fault.hold_reply->Pass(stopping_)) return false;
  if (WaitUntil([&] { return stopping_.load(); }, fault.delay) || fault.drop_reply) return false;
  if (fault.cut_reply) reply.body.resize(reply.body.size() / 2);
  return connection.SendHead(reply) && connection.SendChunk(reply.body) && !fault.cut_reply;
}

bool FaultProxy::Relay(ProxyConnection& connection, HttpRequest request) {
  bool head_sent = false;
  size_t body_sent = 0;
  const auto send_news = [&](const HttpReply& reply) {
    if (!std::exchange(head_sent, true) && !connection.SendHead(reply)) return false;
    const size_t from = std::exchange(body_sent, reply.body.size());
    return connection.SendChunk(std::string_view(reply.body).substr(from));
  };
  request.on_progress = [&](const HttpReply& so_far) {
    // Until the server answers, the request goes on whether or not its client waits for it.
    if (so_far.status == 0) return !stopping_;
    return !connection.ClientLeft() && send_news(so_far);
  };
  const HttpReply reply = Http(request);
  return reply.status != 0 && send_news(reply);
}

}  // namespace couchdb_agent::test
