#include <string>
#include <variant>

#include "weft/compiler/target/loaded.h"
#include "weft/target.h"
#include "weft/tools/cli/commands.h"
#include "weft/tools/cli/prepared_call.h"
#include "weft/tools/common/files.h"
#include "weft/tools/common/text.h"
#include "weft/tools/report/json.h"

namespace weft::tools {
namespace {

void WriteOptions(const TargetOptions& options, JsonWriter& json) {
  json.attributeObject("options", [&] {
    for (const auto& [key, value] : options)
      json.attribute(key,
                     std::visit([](const auto& any) { return llvm::json::Value(any); }, value));
  });
}

void WriteTarget(llvm::StringRef key, const Target* target, JsonWriter& json) {
  if (target == nullptr) return json.attribute(key, nullptr);
  json.attributeObject(key, [&] {
    json.attribute("kind", target->kind);
    WriteOptions(target->options, json);
    WriteTarget("host", target->host.get(), json);
  });
}

void WriteMembers(const TargetList& list, JsonWriter& json) {
  WriteTarget("target", &list.target, json);
  json.attributeArray("extra", [&] {
    for (const ExtraTarget& extra : list.extra) {
      json.object([&] {
        json.attribute("name", extra.name);
        WriteOptions(extra.options, json);
      });
    }
  });
}

}  // namespace

Status DescribeTarget(const DescribeTargetOptions& options, ErrorPrinter& errors) {
  WEFT_ASSIGN_OR_RETURN(const auto host, MakeHost(1, options.plugins, errors));
  WEFT_ASSIGN_OR_RETURN(const TargetList list,
                        ParseTarget(options.text, {.back_ends = target::LoadedBackEnds(*host),
                                                   .overrides = options.overrides,
                                                   .reads_files = true}));
  if (options.json) {
    WriteJsonObject(&Print, [&](JsonWriter& json) { WriteMembers(list, json); });
  } else {
    Print(Printable(list.ToString() + "\n"));
  }
  return {};
}

}  // namespace weft::tools
