#include "weft/compiler/target/json_form.h"

#include <algorithm>
#include <fstream>
#include <utility>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace weft::target {
namespace {

// LLVM's parser recurses for each, and a target needs three.
constexpr ptrdiff_t kMostBrackets = 256;

std::string AsText(const std::string& key, const llvm::json::Value& value) {
  if (const auto text = value.getAsString()) return text->str();
  if (const auto number = value.getAsInteger()) return std::to_string(*number);
  if (const auto flag = value.getAsBoolean()) return *flag ? "true" : "false";
  const llvm::json::Array* array = value.getAsArray();
  if (array == nullptr)
    Place().Fail("'" + key + "' must be a string, an integer, a boolean or an array of strings");
  std::vector<llvm::StringRef> items;
  for (const llvm::json::Value& item : *array) {
    items.push_back(item.getAsString().value_or(""));
    if (items.back().empty() || items.back().contains(','))
      Place().Fail("each item of '" + key +
                   "' must be a string that is not empty and has no comma");
  }
  return llvm::join(items, ",");
}

// Each member has one colon outside the strings. The parser keeps only the last for each key.
size_t CountWrittenMembers(std::string_view json) {
  size_t count = 0;
  bool is_in_string = false;
  for (size_t i = 0; i < json.size(); ++i) {
    if (json[i] == '"') is_in_string = !is_in_string;
    if (json[i] == ':' && !is_in_string) ++count;
    if (json[i] == '\\') ++i;
  }
  return count;
}

size_t CountMembers(const llvm::json::Object* object) {
  return object != nullptr ? object->size() + CountMembers(object->getObject("host")) : 0;
}

void AddEntries(const llvm::json::Value& value, std::vector<Entry>& entries) {
  const llvm::json::Object* object = value.getAsObject();
  const auto kind = object != nullptr ? object->getString("kind") : std::nullopt;
  if (!kind) Place().Fail("in JSON it is an object with the string \"kind\"");
  Entry entry = {kind->str()};
  const llvm::json::Value* host = nullptr;
  for (const auto& [name, member] : *object) {
    std::string key = name.str();
    if (key == "host" && member.getAsObject() != nullptr) {
      host = &member;
    } else if (key != "kind" && !(key == "host" && member.getAsNull())) {
      CheckWritable(entry.options.emplace_back(key, AsText(key, member)));
    }
  }
  std::ranges::sort(entry.options, {}, &Option::key);
  entries.push_back(std::move(entry));
  if (host != nullptr) AddEntries(*host, entries);
}

}  // namespace

std::vector<Entry> ReadJson(std::string_view json) {
  if (json.size() > kMaxBytes ||
      std::ranges::count(json, '[') + std::ranges::count(json, '{') > kMostBrackets)
    Place().Fail("its JSON may have 64 KiB and 256 brackets");
  llvm::Expected<llvm::json::Value> value = llvm::json::parse(json);
  if (!value) Place().Fail("its JSON is malformed: " + llvm::toString(value.takeError()));
  std::vector<Entry> entries;
  AddEntries(*value, entries);
  if (CountMembers(value->getAsObject()) != CountWrittenMembers(json))
    Place().Fail("its JSON gives a key twice");
  return entries;
}

std::vector<Entry> ReadJsonFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string contents(kMaxBytes + 1, '\0');
  file.read(contents.data(), std::ssize(contents));
  contents.resize(file.gcount());
  if (!file.is_open() || file.bad()) Place().Fail("cannot read the file '" + path + "'");
  if (contents.starts_with("\xFF\xFE") || contents.starts_with("\xFE\xFF"))
    Place().Fail("the file '" + path + "' is UTF-16; save it as UTF-8");
  llvm::StringRef json = contents;
  json.consume_front("\xEF\xBB\xBF");
  return ReadJson(json);
}

}  // namespace weft::target
