#include "client/lib/agent.h"

#include <gtest/gtest.h>

#include "tests/support/agent/agent.h"
#include "tests/support/certificates.h"
#include "tests/support/matchers.h"

namespace couchdb_agent::test {
namespace {

absl::Status CallAgentAt(const couchsync::AgentAddress& address) {
  ASSIGN_OR_RETURN(const auto agent, couchsync::Agent::Connect(address));
  return agent.ListTypes().status();
}

TEST(ConnectTest, TlsIsVerifiedAndCarriesTheClientsCertificate) {
  CertificateAuthority authority;
  const Identity server = authority.Issue();
  const Identity client = authority.Issue();
  const Agent agent({.flags = {"--tls-certificate-file", server.certificate, "--tls-key-file",
                               server.key, "--tls-client-ca-file", authority.certificate()}});
  const couchsync::AgentAddress good{.address = agent.address(),
                                     .ca_file = authority.certificate(),
                                     .certificate_file = client.certificate,
                                     .key_file = client.key};
  EXPECT_OK(CallAgentAt(good));

  couchsync::AgentAddress untrusting = good;
  untrusting.ca_file.clear();
  EXPECT_THAT(CallAgentAt(untrusting), FailsWith(v1::ERROR_CODE_AGENT_UNAVAILABLE));
  EXPECT_THAT(CallAgentAt({.address = agent.address(), .ca_file = authority.certificate()}),
              FailsWith(v1::ERROR_CODE_AGENT_UNAVAILABLE));
  EXPECT_THAT(CallAgentAt({.address = agent.address()}),
              FailsWith(v1::ERROR_CODE_AGENT_UNAVAILABLE, "TLS"));
}

TEST(ConnectTest, ATokenFileIsReadForEachCall) {
  const TempDir folder;
  const std::string token = "a-token-that-is-long-enough-to-be-secret";
  const Agent agent({.flags = {"--token-file", folder.Write("accepted", token)}});
  ASSERT_OK_AND_ASSIGN(const auto caller,
                       couchsync::Agent::Connect({.address = agent.address(),
                                                  .token_file = folder.Write("own", "wrong\n")}));
  EXPECT_THAT(caller.ListTypes(), FailsWith(v1::ERROR_CODE_ACCESS_DENIED));
  folder.Write("own", token + "\n");
  EXPECT_OK(caller.ListTypes());
  folder.Write("own", "two\nlines\n");
  EXPECT_THAT(caller.ListTypes(), FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "one line"));
}

TEST(ConnectTest, AMissingFileOrHalfAnIdentityIsNamed) {
  const TempDir folder;
  EXPECT_THAT(couchsync::Agent::Connect({.address = "127.0.0.1:1", .ca_file = folder.File("ca")}),
              FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, folder.File("ca")));
  EXPECT_THAT(couchsync::Agent::Connect({.address = "127.0.0.1:1", .key_file = "key.pem"}),
              FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "together"));
}

}  // namespace
}  // namespace couchdb_agent::test
