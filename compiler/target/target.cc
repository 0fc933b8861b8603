// From entries to a checked TargetList.
#include "weft/target.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <span>
#include <system_error>
#include <utility>

#include "llvm/ADT/StringExtras.h"
#include "weft/compiler/target/json_form.h"
#include "weft/compiler/target/kinds.h"
#include "weft/compiler/target/syntax.h"
#include "weft/host_context/nearest_name.h"

namespace weft {
namespace target {
namespace {

std::vector<std::string_view> KindNames() {
  std::vector<std::string_view> names;
  for (const Kind& kind : AllKinds()) names.push_back(kind.name);
  return names;
}

TargetValue Typed(const Option& option, OptionType type) {
  const auto refuse = [&](const char* wanted) {
    option.place.Fail("'" + option.key + "' takes " + wanted +
                      (option.value ? ", not '" + *option.value + "'" : ", after '='"));
  };
  if (!option.value && type == OptionType::kBoolean) return true;
  if (!option.value) refuse("a value");
  const llvm::StringRef text = *option.value;
  int64_t number = 0;
  const bool is_number = !text.getAsInteger(10, number);
  if (type == OptionType::kInteger) {
    if (!is_number) refuse("an integer");
    return number;
  }
  if (type == OptionType::kBoolean) {
    if (!is_number && text.lower() != "true" && text.lower() != "false") refuse("true or false");
    return is_number ? number != 0 : text.lower() == "true";
  }
  if (type == OptionType::kString) return text.str();
  std::vector<std::string> items;
  if (text.empty()) return items;
  for (const llvm::StringRef item : llvm::split(text, ',')) {
    if (item.trim().empty()) refuse("a list with no empty item");
    items.push_back(item.trim().str());
  }
  return items;
}

const Kind& KindOf(const Entry& entry) {
  if (const Kind* kind = FindKind(entry.name)) return *kind;
  const std::vector<std::string_view> names = KindNames();
  entry.place.Fail("'" + entry.name + "' is not a kind of target" +
                   SuggestNearest(entry.name, names) + " The kinds are " + llvm::join(names, ", "));
}

// Without its host, whose option it gives through `host`.
Target ToTarget(const Entry& entry, const Option*& host) {
  const std::vector<OptionDef> defs = KindOf(entry).AllOptions();
  Target target = {entry.name};
  for (const Option& option : entry.options) {
    const auto def = std::ranges::find(defs, option.key, &OptionDef::key);
    if (def == defs.end()) {
      std::vector<std::string_view> keys;
      for (const OptionDef& known : defs) keys.push_back(known.key);
      option.place.Fail("'" + entry.name + "' has no option '" + option.key + "'" +
                        SuggestNearest(option.key, keys) + " It has " + llvm::join(keys, ", "));
    }
    if (def->type == OptionType::kTarget) {
      host = &option;
    } else {
      target.options[option.key] = Typed(option, def->type);
    }
  }
  for (const OptionDef& def : defs) {
    if (def.default_value) target.options.emplace(def.key, *def.default_value);
  }
  return target;
}

std::shared_ptr<const Target> ToHost(const Entry& entry) {
  const Option* nested = nullptr;
  Target host = ToTarget(entry, nested);
  if (nested != nullptr) nested->place.Fail("a host has no host of its own");
  if (host.device_type() != DeviceType::kCpu)
    entry.place.Fail("the host must be a CPU, which '" + entry.name + "' is not");
  return std::make_shared<const Target>(std::move(host));
}

// One kind, or a device and then its host.
Target ToTarget(std::span<const Entry* const> kinds) {
  if (kinds.size() > 2) kinds[2]->place.Fail("there may be two kinds: a device, then its host");
  const Option* host = nullptr;
  Target target = ToTarget(*kinds[0], host);
  if (kinds.size() == 2) {
    if (host != nullptr) host->place.Fail("the host is given twice");
    target.host = ToHost(*kinds[1]);
  } else if (host != nullptr) {
    const auto text = std::get<std::string>(Typed(*host, OptionType::kString));
    const std::vector<Entry> entries = ReadEntries(text);
    if (entries.size() != 1) entries[1].place.Fail("the host is one target");
    if (entries[0].name == target.kind) host->place.Fail("'" + target.kind + "' is named twice");
    target.host = ToHost(entries[0]);
  }
  return target;
}

// Names and keys may both have dashes, so the longest name that fits is meant.
void Override(std::span<Entry> entries, const TargetOverride& given) {
  Entry* named = nullptr;
  for (Entry& entry : entries) {
    if (given.name_and_key.starts_with(entry.name + "-") &&
        (named == nullptr || entry.name.size() > named->name.size()))
      named = &entry;
  }
  if (named == nullptr)
    Place().Fail("--target-" + given.name_and_key + " is for a target that is not in the list");
  const Option option = {given.name_and_key.substr(named->name.size() + 1), given.value};
  CheckWritable(option);
  std::erase_if(named->options, [&](const Option& old) { return old.key == option.key; });
  named->options.push_back(option);
}

void CheckBackEnd(const Entry& entry, const TargetParseOptions& options) {
  std::vector<std::string_view> names(options.back_ends.begin(), options.back_ends.end());
  names.insert(names.end(), WellKnownBackEnds().begin(), WellKnownBackEnds().end());
  if (options.accepts_any_back_end || std::ranges::count(names, entry.name) != 0) return;
  std::ranges::copy(KindNames(), std::back_inserter(names));
  entry.place.Fail("'" + entry.name + "' is neither a kind of target nor a loaded back end" +
                   SuggestNearest(entry.name, names));
}

TargetList Parse(std::string_view text, const TargetParseOptions& options) {
  // A kind comes first, so that a file of that name in the working folder changes nothing.
  std::error_code ignored;
  const bool is_file = options.reads_files && FindKind(text) == nullptr &&
                       std::filesystem::is_regular_file(text, ignored);
  const bool is_json = is_file || llvm::StringRef(text).ltrim().starts_with("{");
  if (options.reads_files && !is_file && !is_json &&
      llvm::StringRef(text).ends_with_insensitive(".json") &&
      text.find(" -") == std::string_view::npos)
    Place().Fail("there is no file '" + std::string(text) + "'");
  std::vector<Entry> entries = is_file   ? ReadJsonFile(std::string(text))
                               : is_json ? ReadJson(text)
                                         : ReadEntries(text);

  std::set<std::string_view> names;
  for (const Entry& entry : entries) {
    if (!names.insert(entry.name).second) entry.place.Fail("'" + entry.name + "' is named twice");
  }
  const Entry& last = entries.back();
  if (std::ranges::count(WellKnownBackEnds(), last.name) +
          std::ranges::count(options.back_ends, last.name) !=
      0) {
    last.place.Fail("'" + last.name + "' runs only part of a program, so a kind must follow it: " +
                    llvm::join(KindNames(), ", "));
  }
  KindOf(last);
  for (const TargetOverride& given : options.overrides) Override(entries, given);

  TargetList list;
  std::vector<const Entry*> kinds;
  for (const Entry& entry : entries) {
    if (is_json || FindKind(entry.name) != nullptr) {
      kinds.push_back(&entry);
    } else {
      CheckBackEnd(entry, options);
      list.extra.push_back({entry.name, Untyped(entry)});
    }
  }
  list.target = ToTarget(kinds);
  return list;
}

}  // namespace
}  // namespace target

Result<TargetList> ParseTarget(std::string_view text, const TargetParseOptions& options) {
  return target::Caught([&] { return target::Parse(text, options); });
}

DeviceType Target::device_type() const {
  const target::Kind* known = target::FindKind(kind);
  return known != nullptr ? known->device_type : DeviceType::kAny;
}

std::string Target::ToString() const {
  return target::WriteEntry(kind, options) + (host != nullptr ? ", " + host->ToString() : "");
}

bool Target::operator==(const Target& other) const {
  return kind == other.kind && options == other.options &&
         (host == nullptr || other.host == nullptr ? host == other.host : *host == *other.host);
}

std::string TargetList::ToString() const {
  std::string text;
  for (const auto& [name, options] : extra) text += weft::target::WriteEntry(name, options) + ", ";
  return text + target.ToString();
}

}  // namespace weft
