#include "service/feed/page.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <string_view>
#include <utility>

#include "proto/support/limits.h"

namespace couchdb_agent::feed {
namespace {

namespace ondemand = simdjson::ondemand;

// Room in a message for what a response holds beside its changes.
constexpr size_t kEnvelopeBytes = size_t{64} << 10;

void ReadRow(ondemand::object row, v1::DocumentChange& change) {
  for (ondemand::field field : row) {
    const ondemand::raw_json_string key = field.key();
    ondemand::value value = field.value();
    if (value.type().value() == ondemand::json_type::null) continue;
    if (key == "id") {
      change.set_id(std::string(value.get_string().value()));
    } else if (key == "seq") {
      change.set_seq(std::string(value.get_string().value()));
    } else if (key == "deleted") {
      change.set_deleted(value.get_bool());
    } else if (key == "doc") {
      change.set_document(std::string(value.get_object().value().raw_json().value()));
    } else if (key == "changes") {
      for (ondemand::object leaf : value.get_array()) {
        change.set_rev(std::string(leaf["rev"].get_string().value()));
      }
    }
  }
}

Page ReadPage(ondemand::object reply) {
  Page page;
  for (ondemand::object row : reply["results"].get_array()) ReadRow(row, page.rows.emplace_back());
  page.last_seq = reply["last_seq"].get_string().value();
  // Null while a shard has not reported.
  if (reply["pending"].get(page.pending) != simdjson::SUCCESS) page.pending = 0;
  return page;
}

absl::Status UnreadablePage(std::string_view why) {
  return MakeError(v1::ERROR_CODE_SERVER_ERROR,
                   fmt::format("The reply of _changes is cut short or unreadable ({})", why));
}

}  // namespace

absl::Status OversizedDocument(std::string_view id) {
  return MakeError(
      v1::ERROR_CODE_TOO_LARGE,
      fmt::format("Document {} does not fit a message of {} bytes", id, kDefaultMaxMessageBytes),
      "Make the document smaller, or leave it out with a selector.");
}

absl::StatusOr<Page> ParsePage(std::string& reply, bool with_bodies) {
  reply.reserve(reply.size() + simdjson::SIMDJSON_PADDING);
  Page page;
  try {
    ondemand::parser parser;
    ondemand::document document = parser.iterate(reply.data(), reply.size(), reply.capacity());
    page = ReadPage(document.get_object());
  } catch (const simdjson::simdjson_error& error) {
    return UnreadablePage(error.what());
  }
  for (const v1::DocumentChange& row : page.rows) {
    if (row.id().empty() || (with_bodies && row.document().empty())) {
      return UnreadablePage("a row has no document");
    }
  }
  page.bytes = reply.size();
  return page;
}

absl::StatusOr<std::deque<v1::ReadChangesResponse>> CutPage(Page page, const Cut& cut) {
  std::deque<v1::ReadChangesResponse> responses(1);
  size_t bytes = 0;
  std::string seq = cut.since;
  if (!page.rows.empty()) page.rows.back().set_seq(page.last_seq);
  int64_t pending = page.pending + std::ssize(page.rows);
  const auto close = [&](const std::string& last_seq) {
    responses.back().set_last_seq(last_seq);
    responses.back().set_instance(cut.instance);
    responses.back().set_pending(pending);
  };

  for (v1::DocumentChange& row : page.rows) {
    if (row.seq().empty()) row.set_seq(seq);
    if (!cut.design_documents && row.id().starts_with("_design/")) {
      seq = row.seq();
      --pending;
      continue;
    }
    const size_t size = row.ByteSizeLong();
    if (size > kDefaultMaxMessageBytes - kEnvelopeBytes) return OversizedDocument(row.id());
    const int count = responses.back().changes_size();
    if (count == cut.max_changes || (count > 0 && bytes + size > kResponseBytes)) {
      close(seq);
      responses.emplace_back();
      bytes = 0;
    }
    seq = row.seq();
    --pending;
    bytes += size;
    *responses.back().add_changes() = std::move(row);
  }
  close(page.last_seq);
  return responses;
}

}  // namespace couchdb_agent::feed
