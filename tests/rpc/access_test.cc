#include <grpcpp/create_channel.h>

#include <filesystem>

#include "proto/support/settings.h"
#include "service/rpc/listener.h"
#include "tests/rpc/helpers.h"
#include "tests/support/certificates.h"

namespace couchdb_agent::test {
namespace {

// Makes one call on a connection of its own.
absl::Status Knock(const Agent& agent, const std::shared_ptr<grpc::ChannelCredentials>& credentials,
                   const std::string& authorization = {}) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  Stub stub(grpc::CreateCustomChannel(agent.address(), credentials, arguments));
  grpc::ClientContext context;
  if (!authorization.empty()) context.AddMetadata("authorization", authorization);
  v1::ListTypesResponse response;
  return CallStatus(stub.ListTypes(&context, {}, &response), context);
}

std::shared_ptr<grpc::ChannelCredentials> Trusting(const CertificateAuthority& authority,
                                                   const std::optional<Identity>& own = {}) {
  return grpc::SslCredentials({.pem_root_certs = ReadFile(authority.certificate()),
                               .pem_private_key = own ? ReadFile(own->key) : "",
                               .pem_cert_chain = own ? ReadFile(own->certificate) : ""});
}

void Rotate(const std::string& path, std::string_view content) {
  WriteFile(path + ".new", content);
  std::filesystem::rename(path + ".new", path);
}

// Only plans the listener, so no test opens a port beyond loopback.
TEST(ListenerTest, BeyondLoopbackItNeedsTlsAndKnownCallersOrExplicitPlaintext) {
  CertificateAuthority authority;
  const Identity identity = authority.Issue();
  const std::string tls = fmt::format("tls_certificate_file: '{}' tls_key_file: '{}' ",
                                      identity.certificate, identity.key);
  const auto plan = [](const std::string& listen, const std::string& more = {}) {
    auto config = FromText<rpc::AgentConfig>(more);
    if (!listen.empty()) config.set_listen(listen);
    EXPECT_OK(ResolveSettings(config));
    return rpc::PlanListener(config).status();
  };
  for (const char* local : {"", "127.0.0.1:1", "127.8.8.8:1", "[::1]:1", "localhost:1"}) {
    EXPECT_OK(plan(local));
  }
  const auto refused = FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "--allow-plaintext");
  for (const char* open : {"0.0.0.0:1", ":1", "[::]:1", "192.0.2.1:1", "127.0.0.1.invalid:1"}) {
    EXPECT_THAT(plan(open), refused);
    EXPECT_THAT(plan(open, tls), refused);
    EXPECT_THAT(plan(open, "token_file: 't'"), refused);
    EXPECT_OK(plan(open, tls + "token_file: 't'"));
    EXPECT_OK(plan(open, tls + "tls_client_ca_file: '" + authority.certificate() + "'"));
    EXPECT_OK(plan(open, "allow_plaintext: true"));
  }
  EXPECT_THAT(plan("", fmt::format("tls_certificate_file: '{}' tls_key_file: '{}'",
                                   authority.certificate(), identity.key)),
              FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "tlsKeyFile"));
  EXPECT_THAT(plan("", tls + "tls_client_ca_file: '" + identity.key + "'"),
              FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "tlsClientCaFile"));
}

TEST(TokenTest, EveryMethodNeedsItButHealthDoesNot) {
  const TempDir folder;
  const Agent agent({.flags = {"--token-file", folder.Write("token", "sesame\n")}});
  for (int i = 0; i < ProtocolService().method_count(); ++i) {
    EXPECT_THAT(CallWithBytes(agent, ProtocolService().method(i)->name(), {""}),
                FailsWith(v1::ERROR_CODE_ACCESS_DENIED));
  }
  EXPECT_TRUE(IsServing(agent));
}

TEST(TokenTest, OnlyATokenThatTheFileHoldsNowIsAccepted) {
  const TempDir folder;
  const std::string file = folder.Write("token", "sesame\r\n\n");
  const Agent agent({.flags = {"--token-file", file}});
  const auto plaintext = grpc::InsecureChannelCredentials();
  EXPECT_OK(Knock(agent, plaintext, "Bearer sesame"));
  for (const char* wrong :
       {"sesame", "Bearer ", "Bearer sesam", "Bearer sesame2", "Basic sesame"}) {
    EXPECT_THAT(Knock(agent, plaintext, wrong), FailsWith(v1::ERROR_CODE_ACCESS_DENIED));
  }
  Rotate(file, "sesame\nbarley");
  EXPECT_OK(Knock(agent, plaintext, "Bearer sesame"));
  EXPECT_OK(Knock(agent, plaintext, "bearer barley"));
  Rotate(file, "barley");
  EXPECT_THAT(Knock(agent, plaintext, "Bearer sesame"), FailsWith(v1::ERROR_CODE_ACCESS_DENIED));
  Rotate(file, "");
  EXPECT_THAT(Knock(agent, plaintext, "Bearer barley"),
              FailsWith(v1::ERROR_CODE_AGENT_UNAVAILABLE));
  EXPECT_THAT(agent.Log(), Not(testing::ContainsRegex("sesam|barley")));
}

TEST(TlsTest, ClientCertificatesAreCheckedAndAllFilesRotate) {
  CertificateAuthority first;
  CertificateAuthority second;
  const Identity server = first.Issue();
  const Identity old_caller = first.Issue();
  const Identity new_caller = second.Issue();
  const TempDir folder;
  const std::string callers = folder.Write("callers.pem", ReadFile(first.certificate()));
  const Agent agent({.flags = {"--tls-certificate-file", server.certificate, "--tls-key-file",
                               server.key, "--tls-client-ca-file", callers}});
  EXPECT_OK(Knock(agent, Trusting(first, old_caller)));
  EXPECT_FALSE(Knock(agent, Trusting(first)).ok());
  EXPECT_FALSE(Knock(agent, Trusting(first, new_caller)).ok());
  EXPECT_FALSE(Knock(agent, grpc::InsecureChannelCredentials()).ok());
  EXPECT_EQ(Probe(agent, "/readyz"), 200);

  // The agent must get over seeing the new key beside the old certificate.
  const Identity renewed = second.Issue();
  Rotate(server.key, ReadFile(renewed.key));
  ASSERT_TRUE(WaitUntil([&] { return !Knock(agent, Trusting(first, old_caller)).ok(); }));
  Rotate(server.certificate, ReadFile(renewed.certificate));
  Rotate(callers, ReadFile(second.certificate()));
  EXPECT_TRUE(WaitUntil([&] { return Knock(agent, Trusting(second, new_caller)).ok(); }));
  EXPECT_FALSE(Knock(agent, Trusting(second, old_caller)).ok());
}

}  // namespace
}  // namespace couchdb_agent::test
