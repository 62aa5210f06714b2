#pragma once

#include <atomic>
#include <limits>
#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "tests/support/couchdb.h"
#include "tests/support/fault.h"
#include "tests/support/proxy_connection.h"

namespace couchdb_agent::test {

// An HTTP proxy in front of a server on loopback, which records requests and breaks the chosen
// ones. When the server is down, it closes the client's connection. Thread-safe.
//
//   FaultProxy proxy(CouchDb::Shared().port());
//   proxy.Inject("_bulk_docs", Fault::DropReply());
//   ... connect with proxy.credentials() ...
//   EXPECT_EQ(proxy.Count("_bulk_docs"), 2);
class FaultProxy {
 public:
  static constexpr int kAlways = std::numeric_limits<int>::max();

  explicit FaultProxy(int server_port);
  ~FaultProxy();

  int port() const { return port_; }
  std::string url() const;
  v1::HostCredentials credentials() const { return AdminCredentials(port_); }
  Environment environment() const { return AdminEnvironment(port_); }

  // Gives `fault` to the next `times` requests that match `pattern` (see ProxiedRequest::Matches).
  // Earlier injections are used up first.
  void Inject(std::string pattern, Fault fault, int times = 1);

  // Decides for the requests that no injection takes. It must not call this proxy.
  void SetScript(Script script);

  // Drops the injections and the script.
  void Heal();

  // Closes every connection and refuses new ones, until Accept. For one thread at a time.
  void Refuse();
  void Accept();

  // The requests so far that match `pattern`, in order of arrival.
  std::vector<ProxiedRequest> Requests(std::string_view pattern = {}) const;
  int Count(std::string_view pattern = {}) const;
  void ClearRequests();

  // For long runs, whose requests would fill the memory.
  void StopRecording();

  // Requests that have arrived and are not finished, and the most there have been.
  int in_flight() const;
  int peak_in_flight() const;

 private:
  struct Injection {
    std::string pattern;
    Fault fault;
    int times;
  };
  struct Client {
    explicit Client(Descriptor socket) : connection(std::move(socket)) {}
    ProxyConnection connection;
    std::atomic<bool> finished = false;
    std::jthread thread;
  };

  void AcceptClients();
  void Serve(ProxyConnection& connection, int number);
  Fault Admit(const ProxiedRequest& request);
  // These say whether the connection can go on.
  bool Handle(ProxyConnection& connection, ProxiedRequest request, const Fault& fault);
  bool Relay(ProxyConnection& connection, HttpRequest request);

  const int server_port_;
  const int port_;
  std::atomic<bool> stopping_ = false;

  mutable std::mutex mutex_;
  std::vector<Injection> injections_;
  Script script_;
  std::vector<ProxiedRequest> requests_;
  bool recording_ = true;
  int in_flight_ = 0;
  int peak_in_flight_ = 0;

  // The acceptor's, while it runs.
  Descriptor listener_;
  std::list<Client> clients_;
  int connections_ = 0;
  std::thread acceptor_;
};

}  // namespace couchdb_agent::test
