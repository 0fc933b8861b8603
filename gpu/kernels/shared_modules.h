// Loads equal modules once, for all of the process's ops and programs.
#ifndef WEFT_GPU_KERNELS_SHARED_MODULES_H_
#define WEFT_GPU_KERNELS_SHARED_MODULES_H_

#include <memory>

#include "weft/gpu/compile/module_source.h"
#include "weft/gpu_values.h"

namespace weft::gpu {

// Gives the same module for an equal source for as long as any of the pointers is kept. It blocks,
// and throws StatusError. Any thread may call it.
std::shared_ptr<const Module> LoadSharedModule(const ModuleSource& source, int device);

}  // namespace weft::gpu

#endif  // WEFT_GPU_KERNELS_SHARED_MODULES_H_
