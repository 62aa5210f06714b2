#include "tests/spec/fixture.h"

namespace couchdb_agent::test {
namespace {

class PartialChanges : public Spec {
 protected:
  PartialChanges() {
    Prepare("", "columns { name: 'id' } columns { name: 'name' } columns { name: 'bio' }");
  }

  static v1::Change Update(const std::string& name, const std::string& bio) {
    return TypedChange(v1::OPERATION_UPDATE, {"integer: 1", name, bio});
  }

  void StoreWithAttachment() const {
    db_.Put("1", R"({"id":1,"name":"Ann","bio":"b",
                     "_attachments":{"cv.txt":{"content_type":"text/plain","data":"aGk="}}})"_json);
  }

  HttpReply Attachment() const { return db_.Request("GET", "/1/cv.txt"); }
};

TEST_F(PartialChanges, KeepTheFieldsThatTheyLeaveOut) {
  db_.Put("1", R"({"id":1,"name":"Ann","bio":"stored","extra":[1]})"_json);
  EXPECT_EQ(Apply({Update("text: 'Bo'", "")}), "written 1");
  EXPECT_EQ(db_.Body("1"), R"({"id":1,"name":"Bo","bio":"stored","extra":[1]})"_json);
  EXPECT_EQ(Apply({Update("null: true", "unchanged { text: 'source' }")}), "written 1");
  EXPECT_EQ(db_.Body("1"), R"({"id":1,"name":null,"bio":"stored","extra":[1]})"_json);
}

TEST_F(PartialChanges, LeaveEveryDigitOfAnUntouchedValue) {
  const std::string values = R"("big":123456789012345678901234567890,"float":1.0,"tiny":1e-7)";
  ASSERT_TRUE(db_.Request("PUT", "/1", "{" + values + "}").ok());
  EXPECT_EQ(Apply({Update("text: 'Bo'", "")}), "written 1");
  EXPECT_THAT(db_.Request("GET", "/1").body, HasSubstr(values));
}

TEST_F(PartialChanges, ReplaceANestedObjectWhole) {
  db_.Put("1", R"({"a":{"x":1},"b":2})"_json);
  EXPECT_EQ(Apply({Merge(R"({"id":1,"a":{"y":2}})")}), "written 1");
  EXPECT_EQ(db_.Body("1"), R"({"id":1,"a":{"y":2},"b":2})"_json);
}

TEST_F(PartialChanges, KeepAttachmentsWhichAWholeWriteDrops) {
  StoreWithAttachment();
  for (const char* name : {"text: 'Bo'", "text: 'Cy'"}) {
    EXPECT_EQ(Apply({Update(name, "")}), "written 1");
    EXPECT_EQ(Attachment().body, "hi");
  }
  EXPECT_EQ(Apply({Update("text: 'Cy'", "text: 'b'")}), "written 1");
  EXPECT_EQ(Attachment().status, 404);
}

TEST_F(PartialChanges, AfterADeleteInTheSameBatchBringNothingBack) {
  StoreWithAttachment();
  EXPECT_FALSE(Write({Delete(R"({"id":1})"), Update("text: 'Bo'", "")}).has_error());
  EXPECT_EQ(db_.Body("1"), R"({"id":1,"name":"Bo"})"_json);
}

TEST_F(PartialChanges, CreateAMissingDocumentFromTheWholeImage) {
  EXPECT_EQ(Apply({Update("", "unchanged { text: 'source' }")}), "written 1");
  EXPECT_EQ(db_.Body("1"), R"({"id":1,"bio":"source"})"_json);
}

TEST_F(PartialChanges, MergeOverTheWinnerOfConflictingRevisions) {
  db_.PutConflict("1", {{"bio", "winner"}}, 'f');
  db_.PutConflict("1", {{"bio", "loser"}}, '1');
  EXPECT_EQ(Apply({Update("text: 'Bo'", "")}), "written 1");
  EXPECT_EQ(db_.Body("1")["bio"], "winner");
  EXPECT_EQ(db_.Body("1")["name"], "Bo");
}

using Collapsing = Spec;

TEST_F(Collapsing, WritesOneRevisionForManyChangesOfADocument) {
  Prepare();
  EXPECT_EQ(Apply({Upsert(R"({"id":1,"a":0})"), Upsert(R"({"id":1,"b":1})"),
                   Merge(R"({"id":1,"c":2})"), Merge(R"({"id":1,"d":3})")}),
            "written 4");
  EXPECT_THAT(RequestSizes(), ElementsAre(1));
  EXPECT_EQ(db_.Body("1"), R"({"id":1,"b":1,"c":2,"d":3})"_json);
}

// One change of a sequence, and what it would do if it were applied alone.
struct Step {
  char kind;  // Insert, upsert, partial or delete, by its first letter.
  int number;

