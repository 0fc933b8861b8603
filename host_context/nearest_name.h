#ifndef WEFT_HOST_CONTEXT_NEAREST_NAME_H_
#define WEFT_HOST_CONTEXT_NEAREST_NAME_H_

#include <span>
#include <string>
#include <string_view>

namespace weft {

// "; did you mean 'x'?" for the candidate that is fewest edits from `name`, ignoring case. Empty
// if there are no candidates.
std::string SuggestNearest(std::string_view name, std::span<const std::string_view> candidates);

}  // namespace weft

#endif  // WEFT_HOST_CONTEXT_NEAREST_NAME_H_
