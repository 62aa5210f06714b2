#include "service/couch/json_call.h"

#include <fmt/core.h>

#include <utility>

#include "proto/support/error.h"
#include "service/mapping/json.h"

namespace couchdb_agent::couch {

Request ReadingJson(Request request, JsonReader read) {
  request.read = [read = std::move(read),
                  path = request.path.substr(0, request.path.find('?'))](Reply& reply) {
    try {
      simdjson::dom::parser parser;
      read(parser.parse(reply.body));
      return absl::OkStatus();
    } catch (const simdjson::simdjson_error&) {
      return MakeError(v1::ERROR_CODE_SERVER_ERROR,
                       fmt::format("The answer for {} is cut short, or is not CouchDB's", path),
                       "Check host, port and pathPrefix, and look at CouchDB's log.");
    }
  };
  return request;
}

Outcome CallForJson(Client& client, Request request, const JsonReader& read) {
  return client.Call(ReadingJson(std::move(request), read));
}

Outcome CallForPage(Client& client, const Request& request, std::string_view first, int limit,
                    const JsonReader& read) {
  std::string key;
  mapping::AppendQuoted(first, key);
  for (;; limit /= 2) {
    Request page = request;
    page.path += fmt::format("?limit={}", limit);
    if (page.method == Method::kPost) {
      page.body = fmt::format(R"({{"start_key":{}}})", key);
    } else {
      page.path += "&start_key=" + PercentEncode(key);
    }
    Outcome outcome = CallForJson(client, std::move(page), read);
    // From 3.5, CouchDB refuses a limit above its `query_limit`.
    if (outcome.http_status != 400 || limit <= 1) return outcome;
  }
}

}  // namespace couchdb_agent::couch
