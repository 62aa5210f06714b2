#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "client/cli/input.h"
#include "client/cli/session.h"
#include "client/formats/record.h"

namespace couchsync::cli {

// The pipeline that an input's rows go to, and the entity of each of its tables. For one thread.
class Target {
 public:
  enum class Server { kChecked, kNotContacted };

  // `first` is the input's first table, if that is known. The arguments must outlive the target.
  static absl::StatusOr<std::unique_ptr<Target>> Open(Session& session, const Input& input,
                                                      const formats::Table* first, Server server);

  // The name of the entity for `table`, which is configured if it is new. `drain` is called before
  // an entity is replaced, and must leave no batch in flight.
  absl::StatusOr<std::string> EntityFor(const formats::Table& table,
                                        const std::function<absl::Status()>& drain);

  // Configures an entity that an earlier run had, until a row of its table brings the key.
  absl::Status Recall(const std::string& entity);

  Pipeline& pipeline() { return *pipeline_; }
  // The databases so far, in the order of their entities' names.
  std::vector<std::string> Databases() const;
  // Text that differs between targets whose documents would land in different places.
  const std::string& place() const { return place_; }

 private:
  Target(Session& session, const Input& input) : session_(session), input_(input) {}

  absl::StatusOr<v1::Entity> MakeEntity(const formats::Table& table) const;

  Session& session_;
  const Input& input_;
  std::unique_ptr<Pipeline> pipeline_;
  std::string place_;
  std::map<std::string, std::vector<std::string>> keys_;  // Of each configured entity.
  std::string only_table_;  // With --db, the source table whose events go there.
};

}  // namespace couchsync::cli
