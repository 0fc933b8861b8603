// NumPy's .npz format: a zip archive of .npy files.
#ifndef WEFT_TOOLS_NPY_NPZ_H_
#define WEFT_TOOLS_NPY_NPZ_H_

#include <cstdint>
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

}  // namespace weft::tools

#endif  // WEFT_TOOLS_NPY_NPZ_H_
