#pragma once

// Requests whose replies hold no documents, and so suit simdjson's DOM.

#include <simdjson.h>

#include <functional>
#include <string>
#include <string_view>

#include "service/couch/client.h"

namespace couchdb_agent::couch {

// May run once for each attempt. A simdjson_error from it marks the reply as unreadable.
using JsonReader = std::function<void(simdjson::dom::element)>;

// `request`, with `read` given the parsed reply. An unreadable reply is retried.
Request ReadingJson(Request request, JsonReader read);

// Client::Call of the same. Blocks.
Outcome CallForJson(Client& client, Request request, const JsonReader& read);

// CallForJson for up to `limit` rows of `_all_docs` or `_all_dbs`, from the key `first` on. It asks
// for fewer if the server allows fewer.
Outcome CallForPage(Client& client, const Request& request, std::string_view first, int limit,
                    const JsonReader& read);

// The first key after `key`, in the order of those two listings.
inline std::string KeyAfter(std::string_view key) { return std::string(key) + '\0'; }

}  // namespace couchdb_agent::couch
