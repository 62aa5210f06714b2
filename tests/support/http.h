#pragma once

#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace couchdb_agent::test {

using Json = nlohmann::json;

// By lower-case name.
using Headers = std::map<std::string, std::string>;

struct HttpReply {
  int status = 0;  // 0 when no whole reply came; `body` then says why.
  std::string body;
  Headers headers;

  bool ok() const { return status >= 200 && status < 300; }
  Json json() const { return Json::parse(body); }
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;  // May hold user:password@.
  std::string body;
  Headers headers;  // The content type is JSON unless given.
  std::string ca_file;
  // Called as the reply grows, and about once a second while it does not. False ends the request.
  std::function<bool(const HttpReply& so_far)> on_progress;
};

// One blocking request, which shares no code with the product's client. Thread-safe.
HttpReply Http(const HttpRequest& request);

// `text` as one segment of a URL's path.
std::string UrlEncode(std::string_view text);

}  // namespace couchdb_agent::test
