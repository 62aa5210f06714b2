#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/http.h"

namespace couchdb_agent::test {

// Bodies by id.
using Documents = std::map<std::string, Json>;

// A test's own view of one database, which need not exist yet. Every call but Request throws if
// CouchDB refuses it. Thread-safe.
class Database {
 public:
  // `server_url` holds the credentials.
  Database(const std::string& server_url, std::string name);

  const std::string& name() const { return name_; }

  // `path` follows the database's name: "", "/_security", "?q=1".
  HttpReply Request(std::string method, std::string_view path, std::string body = {}) const;

  // The same, for a request that must succeed.
  Json Call(std::string method, std::string_view path, const Json& body = nullptr) const;

  // `query` is such as "q=8&partitioned=true".
  void Create(std::string_view query = "q=1") const;
  void Drop() const;
  bool Exists() const;
  Json Info() const { return Call("GET", ""); }

  // Lets these users, and no others but administrators, read and write.
  void SetMembers(const std::vector<std::string>& users) const;

  // Installs a `validate_doc_update` function.
  void SetValidator(std::string_view javascript) const;

  // Creates or replaces a document, design documents too, and returns its revision.
  std::string Put(std::string_view id, Json body) const;

  // Creates these documents in one request.
  void PutAll(const Documents& documents) const;

  // Adds a first-generation revision beside the stored ones, as replication would. The highest
  // `digit` (0-9, a-f) wins among those.
  void PutConflict(std::string_view id, Json body, char digit) const;

  // Deletes the winning revision.
  void Delete(std::string_view id) const;

  // The document with `_id`, `_rev` and any `_conflicts`; null if there is none.
  Json Get(std::string_view id) const;

  // The same without `_id` and `_rev`.
  Json Body(std::string_view id) const;

  // Every live document as Body gives it, design documents aside.
  Documents All() const;

  // The ids of the live documents, design documents included, in order.
  std::vector<std::string> Ids() const;

 private:
  std::string name_;
  std::string url_;
};

}  // namespace couchdb_agent::test
