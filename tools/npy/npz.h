// NumPy's .npz format: a zip archive of .npy files.
#ifndef WEFT_TOOLS_NPY_NPZ_H_
#define WEFT_TOOLS_NPY_NPZ_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/status.h"
#include "weft/tensor.h"

namespace weft::tools {

// It points into the archive's bytes.
struct NpzArray {
  Result<Tensor> Read() const;

  std::string_view name;  // Without ".npy".
  std::string_view packed;
  bool is_deflated;
  uint64_t size;
  uint32_t crc;
};

inline bool LooksLikeNpz(std::string_view bytes) { return bytes.starts_with("PK"); }

// Unpacks nothing. Refuses an archive that would unpack to over 1 GiB and over 100 times its size.
// An error does not name the file.
Result<std::vector<NpzArray>> ListNpz(std::string_view bytes);

// An archive of the arrays arr_0, arr_1 and so on. It may have 65,534 of them, and 4 GiB.
Result<std::string> PackNpz(std::span<const Tensor> tensors);

}  // namespace weft::tools

#endif  // WEFT_TOOLS_NPY_NPZ_H_
