// Fuzzes the readers of .npy and .npz files, and checks that what they read can be written again.
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "weft/tools/npy/npy.h"
#include "weft/tools/npy/npz.h"

namespace {

std::string Written(const weft::Tensor& tensor) {
  std::string file;
  weft::tools::WriteNpy(tensor, [&](std::string_view piece) { file += piece; });
  return file;
}

void CheckRoundTrip(const weft::Result<weft::Tensor>& tensor) {
  if (!tensor.ok()) return;
  const std::string file = Written(*tensor);
  if (Written(*weft::tools::ReadNpy(file)) != file) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  CheckRoundTrip(weft::tools::ReadNpy(bytes));
  if (const auto arrays = weft::tools::ListNpz(bytes); arrays.ok()) {
    for (const weft::tools::NpzArray& array : *arrays) CheckRoundTrip(array.Read());
  }
  return 0;
}
