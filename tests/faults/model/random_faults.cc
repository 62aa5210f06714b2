#include "tests/faults/model/random_faults.h"

#include <vector>

#include "tests/faults/model/bulk_faults.h"

namespace couchdb_agent::test {
namespace {

struct FaultKind {
  std::string name;
  std::function<Fault(const ProxiedRequest&)> make;
  std::string pattern;  // The requests that it suits.
  size_t min_body_bytes = 0;
};

FaultKind Fixed(std::string name, Fault fault, std::string pattern = {}, size_t min_bytes = 0) {
  return {std::move(name), [fault = std::move(fault)](const ProxiedRequest&) { return fault; },
          std::move(pattern), min_bytes};
}

FaultKind Partly(std::string name, int status, const std::string& error) {
  return {std::move(name),
          [=](const ProxiedRequest& request) { return PartlyStored(request, status, error); },
          "_bulk_docs"};
}

HttpReply HtmlPage(int status) {
  return {status,
          "<html><body><h1>Try again later</h1></body></html>",
          {{"content-type", "text/html"}}};
}

// CouchDB has sent 200 by the time that a shard fails, and then the JSON just ends.
void EndEarly(HttpReply& reply) { reply.body.resize(reply.body.size() / 2); }

void FailEveryShard(HttpReply& reply) {
  if (!reply.ok()) return;
  Json body = reply.json();
  for (Json& result : body.at("results")) {
    const Json error = {{"id", result.at("id")},
                        {"rev", nullptr},
                        {"error", "internal_fabric_error"},
                        {"reason", "timeout"}};
    result["docs"] = Json::array({{{"error", error}}});
  }
  reply.body = body.dump();
}

const std::vector<FaultKind>& FaultKinds() {
  static const std::vector<FaultKind> kinds = {
      Fixed("closed connection", Fault::Close()),
      Fixed("408", Fault::Answer(408)),
      Fixed("429", Fault::Answer(429)),
      Fixed("500", Fault::Answer(500)),
      Fixed("503", Fault::Answer(503)),
      Fixed("HTML page with 502", {.answer = HtmlPage(502)}),
      Fixed("HTML page with 200", {.answer = HtmlPage(200)}),
      Fixed("504 after the write", Fault::Rewrite([](HttpReply& reply) { reply = HtmlPage(504); }),
            "_bulk_docs"),
      Fixed("reply lost after the write", Fault::DropReply(), "_bulk_docs"),
      Fixed("cut reply", Fault::CutReply()),
      Fixed("JSON that ends early", Fault::Rewrite(EndEarly)),
      Fixed("delayed reply", Fault::Delay(Duration(150))),
      Fixed(
          "delayed write",
          {.rewrite_request = [](ProxiedRequest&) { std::this_thread::sleep_for(Duration(100)); }},
          "_bulk_docs"),
      Partly("500 with per-document results", 500, "internal_server_error"),
      Partly("insufficient_storage", 201, "insufficient_storage"),
      Fixed("202", BelowQuorum(), "_bulk_docs"),
      {"202 for a lost write", BelowQuorumAndLost, "_bulk_docs"},
      // For several documents: 413 for a single one rightly refuses its row.
      Fixed("413", Fault::Answer(413), "_bulk_docs", /*min_bytes=*/400),
      Fixed("failed shard in a lookup", Fault::Rewrite(FailEveryShard), "_bulk_get"),
  };
  return kinds;
}

}  // namespace

Fault RandomFaults::Choose(const ProxiedRequest& request) {
  const std::lock_guard lock(mutex_);
  if (!dice_.Percent(percent_)) return Fault::Pass();
  const auto count = [&](const FaultKind& kind) {
    return injected_.contains(kind.name) ? injected_.at(kind.name) : 0;
  };
  const FaultKind* rarest = nullptr;
  for (const FaultKind& kind : FaultKinds()) {
    if (!request.Matches(kind.pattern) || request.body.size() < kind.min_body_bytes) continue;
    if (rarest == nullptr || count(kind) < count(*rarest)) rarest = &kind;
  }
  if (rarest == nullptr) return Fault::Pass();
  ++injected_[rarest->name];
  return rarest->make(request);
}

Tally RandomFaults::injected() const {
  const std::lock_guard lock(mutex_);
  return injected_;
}

bool RandomFaults::InjectedEveryKind() const { return injected().size() == FaultKinds().size(); }

}  // namespace couchdb_agent::test
