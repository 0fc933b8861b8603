// Turns a module's source into what the driver loads.
#ifndef WEFT_GPU_COMPILE_IMAGE_H_
#define WEFT_GPU_COMPILE_IMAGE_H_

#include <optional>
#include <string>
#include <vector>

#include "weft/gpu/compile/disk_cache.h"
#include "weft/gpu/compile/module_source.h"

namespace weft::gpu {

// How to make a module's image for one architecture, such as 90. It needs no GPU. Its methods may
// block, and throw StatusError.
class ImageRecipe {
 public:
  // Checks as much of `source` as it can without compiling.
  ImageRecipe(const ModuleSource& source, int architecture);

  // A digest of all that the image depends on, unless that may include the user's own headers.
  const std::optional<std::string>& key() const { return key_; }

  // A cubin whose tables lie within it, or PTX. Pass its c_str() to the driver, which takes no
  // size.
  std::string Build(const DiskCache& cache) const;

 private:
  void PlanCompilation(int architecture);

  ModuleFormat format_;
  std::string code_;
  std::string name_;
  std::vector<std::string> options_;
  std::optional<std::string> key_;
};

}  // namespace weft::gpu

#endif  // WEFT_GPU_COMPILE_IMAGE_H_
