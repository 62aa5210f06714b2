#include "tests/spec/fixture.h"

#include <stdexcept>

namespace couchdb_agent::test {

absl::Status Spec::TryConfigure(std::string_view more, std::string_view more_entity) const {
  return agent_.Configure(server_, db_.name(), more, more_entity).status();
}

void Spec::Prepare(std::string_view more, std::string_view more_entity) const {
  if (!db_.Exists()) db_.Create();
  const absl::Status status = TryConfigure(more, more_entity);
  if (!status.ok()) throw std::runtime_error(Message(status));
}

std::string Spec::BecomeUser() {
  server_.set_username("user-" + db_.name());
  server_.set_password("a member's password");
  couch_.AddUser(server_.username(), server_.password());
  return server_.username();
}

std::string Spec::Apply(const std::vector<v1::Change>& changes, std::string_view more) const {
  const v1::WriteBatchResponse result = Write(changes, more);
  std::vector<std::string> parts;
  for (const auto& [name, count] :
       {std::pair{"written", result.written()}, std::pair{"deleted", result.deleted()},
        std::pair{"unchanged", result.unchanged()}, std::pair{"skipped", result.skipped()},
        std::pair{"refused", result.refused_size()}}) {
    if (count > 0) parts.push_back(fmt::format("{} {}", name, count));
  }
  if (result.has_error()) parts.push_back(result.error().title());
  return fmt::to_string(fmt::join(parts, ", "));
}

std::vector<size_t> Spec::RequestSizes() const {
  std::vector<size_t> sizes;
  for (const ProxiedRequest& request : proxy_.Requests("_bulk_docs")) {
    sizes.push_back(request.json().at("docs").size());
  }
  return sizes;
}

int Spec::Lookups() const {
  return proxy_.Count("_bulk_get") + proxy_.Count("_revs_diff") + proxy_.Count("_all_docs");
}

std::vector<v1::Change> Numbered(v1::Change (*make)(std::string), int first, int count,
                                 std::string_view fields) {
  std::vector<v1::Change> changes;
  for (int id = first; id < first + count; ++id) {
    changes.push_back(make(fmt::format(R"({{"id":{},{}}})", id, fields)));
  }
  return changes;
}

v1::Change TypedChange(v1::Operation operation, const std::vector<std::string>& values,
                       std::string_view more) {
  auto change = FromText<v1::Change>(more);
  change.set_operation(operation);
  for (const std::string& value : values) MergeText(value, *change.mutable_row()->add_values());
  return change;
}

}  // namespace couchdb_agent::test
