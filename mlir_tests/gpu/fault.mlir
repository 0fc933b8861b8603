// A fault is reported once, and fails the command, whether or not an op waits for the kernel.
// RUN: for function in unseen returned downloaded; do for command in run bench; do \
// RUN:   exits 1 with_fakes weft $command %s -f $function 2>&1 | \
// RUN:     FileCheck %s --implicit-check-not=error: || exit; \
// RUN: done; done
// CHECK: error: work on GPU 0 failed with CUDA_ERROR_
func.func @returned() -> !weft_gpu.tensor {
  %module = weft_gpu.load_module file "inputs/kernels.cu"
  %blank = weft_gpu.allocate i32 [1]
  %lost = weft_gpu.launch %module "crash" (out %blank)
  tfrt.return %lost : !weft_gpu.tensor
}

func.func @unseen() {
  %lost = tfrt.call @returned() : () -> !weft_gpu.tensor
  tfrt.return
}

func.func @downloaded() -> (!tfrt_tensor.tensor, !tfrt.chain) {
  %lost = tfrt.call @returned() : () -> !weft_gpu.tensor
  %host = weft_gpu.download %lost
  %done = weft_gpu.wait %lost
  tfrt.return %host, %done : !tfrt_tensor.tensor, !tfrt.chain
}
