#ifndef WEFT_COMPILER_TARGET_JSON_FORM_H_
#define WEFT_COMPILER_TARGET_JSON_FORM_H_

#include <string>
#include <string_view>
#include <vector>

#include "weft/compiler/target/syntax.h"

namespace weft::target {

// What the same target would give as text: its entry, then its host's if that is an object. Both
// throw StatusError.
std::vector<Entry> ReadJson(std::string_view json);
std::vector<Entry> ReadJsonFile(const std::string& path);

}  // namespace weft::target

#endif  // WEFT_COMPILER_TARGET_JSON_FORM_H_
