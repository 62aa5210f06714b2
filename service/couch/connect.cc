#include "service/couch/connect.h"

#include <fmt/core.h>

#include <utility>

#include "proto/support/status_macros.h"
#include "service/couch/address.h"
#include "service/couch/gzip.h"
#include "service/couch/operation.h"

namespace couchdb_agent::couch {
namespace {

class ClusterClient final : public Client {
 public:
  ClusterClient(std::shared_ptr<Cluster> cluster, bool compress)
      : cluster_(std::move(cluster)), compress_(compress) {}

  void Send(Request request, std::function<void(Outcome)> done) override {
    const bool gzipped = compress_ && !request.body.empty();
    if (gzipped) {
      absl::StatusOr<std::string> compressed = Gzip(request.body);
      if (!compressed.ok()) {
        return After(absl::ZeroDuration(),
                     [done = std::move(done), status = compressed.status()] { done({status}); });
      }
      request.body.swap(*compressed);
    }
    std::make_shared<Operation>(cluster_, std::move(request), gzipped, std::move(done))->Start();
  }

  void After(absl::Duration delay, std::function<void()> task) override {
    cluster_->transport->After(delay, std::move(task));
  }

 private:
  const std::shared_ptr<Cluster> cluster_;
  const bool compress_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Client>> Connect(std::shared_ptr<Transport> transport,
                                                ConnectionOptions options) {
  ASSIGN_OR_RETURN(const std::vector<Node> nodes, ParseNodes(options.host));
  ASSIGN_OR_RETURN(const std::string prefix, ParsePathPrefix(options.custom.path_prefix()));

  auto cluster = std::make_shared<Cluster>();
  ASSIGN_OR_RETURN(cluster->identity, IdentitySource::Create(options, transport->Now()));
  const char* scheme = options.host.enable_tls() ? "https" : "http";
  for (const Node& node : nodes) {
    cluster->nodes.emplace_back(*transport, node.ToString(),
                                fmt::format("{}://{}{}", scheme, node.ToString(), prefix));
  }
  cluster->gate = std::make_shared<Gate>(transport, options.settings.write_concurrency());
  cluster->transport = std::move(transport);
  cluster->metrics = std::move(options.metrics);
  cluster->connect_timeout = absl::Milliseconds(options.custom.connect_timeout_milliseconds());
  cluster->request_timeout = absl::Milliseconds(options.custom.request_timeout_milliseconds());
  cluster->retry_timeout = absl::Milliseconds(options.custom.retry_timeout_milliseconds());
  return std::make_shared<ClusterClient>(std::move(cluster), options.settings.compress_requests());
}

}  // namespace couchdb_agent::couch
