// Remembered revisions skip their lookup only while no one else has written.

#include "service/write/audit.h"

#include "tests/write/engine.h"

namespace couchdb_agent::write {
namespace {

couch::DatabaseInfo Counting(int changes, const char* instance = "first") {
  return {.instance = instance, .update_seq = std::to_string(changes) + "-g1AAAA"};
}

class AuditCount : public testing::Test {
 protected:
  AuditCount() {
    audit_.Restart(Counting(10));
    audit_.WriteBegan();
    audit_.WriteEnded(5);
    epoch_ = audit_.proof().epoch;
  }

  Audit audit_;
  Audit::Epoch epoch_;
};

TEST_F(AuditCount, TheExpectedOneCoversWhatCameBeforeTheQuestion) {
  const Moment before = NextMoment();
  const Audit::Question question = audit_.Ask();
  const Moment after = NextMoment();
  audit_.Answer(question, Counting(15));
  EXPECT_EQ(audit_.proof().epoch, epoch_);
  EXPECT_THAT(audit_.proof().moment, testing::AllOf(testing::Gt(before), testing::Lt(after)));
}

TEST_F(AuditCount, AWriteInFlightCannotHideAForeignOneOfItsSize) {
  audit_.WriteBegan();
  const Audit::Question question = audit_.Ask();
  audit_.WriteEnded(3);
  audit_.Answer(question, Counting(18));
  EXPECT_EQ(audit_.proof().epoch, epoch_);
  EXPECT_EQ(audit_.proof().moment, 0);
}

TEST_F(AuditCount, AnyOtherAnswerEndsTheEpochOfAnIdleWriter) {
  for (const couch::DatabaseInfo& info :
       {Counting(16), Counting(16, "second"), couch::DatabaseInfo{.instance = "second"}}) {
    audit_.Answer(audit_.Ask(), info);
    EXPECT_EQ(audit_.proof().epoch, ++epoch_);
    EXPECT_EQ(audit_.proof().moment, 0);
  }
}

class Audited : public EngineTest {
 protected:
  static constexpr int kCount = 300;

  void PutAll(int value) {
    EXPECT_EQ(caller_.Write(Numbered(Action::kPut, kCount, {{"v", value}})).written(), kCount);
  }

  // The revision beats any that the agent writes here.
  void Replicate(const std::string& id) {
    db_.Call("POST", "/_bulk_docs",
             {{"new_edits", false}, {"docs", {{{"_id", id}, {"_rev", "9-ff"}, {"v", -1}}}}});
  }

  int LookedUp() const {
    int ids = 0;
    for (const auto& request : proxy_.Requests("_revs_diff")) ids += std::ssize(request.json());
    return ids + proxy_.Count("_bulk_get");
  }

  // A few revisions may be forgotten by chance.
  void ExpectNextPutSkipsItsLookups() {
    proxy_.ClearRequests();
    PutAll(100);
    EXPECT_LT(LookedUp(), kCount / 10);
  }

  Caller caller_ = Open();
};

TEST_F(Audited, DocumentsThatOnlyTheAgentWroteNeedNoLookup) {
  PutAll(1);
  ExpectNextPutSkipsItsLookups();
  EXPECT_EQ(caller_.Write(Numbered(Action::kDelete, kCount, nullptr)).deleted(), kCount);
  EXPECT_LT(LookedUp(), kCount / 10);
  EXPECT_TRUE(db_.All().empty());
}

TEST_F(Audited, AWriteGoesToAReplicatedRevisionThatCameAfterAProof) {
  PutAll(1);
  ExpectNextPutSkipsItsLookups();
  Replicate("7");
  PutAll(2);
  EXPECT_EQ(db_.Get("7")["v"], 2);
  ExpectNextPutSkipsItsLookups();
  EXPECT_EQ(db_.Get("7")["v"], 100);
}

TEST_F(Audited, ARevisionFromBeforeAForeignWriteIsNotCoveredByALaterProof) {
  caller_.Write(Numbered(Action::kPut, kCount, {{"v", 1}}, kCount));
  PutAll(1);
  Replicate(std::to_string(kCount));
  PutAll(2);
  caller_.Write(Numbered(Action::kDelete, 2 * kCount, nullptr));
  EXPECT_TRUE(db_.All().empty());
}

TEST_F(Audited, ADeleteRemovesAConflictThatTheAgentWroteBeside) {
  db_.PutConflict("7", {{"v", 0}}, '1');
  db_.PutConflict("7", {{"v", 0}}, '2');
  PutAll(1);
  caller_.Write(Numbered(Action::kDelete, kCount, nullptr));
  EXPECT_TRUE(db_.All().empty());
}

TEST_F(Audited, ALostReplyCostsOneRoundOfLookups) {
  proxy_.Inject("_bulk_docs", test::Fault::DropReply());
  for (const int value : {1, 2, 3}) PutAll(value);
  ExpectNextPutSkipsItsLookups();
}

}  // namespace
}  // namespace couchdb_agent::write
