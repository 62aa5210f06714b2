#pragma once

#include <gmock/gmock.h>
#include <google/protobuf/util/message_differencer.h>

#include <string>
#include <type_traits>

#include "absl/status/statusor.h"
#include "proto/support/error.h"
#include "proto/support/status_macros.h"
#include "tests/support/protos.h"

namespace couchdb_agent::test {

inline const absl::Status& StatusOf(const absl::Status& status) { return status; }

template <typename T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// These take a Status or a StatusOr.
MATCHER(IsOk, "") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).ok();
}

MATCHER_P(IsOkAndHolds, value, "") {
  *result_listener << arg.status() << " ";
  return arg.ok() && testing::ExplainMatchResult(value, *arg, result_listener);
}

MATCHER_P(FailsWith, code, "fails with " + v1::ErrorCode_Name(code)) {
  *result_listener << StatusOf(arg);
  return HasCode(StatusOf(arg), code);
}

// The message must also contain `text`.
MATCHER_P2(FailsWith, code, text,
           "fails with " + v1::ErrorCode_Name(code) + " and mentions " + std::string(text)) {
  *result_listener << StatusOf(arg);
  return HasCode(StatusOf(arg), code) && Message(StatusOf(arg)).find(text) != std::string::npos;
}

// Takes a message, and compares it with one in text format.
MATCHER_P(EqualsProto, text, "") {
  *result_listener << arg.ShortDebugString();
  return google::protobuf::util::MessageDifferencer::Equals(
      arg, FromText<std::remove_cvref_t<decltype(arg)>>(text));
}

}  // namespace couchdb_agent::test

#define EXPECT_OK(...) EXPECT_THAT((__VA_ARGS__), ::couchdb_agent::test::IsOk())
#define ASSERT_OK(...) ASSERT_THAT((__VA_ARGS__), ::couchdb_agent::test::IsOk())

// Moves the value of a StatusOr into `target`, which may be a declaration, or fails the test.
#define ASSERT_OK_AND_ASSIGN(target, ...)                      \
  auto COUCHDB_AGENT_PASTE(result_, __LINE__) = (__VA_ARGS__); \
  ASSERT_OK(COUCHDB_AGENT_PASTE(result_, __LINE__).status());  \
  target = *std::move(COUCHDB_AGENT_PASTE(result_, __LINE__)) /* NOLINT(*-macro-parentheses) */
