#include "weft/executor/tensor_arguments.h"

#include <charconv>

namespace weft {

std::optional<TensorArgument> TensorArgument::Parse(uint32_t position, std::string_view type) {
  constexpr std::string_view kStart = "tensor<";
  if (!type.starts_with(kStart) || !type.ends_with('>')) return std::nullopt;
  type = type.substr(kStart.size(), type.size() - kStart.size() - 1);
  TensorArgument argument = {position};
  for (;;) {
    int64_t extent = kAny;
    const size_t length =
        type.starts_with('?')
            ? 1
            : std::from_chars(type.data(), type.data() + type.size(), extent).ptr - type.data();
    if (length == 0 || !type.substr(length).starts_with('x')) break;
    argument.extents.push_back(extent);
    type.remove_prefix(length + 1);
  }
  for (int dtype = WEFT_DTYPE_I1; dtype < WEFT_DTYPE_STRING; ++dtype) {
    argument.dtype = static_cast<DType>(dtype);
    if (type == DTypeName(argument.dtype)) return argument;
  }
  return std::nullopt;
}

}  // namespace weft
