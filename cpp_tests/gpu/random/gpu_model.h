// GPU ops for the executor's random programs. Each tensor has one number in all of its elements.
#ifndef WEFT_CPP_TESTS_GPU_RANDOM_GPU_MODEL_H_
#define WEFT_CPP_TESTS_GPU_RANDOM_GPU_MODEL_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "weft/cpp_tests/executor/oracle.h"
#include "weft/cpp_tests/executor/random_program.h"
#include "weft/gpu.h"

namespace weft::test {

// Has the kernels `mix` and `swap`.
extern const char kModelSource[];

// A Model whose host also has weft_gpu.* and the test_gpu.* kernels. Only one may exist at a time.
class GpuModel : public Model {
 public:
  // It uses the first two GPUs, or the only one.
  explicit GpuModel(HostOptions options);
  ~GpuModel();

  int devices() const { return static_cast<int>(modules_.size()); }
  const gpu::Module& module(int device) const { return modules_[device]; }

 private:
  std::vector<gpu::Module> modules_;
};

// With `lends`, some tensors pass through gpu::Lend and gpu::Borrow.
ProgramBuilder RandomGpuProgram(uint32_t seed, int devices, bool lends);
// For its @main.
Prediction PredictOnGpu(const ProgramDef& program, int32_t argument);

}  // namespace weft::test

#endif  // WEFT_CPP_TESTS_GPU_RANDOM_GPU_MODEL_H_
