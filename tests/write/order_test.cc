#include <random>

#include "tests/write/engine.h"

namespace couchdb_agent::write {
namespace {

using Order = EngineTest;
using test::Fault;

constexpr char kForbidBad[] = "function(doc) { if (doc.bad) throw({forbidden: 'bad'}); }";

TEST_F(Order, AnIdWaitsForItsEarlierWriteWhileOtherIdsGoOn) {
  const test::Gate gate;
  proxy_.Inject("_bulk_docs", Fault::Hold(gate));
  Caller caller = Open();
  caller.Send({ChangeOf(Action::kPut, "a", {{"v", 1}})});
  ASSERT_TRUE(gate.WaitForArrivals());
  caller.Send({ChangeOf(Action::kPut, "a", {{"v", 2}}), ChangeOf(Action::kPut, "b", {{"v", 1}})});
  ASSERT_TRUE(test::WaitUntil([&] { return !db_.Get("b").is_null(); }));
  EXPECT_TRUE(db_.Get("a").is_null());
  EXPECT_TRUE(caller.results().empty());

  gate.Open();
  EXPECT_EQ(caller.Finish().checkpoint(), "1");
  EXPECT_EQ(db_.Body("a"), Json({{"v", 2}}));
}

TEST_F(Order, SmallBatchesThatQueueUpTravelTogether) {
  Start("write_concurrency: 1");
  const test::Gate gate;
  proxy_.Inject("_bulk_docs", Fault::Hold(gate));
  Caller caller = Open();
  caller.Send({ChangeOf(Action::kInsert, "first", Json::object())});
  ASSERT_TRUE(gate.WaitForArrivals());
  for (int i = 0; i < 100; ++i) {
    caller.Send({ChangeOf(Action::kInsert, std::to_string(i), Json::object())});
  }
  gate.Open();
  EXPECT_EQ(caller.Finish().checkpoint(), "100");
  EXPECT_EQ(proxy_.Count("_bulk_docs"), 2);
}

TEST_F(Order, ARefusedChangeDoesNotTakeThoseCollapsedWithIt) {
  db_.SetValidator(kForbidBad);
  const auto result = Open().Write(
      {ChangeOf(Action::kPut, "a", {{"v", 1}}), ChangeOf(Action::kPatch, "a", {{"bad", true}}),
       ChangeOf(Action::kPatch, "a", {{"w", 2}})},
      {.continue_on_refusal = true});
  EXPECT_THAT(result, test::EqualsProto(R"pb(checkpoint: "0"
                                             written: 2
                                             refused {
                                               index: 1
                                               id: "a"
                                               code: REFUSAL_CODE_FORBIDDEN
                                               reason: "forbidden: bad"
                                             })pb"));
  EXPECT_EQ(db_.Body("a"), Json({{"v", 1}, {"w", 2}}));
}

TEST_F(Order, ManyRefusedChangesOfOneIdTakeAFewRequestsEach) {
  db_.SetValidator(kForbidBad);
  const std::vector changes(64, ChangeOf(Action::kPut, "a", {{"bad", true}}));
  EXPECT_EQ(Open().Write(changes).refused_size(), 64);
  EXPECT_LT(proxy_.Count("_bulk_docs"), 80);
}

TEST_F(Order, ATruncateWhoseCallerHasGoneDeletesNothing) {
  db_.Put("a", {{"v", 1}});
  EXPECT_THAT(StartTruncate(/*abandoned=*/true).get(), test::FailsWith(v1::ERROR_CODE_CANCELLED));
  EXPECT_EQ(db_.All().size(), 1);
}

TEST_F(Order, AKeyChangeWhoseNewDocumentIsRefusedKeepsTheOldOne) {
  db_.SetValidator(kForbidBad);
  db_.Put("old", {{"v", 1}});
  mapping::Change change = ChangeOf(Action::kPut, "new", {{"bad", true}});
  change.old_id = "old";
  const auto result = Open().Write({change});
  EXPECT_EQ(result.error().title(), "Documents Rejected");
  EXPECT_EQ(result.refused_size(), 1);
  EXPECT_EQ(db_.All(), (test::Documents{{"old", {{"v", 1}}}}));
}

TEST_F(Order, A400ThatNoDocumentCausesFailsTheBatchAndRefusesNoRow) {
  proxy_.Inject("_bulk_docs", Fault::Answer(400), test::FaultProxy::kAlways);
  const auto result =
      Open().Write({ChangeOf(Action::kInsert, "a", Json::object())}, {.continue_on_refusal = true});
  EXPECT_EQ(result.error().title(), "Request Rejected");
  EXPECT_EQ(result.refused_size(), 0);
}

TEST_F(Order, A400ThatOneDocumentCausesRefusesOnlyThatRow) {
  std::vector<mapping::Change> changes;
  changes.reserve(30);
  for (int i = 0; i < 30; ++i) {
    changes.push_back(ChangeOf(Action::kInsert, std::to_string(i), {{i == 17 ? "_x" : "x", 1}}));
  }
  const auto result = Open().Write(changes);
  EXPECT_EQ(result.written(), 29);
  ASSERT_EQ(result.refused_size(), 1);
  EXPECT_EQ(result.refused(0).index(), 17);
}

TEST_F(Order, ADatabaseThatWasDeletedMeanwhileIsCreatedAgain) {
  Caller caller = Open();
  caller.Write({ChangeOf(Action::kPut, "a", {{"v", 1}})});
  db_.Drop();
  EXPECT_EQ(caller.Write({ChangeOf(Action::kPatch, "a", {{"w", 1}})}).written(), 1);
  EXPECT_EQ(db_.Body("a"), Json({{"w", 1}}));
}

TEST_F(Order, AnOlderStreamCannotWriteAfterItsWritersNewerOneHasComeAndGone) {
  Caller older = Open();
  Open().Write({ChangeOf(Action::kPut, "a", {{"v", 2}})});
  EXPECT_EQ(older.Write({ChangeOf(Action::kPut, "a", {{"v", 1}})}).error().title(), "Cancelled");
  EXPECT_EQ(db_.Body("a"), Json({{"v", 2}}));
}

// Applies a random change to the model, and returns it.
mapping::Change RandomChange(std::mt19937& random, test::Documents& model) {
  const auto key = [&] { return std::to_string(random() % (random() % 2 == 0 ? 8 : 400)); };
  const auto action = static_cast<Action>(random() % 4);
  const Json body = {{"f" + std::to_string(random() % 4), random() % 1000}};
  mapping::Change change = ChangeOf(action, key(), action == Action::kDelete ? Json() : body);
  switch (action) {
    case Action::kInsert:
      model.emplace(change.id, body);
      break;
    case Action::kPut:
      model[change.id] = body;
      if (const std::string old = key(); old != change.id && random() % 4 == 0) {
        change.old_id = old;
        model.erase(old);
      }
      break;
    case Action::kPatch:
      model[change.id].update(body);
      break;
    case Action::kDelete:
      model.erase(change.id);
  }
  return change;
}

// The fault suite does this at length through gRPC; this form runs under ThreadSanitizer.
TEST_F(Order, RandomChangesAndTruncatesWithLostRepliesEndAsIfAppliedOneByOne) {
  constexpr unsigned kSeed = 20270102;
  SCOPED_TRACE(testing::Message() << "seed " << kSeed);
  std::mt19937 random(kSeed);
  Start("write_batch_size: 20");
  proxy_.SetScript([faults = std::mt19937(kSeed)](const test::ProxiedRequest&) mutable {
    return faults() % 20 == 0 ? Fault::DropReply() : Fault::Pass();
  });
  Caller caller = Open();
  test::Documents model;
  for (int round = 0; round < 8; ++round) {
    std::future<absl::StatusOr<v1::TruncateResponse>> truncated;
    for (int batch = 0; batch < 40; ++batch) {
      std::vector<mapping::Change> changes(1 + random() % 20);
      for (mapping::Change& change : changes) change = RandomChange(random, model);
      caller.Send(changes, {.snapshot = random() % 3 == 0, .continue_on_refusal = true});
      if (round % 3 == 2 && batch == 20) {
        truncated = StartTruncate();
        model.clear();
      }
    }
    ASSERT_THAT(caller.Finish().error(), test::EqualsProto(""));
    if (truncated.valid()) {
      ASSERT_OK(truncated.get());
    }
    ASSERT_EQ(db_.All(), model) << "round " << round;
  }
}

}  // namespace
}  // namespace couchdb_agent::write
