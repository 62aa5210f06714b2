#include "service/write/row.h"

#include <utility>

namespace couchdb_agent::write {
namespace {

void AddRow(std::string id, Row row, KeyedRows& keyed) {
  row.bytes = kRowOverheadBytes + id.size() + row.body.capacity() + row.image.capacity();
  keyed.ids.push_back(std::move(id));
  keyed.rows.push_back(std::move(row));
}

}  // namespace

KeyedRows ToRows(std::vector<mapping::Change> changes) {
  KeyedRows keyed;
  keyed.ids.reserve(changes.size());
  for (mapping::Change& change : changes) {
    std::shared_ptr<KeyChange> key_change;
    if (!change.old_id.empty()) key_change = std::make_shared<KeyChange>(KeyChange{change.old_id});
    AddRow(std::move(change.id),
           {.action = change.action,
            .index = change.row,
            .body = std::move(change.body),
            .image = std::move(change.image),
            .key_change = key_change},
           keyed);
    if (!key_change) continue;
    AddRow(std::move(change.old_id),
           {.action = mapping::Action::kDelete, .index = change.row, .key_change = key_change},
           keyed);
  }
  return keyed;
}

Verdict Refuse(std::string_view id, v1::RefusalCode code, std::string_view reason) {
  auto refusal = std::make_shared<v1::Refusal>();
  refusal->set_id(std::string(id));
  refusal->set_code(code);
  refusal->set_reason(std::string(reason));
  return {Effect::kRefused, std::move(refusal)};
}

}  // namespace couchdb_agent::write
