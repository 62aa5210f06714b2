#include "tests/support/database.h"

#include <fmt/core.h>

#include <stdexcept>

namespace couchdb_agent::test {
namespace {

constexpr std::string_view kDesignPrefix = "_design/";

std::string DocumentPath(std::string_view id) {
  if (!id.starts_with(kDesignPrefix)) return "/" + UrlEncode(id);
  return fmt::format("/{}{}", kDesignPrefix, UrlEncode(id.substr(kDesignPrefix.size())));
}

Json WithoutIdentity(Json document) {
  if (document.is_null()) return document;
  document.erase("_id");
  document.erase("_rev");
  return document;
}

Json SuccessfulJson(const HttpReply& reply, std::string_view request) {
  if (reply.ok()) return reply.json();
  throw std::runtime_error(fmt::format("{} gave {}: {}", request, reply.status, reply.body));
}

}  // namespace

Database::Database(const std::string& server_url, std::string name)
    : name_(std::move(name)), url_(server_url + "/" + UrlEncode(name_)) {}

HttpReply Database::Request(std::string method, std::string_view path, std::string body) const {
  return Http({std::move(method), url_ + std::string(path), std::move(body)});
}

Json Database::Call(std::string method, std::string_view path, const Json& body) const {
  const std::string request = fmt::format("{} /{}{}", method, name_, path);
  return SuccessfulJson(Request(std::move(method), path, body.is_null() ? "" : body.dump()),
                        request);
}

void Database::Create(std::string_view query) const { Call("PUT", fmt::format("?{}", query)); }

void Database::Drop() const { Call("DELETE", ""); }

bool Database::Exists() const {
  const HttpReply reply = Request("GET", "");
  return reply.status != 404 && SuccessfulJson(reply, "GET /" + name_).is_object();
}

void Database::SetMembers(const std::vector<std::string>& users) const {
  Call("PUT", "/_security", {{"members", {{"names", users}, {"roles", {"_admin"}}}}});
}

void Database::SetValidator(std::string_view javascript) const {
  Put("_design/validator", {{"validate_doc_update", javascript}});
}

std::string Database::Put(std::string_view id, Json body) const {
  if (const Json stored = Get(id); !stored.is_null()) body["_rev"] = stored["_rev"];
  return Call("PUT", DocumentPath(id), body).at("rev");
}

void Database::PutAll(const Documents& documents) const {
  Json list = Json::array();
  for (const auto& [id, body] : documents) list.emplace_back(body)["_id"] = id;
  for (const Json& result : Call("POST", "/_bulk_docs", {{"docs", list}})) {
    if (result.contains("error")) throw std::runtime_error("PutAll: " + result.dump());
  }
}

void Database::PutConflict(std::string_view id, Json body, char digit) const {
  body["_rev"] = "1-" + std::string(32, digit);
  Call("PUT", DocumentPath(id) + "?new_edits=false", body);
}

void Database::Delete(std::string_view id) const {
  Call("DELETE", DocumentPath(id) + "?rev=" + Get(id).at("_rev").get<std::string>());
}

Json Database::Get(std::string_view id) const {
  const HttpReply reply = Request("GET", DocumentPath(id) + "?conflicts=true");
  return reply.status == 404 ? Json() : SuccessfulJson(reply, fmt::format("GET {}", id));
}

Json Database::Body(std::string_view id) const { return WithoutIdentity(Get(id)); }

Documents Database::All() const {
  Documents documents;
  Json page = Call("GET", "/_all_docs?include_docs=true&conflicts=true");
  for (Json& row : page.at("rows")) {
    const std::string id = row.at("id");
    if (!id.starts_with(kDesignPrefix)) documents[id] = WithoutIdentity(std::move(row.at("doc")));
  }
  return documents;
}

std::vector<std::string> Database::Ids() const {
  std::vector<std::string> ids;
  const Json page = Call("GET", "/_all_docs");
  for (const Json& row : page.at("rows")) ids.push_back(row.at("id"));
  return ids;
}

}  // namespace couchdb_agent::test
