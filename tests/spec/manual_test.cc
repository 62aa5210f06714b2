#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "tests/spec/fixture.h"

namespace couchdb_agent::test {
namespace {

std::string Page(const std::string& name) { return ReadFile(DOCS_FOLDER "/" + name); }

// The page's table rows that start with a name in backticks, by that name.
std::map<std::string, std::string> RowsOf(const std::string& page) {
  std::map<std::string, std::string> rows;
  std::istringstream lines(Page(page));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("| `")) rows.emplace(line.substr(3, line.find('`', 3) - 3), line);
  }
  return rows;
}

std::string SettingRow(const google::protobuf::FieldDescriptor& field) {
  const v1::SettingRule& rule = field.options().GetExtension(v1::setting);
  return fmt::format("| `{}` | {} | {} | {} |", field.json_name(),
                     rule.default_().empty() ? "" : "`" + rule.default_() + "`",
                     rule.max() == 0 ? "" : fmt::format("{} to {}", rule.min(), rule.max()),
                     rule.help());
}

TEST(Manual, ListsExactlyTheSettingsOfTheProtocol) {
  std::map<std::string, std::string> rows = RowsOf("settings.md");
  for (const auto* type : {v1::HostCredentials::descriptor(), v1::Settings::descriptor(),
                           v1::CustomHostCredentials::descriptor(), v1::KeyMapping::descriptor(),
                           v1::EntitySettings::descriptor()}) {
    for (int i = 0; i < type->field_count(); ++i) {
      const auto& field = *type->field(i);
      const auto row = rows.extract(field.json_name());
      ASSERT_TRUE(row) << field.json_name();
      if (field.options().HasExtension(v1::setting)) {
        EXPECT_EQ(row.mapped(), SettingRow(field));
      }
    }
  }
  EXPECT_THAT(rows, IsEmpty());
}

TEST(Manual, GivesEachTypeItsShapes) {
  const auto shape = [](int target) {
    return "`" +
           absl::AsciiStrToLower(absl::StripPrefix(v1::TargetType_Name(target), "TARGET_TYPE_")) +
           "`";
  };
  std::map<std::string, std::string> rows = RowsOf("types.md");
  ASSERT_OK_AND_ASSIGN(const auto matrix, Agent().Call(&Stub::ListTypes, {}));
  for (const v1::TypeMapping& entry : matrix.types()) {
    const std::string name(absl::StripPrefix(v1::DataType_Name(entry.type()), "DATA_TYPE_"));
    const std::string other = entry.alternatives().empty() ? "" : shape(entry.alternatives(0));
    EXPECT_THAT(rows[name],
                HasSubstr(fmt::format("| {} | {} |", shape(entry.default_target()), other)));
  }
}

TEST(Manual, GivesEachErrorItsTitleAndRetryRuleAndListsEachRefusal) {
  std::map<std::string, std::string> rows = RowsOf("errors.md");
  for (int code = 1; code <= v1::ErrorCode_MAX; ++code) {
    const v1::Error error = ToError(MakeError(static_cast<v1::ErrorCode>(code), ""));
    EXPECT_THAT(
        rows[v1::ErrorCode_Name(code)],
        HasSubstr(fmt::format("| {} | {} |", error.title(), error.retryable() ? "yes" : "no")));
  }
  for (int code = 1; code <= v1::RefusalCode_MAX; ++code) {
    EXPECT_TRUE(rows.contains(v1::RefusalCode_Name(code))) << code;
  }
}

}  // namespace
}  // namespace couchdb_agent::test
