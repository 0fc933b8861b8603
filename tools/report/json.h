// Writing JSON, with LLVM's writer.
#ifndef WEFT_TOOLS_REPORT_JSON_H_
#define WEFT_TOOLS_REPORT_JSON_H_

#include <functional>
#include <string_view>

#include "llvm/Support/JSON.h"
#include "weft/tools/common/files.h"

namespace weft::tools {

using JsonWriter = llvm::json::OStream;

// Gives `sink` one JSON object and a newline.
void WriteJsonObject(const ByteSink& sink, const std::function<void(JsonWriter&)>& write_members);

// Names and paths may be any bytes, but JSON must be UTF-8. The result may point into `text`.
llvm::json::Value JsonText(std::string_view text);

// Writes the member `key`. The writer's own form of a double has 17 digits.
void WriteDecimal(llvm::StringRef key, double value, int decimals, JsonWriter& json);

}  // namespace weft::tools

#endif  // WEFT_TOOLS_REPORT_JSON_H_
