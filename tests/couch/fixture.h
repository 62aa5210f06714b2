#pragma once

#include <future>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "proto/support/settings.h"
#include "service/couch/connect.h"
#include "tests/support/fault_proxy.h"
#include "tests/support/matchers.h"

namespace couchdb_agent::couch {

using test::CouchDb;
using test::Database;
using test::FailsWith;
using test::Fault;
using test::FaultProxy;
using test::IsOkAndHolds;
using test::Json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// `more` is part of a ConfigureRequest in text format.
inline ConnectionOptions OptionsFor(const v1::HostCredentials& host, std::string_view more = {}) {
  static auto* const metrics = new metrics::Metrics(1);
  v1::ConfigureRequest request;
  *request.mutable_host_credentials() = host;
  test::MergeText(more, request);
  ConnectionOptions options{request.host_credentials(), request.custom_host_credentials(),
                            request.configuration(), metrics->Pipeline("test")};
  EXPECT_OK(ResolveSettings(options.host));
  EXPECT_OK(ResolveSettings(options.custom));
  EXPECT_OK(ResolveSettings(options.settings));
  return options;
}

inline constexpr char kNoRetries[] = "custom_host_credentials { retry_timeout_milliseconds: 0 }";

// A write of one document.
inline Request WriteOf(const Database& db, const std::string& id, const std::string& text = {}) {
  return {.method = Method::kPost,
          .path = "/" + db.name() + "/_bulk_docs",
          .body = Json{{"docs", Json::array({{{"_id", id}, {"text", text}}})}}.dump(),
          .purpose = Purpose::kWrite};
}

inline std::future<Outcome> SendAsync(Client& client, Request request) {
  auto outcome = std::make_shared<std::promise<Outcome>>();
  std::future<Outcome> future = outcome->get_future();
  client.Send(std::move(request), [outcome](const Outcome& result) { outcome->set_value(result); });
  return future;
}

// The real transport, the shared CouchDB, and a proxy in front of it.
class ClientTest : public testing::Test {
 protected:
  ~ClientTest() override {
    transport_->Shutdown();
    cpu_.WaitUntilIdle();
  }

  std::shared_ptr<Client> ClientFor(ConnectionOptions options) {
    absl::StatusOr<std::shared_ptr<Client>> client = Connect(transport_, std::move(options));
    if (!client.ok()) throw std::runtime_error(Message(client.status()));
    return *client;
  }
  std::shared_ptr<Client> ClientFor(const v1::HostCredentials& host, std::string_view more = {}) {
    return ClientFor(OptionsFor(host, more));
  }
  std::shared_ptr<Client> Direct() { return ClientFor(couch_.credentials()); }
  std::shared_ptr<Client> Proxied(std::string_view more = {}) {
    return ClientFor(proxy_.credentials(), more);
  }

  // The login of a new user who is a member of `db` and of nothing else.
  v1::HostCredentials MemberOf(const Database& db) {
    v1::HostCredentials member = couch_.credentials();
    member.set_username("user-" + db.name());
    member.set_password("member-secret");
    couch_.AddUser(member.username(), member.password());
    db.SetMembers({member.username()});
    return member;
  }

  CouchDb& couch_ = CouchDb::Shared();
  FaultProxy proxy_{couch_.port()};
  base::ThreadPool cpu_{2};
  const std::shared_ptr<Transport> transport_ = StartTransport(cpu_);
};

}  // namespace couchdb_agent::couch
