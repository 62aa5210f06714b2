#pragma once

#include <string>
#include <vector>

#include "tests/support/database.h"

namespace couchdb_agent::test {

// One change, in terms that owe nothing to the agent's.
struct Edit {
  enum class Kind { kInsert, kReplace, kPatch, kMove, kDelete };

  Kind kind;
  std::string id;
  Json fields = Json::object();     // The values that the change sets, its key among them.
  Json unchanged = Json::object();  // Values that the source reports as unchanged.
  std::string old_id;               // For a move.
};

std::string Describe(const Edit& edit);

// What an insert does to a document that exists.
enum class OnConflict { kFail, kUpsert, kSkip };

// What the agent may say about a row.
enum class Verdict { kAccepted, kRefused, kEither };

// A database to which changes are applied one by one. This is the meaning of "correct".
class Model {
 public:
  explicit Model(OnConflict on_conflict) : on_conflict_(on_conflict) {}

  Verdict Apply(const Edit& edit);
  void Truncate() { documents_.clear(); }

  const Documents& documents() const { return documents_; }

  // The ids that are missing from `stored`, only there, or different there. A document with a
  // conflicting revision is different, since `stored` shows it as a field.
  std::vector<std::string> Differences(const Documents& stored) const;

 private:
  OnConflict on_conflict_;
  Documents documents_;
};

}  // namespace couchdb_agent::test