  // Column 0 and the step's own get its number. A partial change leaves column 4 unchanged.
  v1::Change Change(const std::string& id) const {
    std::vector<std::string> values(6, kind == 'p' ? "" : "null: true");
    values[0] = values[number] = fmt::format("integer: {}", number);
    if (kind == 'p') values[4] = fmt::format("unchanged {{ integer: {} }}", number);
    values[5] = "text: '" + id + "'";
    return TypedChange(kind == 'i'   ? v1::OPERATION_INSERT
                       : kind == 'd' ? v1::OPERATION_DELETE
                                     : v1::OPERATION_UPDATE,
                       values);
  }

  // Returns whether it is an insert that met a document.
  bool ApplyTo(Json& document, bool insert_replaces) const {
    const bool duplicate = kind == 'i' && !document.is_null();
    if (duplicate && !insert_replaces) return true;
    if (kind == 'd') {
      document = nullptr;
      return false;
    }
    if (kind != 'p') document = R"({"0":null,"1":null,"2":null,"3":null,"4":null})"_json;
    if (document.is_null()) document["4"] = number;
    document["0"] = document[std::to_string(number)] = number;
    return duplicate;
  }
};

class EverySequence : public Spec, public ::testing::WithParamInterface<std::string> {};

TEST_P(EverySequence, OfThreeChangesEndsAsIfAppliedOneByOne) {
  std::string entity = "keys: '_id' configuration { insert_conflict_strategy: " + GetParam() + "}";
  for (const std::string name : {"0", "1", "2", "3", "4", "_id"}) {
    entity += " columns { name: '" + name + "' }";
  }
  Prepare("", entity);
  Documents before;
  Documents expected;
  std::vector<v1::Change> changes;
  std::vector<int> duplicates;
  // Each document's id spells whether it is stored at first, and then its sequence.
  for (int code = 0; code < 2 * 4 * 4 * 4; ++code) {
    const std::string id = {"ms"[code / 64], "iupd"[code / 16 % 4], "iupd"[code / 4 % 4],
                            "iupd"[code % 4]};
    Json document;
    if (id[0] == 's') document = before[id] = {{"stored", true}};
    for (int number = 1; number <= 3; ++number) {
      const Step step{id[number], number};
      const bool duplicate = step.ApplyTo(document, GetParam() == "UPSERT");
      if (duplicate && GetParam() == "FAIL") duplicates.push_back(std::ssize(changes));
      changes.push_back(step.Change(id));
    }
    if (!document.is_null()) expected[id] = document;
  }
  db_.PutAll(before);

  const v1::WriteBatchResponse result = Write(changes, "continue_on_refusal: true");
  EXPECT_FALSE(result.has_error()) << result.error().detail();
  std::vector<int> refused;
  for (const v1::Refusal& refusal : result.refused()) refused.push_back(refusal.index());
  EXPECT_EQ(refused, duplicates);
  EXPECT_THAT(db_.All(), ::testing::ContainerEq(expected));
  EXPECT_EQ(result.written() + result.deleted() + result.unchanged() + result.skipped(),
            std::ssize(changes) - std::ssize(refused));
}

INSTANTIATE_TEST_SUITE_P(Collapsing, EverySequence, ::testing::Values("FAIL", "UPSERT", "SKIP"),
                         [](const auto& strategy) { return strategy.param; });

}  // namespace
}  // namespace couchdb_agent::test
