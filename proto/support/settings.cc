#include "proto/support/settings.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "proto/support/status_macros.h"

namespace couchdb_agent {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using SettingsMessage = google::protobuf::Message;

// Longer than any setting's name; bounds the search for the nearest one.
constexpr size_t kMaxSettingNameBytes = 64;

bool IsSetting(const FieldDescriptor& field) { return field.options().HasExtension(v1::setting); }

const v1::SettingRule& RuleOf(const FieldDescriptor& field) {
  return field.options().GetExtension(v1::setting);
}

// The fields of the four messages that hold settings. Those without a rule are the secrets.
std::vector<const FieldDescriptor*> ConfigurationFields() {
  std::vector<const FieldDescriptor*> fields;
  for (const Descriptor* type :
       {v1::Settings::descriptor(), v1::EntitySettings::descriptor(),
        v1::HostCredentials::descriptor(), v1::CustomHostCredentials::descriptor()}) {
    for (int i = 0; i < type->field_count(); ++i) fields.push_back(type->field(i));
  }
  return fields;
}

std::string AllowedValues(const FieldDescriptor& field) {
  if (field.cpp_type() == FieldDescriptor::CPPTYPE_BOOL) return "true or false";
  if (field.cpp_type() == FieldDescriptor::CPPTYPE_INT32) {
    return absl::StrCat("a whole number from ", RuleOf(field).min(), " to ", RuleOf(field).max());
  }
  std::vector<std::string> names;
  for (int i = 1; i < field.enum_type()->value_count(); ++i) {
    names.push_back(field.enum_type()->value(i)->name());
  }
  return absl::StrCat("one of ", absl::StrJoin(names, ", "));
}

absl::Status BadSettingValue(const FieldDescriptor& field, const absl::AlphaNum& value) {
  return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                   absl::StrCat("The setting ", field.json_name(), " cannot be \"", value, "\""),
                   absl::StrCat("Set it to ", AllowedValues(field), "."));
}

bool WithinBounds(const FieldDescriptor& field, int32_t number) {
  return number >= RuleOf(field).min() && number <= RuleOf(field).max();
}

absl::Status AssignSetting(SettingsMessage& message, const FieldDescriptor& field,
                           const std::string& text) {
  const auto& reflection = *message.GetReflection();
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL: {
      bool flag = false;
      if (!absl::SimpleAtob(absl::StripAsciiWhitespace(text), &flag)) break;
      reflection.SetBool(&message, &field, flag);
      return absl::OkStatus();
    }
    case FieldDescriptor::CPPTYPE_INT32: {
      int32_t number = 0;
      if (!absl::SimpleAtoi(text, &number) || !WithinBounds(field, number)) break;
      reflection.SetInt32(&message, &field, number);
      return absl::OkStatus();
    }
    case FieldDescriptor::CPPTYPE_ENUM: {
      std::string name = absl::AsciiStrToUpper(absl::StripAsciiWhitespace(text));
      std::ranges::replace(name, '-', '_');
      const auto* choice = field.enum_type()->FindValueByName(name);
      if (choice == nullptr || choice->number() == 0) break;
      reflection.SetEnum(&message, &field, choice);
      return absl::OkStatus();
    }
    default:
      reflection.SetString(&message, &field, text);
      return absl::OkStatus();
  }
  return BadSettingValue(field, text);
}

absl::Status CheckSetting(const SettingsMessage& message, const FieldDescriptor& field) {
  const auto& reflection = *message.GetReflection();
  if (field.cpp_type() == FieldDescriptor::CPPTYPE_INT32) {
    const int32_t number = reflection.GetInt32(message, &field);
    if (!WithinBounds(field, number)) return BadSettingValue(field, number);
  } else if (field.cpp_type() == FieldDescriptor::CPPTYPE_ENUM) {
    const int number = reflection.GetEnumValue(message, &field);
    if (field.enum_type()->FindValueByNumber(number) == nullptr) {
      return BadSettingValue(field, number);
    }
  }
  return absl::OkStatus();
}

// The edits that turn one name into the other, letter case aside.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const bool differs = absl::ascii_tolower(letter) != absl::ascii_tolower(b[j - 1]);
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (differs ? 1 : 0)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

absl::Status UnknownSetting(std::string_view name) {
  name = name.substr(0, kMaxSettingNameBytes);
  std::vector<const FieldDescriptor*> settings = ConfigurationFields();
  std::erase_if(settings, [](const FieldDescriptor* field) { return !IsSetting(*field); });
  const FieldDescriptor* nearest = std::ranges::min(settings, {}, [&](const auto* field) {
    // A name that only lacks some letters, as "batchSize" does, is a near miss.
    const size_t size = field->json_name().size();
    return 3 * EditDistance(name, field->json_name()) - 2 * (size - std::min(size, name.size()));
  });
  return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                   absl::StrCat("There is no setting \"", std::string(name), "\""),
                   absl::StrCat("Did you mean ", nearest->json_name(), "?"));
}

SettingsMessage& HolderOf(const FieldDescriptor& field, v1::ConfigureRequest& request,
                          v1::EntitySettings& entity) {
  const Descriptor* type = field.containing_type();
  if (type == v1::Settings::descriptor()) return *request.mutable_configuration();
  if (type == v1::HostCredentials::descriptor()) return *request.mutable_host_credentials();
  if (type == v1::EntitySettings::descriptor()) return entity;
  return *request.mutable_custom_host_credentials();
}

}  // namespace

absl::Status ResolveSettings(SettingsMessage& settings) {
  const Descriptor& type = *settings.GetDescriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& field = *type.field(i);
    if (!IsSetting(field)) continue;
    if (settings.GetReflection()->HasField(settings, &field)) {
      RETURN_IF_ERROR(CheckSetting(settings, field));
    } else if (!RuleOf(field).default_().empty()) {
      RETURN_IF_ERROR(AssignSetting(settings, field, RuleOf(field).default_()));
    }
  }
  return absl::OkStatus();
}

absl::Status SetSetting(std::string_view name, std::string_view value,
                        v1::ConfigureRequest& request, v1::EntitySettings& entity) {
  for (const FieldDescriptor* field : ConfigurationFields()) {
    if (field->json_name() != name) continue;
    if (IsSetting(*field)) {
      return AssignSetting(HolderOf(*field, request, entity), *field, std::string(value));
    }
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                     absl::StrCat(field->json_name(), " cannot be given as a setting"),
                     "Give passwords through the environment or a file, and a certificate through "
                     "certificatePath.");
  }
  return UnknownSetting(name);
}

std::string DescribeSettings() {
  std::string text;
  for (const FieldDescriptor* field : ConfigurationFields()) {
    if (!IsSetting(*field)) continue;
    const v1::SettingRule& rule = RuleOf(*field);
    absl::StrAppend(&text, "  ", field->json_name());
    if (!rule.default_().empty()) absl::StrAppend(&text, "=", rule.default_());
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT32) {
      absl::StrAppend(&text, " (", rule.min(), " to ", rule.max(), ")");
    }
    absl::StrAppend(&text, "\n      ", rule.help(), "\n");
  }
  return text;
}

}  // namespace couchdb_agent
