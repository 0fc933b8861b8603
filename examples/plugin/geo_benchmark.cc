// Times one of the plugin's kernels.
#include "point.h"
#include "weft/kernel_runner_benchmark.h"

WEFT_BENCHMARK_KERNEL(Distance, weft::KernelRunner("geo.distance")
                                    .AddPlugin("examples/plugin/libgeo.so")
                                    .SetArgs(geo::Point{1, 1}, geo::Point{4, 5}));
