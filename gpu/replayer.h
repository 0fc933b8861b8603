// Decides when a sequence of ops is captured as a CUDA graph, and keeps the graphs.
#ifndef WEFT_GPU_REPLAYER_H_
#define WEFT_GPU_REPLAYER_H_

#include <memory>

#include "weft/host_context/device_backend.h"

namespace weft::gpu {

std::unique_ptr<Replayer> NewReplayer();

// Frees the memory of all of a device's graphs that no thread is launching.
void DropIdleGraphs(int device);

}  // namespace weft::gpu

#endif  // WEFT_GPU_REPLAYER_H_
