// Each op fails alone, at its own place, and the rest of the program runs.
// RUN: exits 1 with_fakes weft run %s 2> %t.txt | grep -xF '[1, 1]'
// RUN: FileCheck %s < %t.txt
func.func @main() -> (!weft_gpu.tensor, !weft_gpu.tensor) {
  %module = weft_gpu.load_module file "inputs/kernels.cu"
  %one = tfrt.constant.i32 1
  %half = tfrt.constant.f32 0.5
  %negative = tfrt.constant.i64 -1
  %blank = weft_gpu.allocate i32 [2]
  %ones = weft_gpu.fill %blank, %one : i32

  // CHECK-DAG: errors.mlir:[[@LINE+1]]:3: error: there is no GPU 9
  weft_gpu.allocate i32 [2] device(9)
  // CHECK-DAG: errors.mlir:[[@LINE+1]]:3: error: there is no GPU 8
  weft_gpu.allocate_like %ones device(8)
  // CHECK-DAG: errors.mlir:[[@LINE+1]]:3: error: the shape [-1] has a negative extent
  weft_gpu.allocate i32 [%negative]
  // CHECK-DAG: errors.mlir:[[@LINE+1]]:3: error: with {{.*}} page-locked memory would pass its limit
  weft_gpu.allocate_pinned i32 [1099511627776]

  // CHECK-DAG: errors.mlir:[[@LINE+1]]:3: error: cannot fill a tensor of i32 {{.*}} of type f32
  weft_gpu.fill %blank, %half : f32
  // CHECK-DAG: errors.mlir:[[@LINE+1]]:3: error: GPU 0 is out of memory
  weft_gpu.allocate i32 [1099511627776]
  %longer = weft_gpu.allocate i32 [3]
  // CHECK-DAG: errors.mlir:[[@LINE+1]]:3: error: cannot copy a tensor of i32 with shape [2] to one
  weft_gpu.copy %ones to %longer
  // CHECK-DAG: errors.mlir:[[@LINE+1]]:3: error: a GPU tensor is read, but nothing has written it
  weft_gpu.download %blank
  %strings = "tfrt_sht.create_tensor"() {shape = [1], values = ["a"]} : () -> !tfrt_tensor.tensor
  // CHECK-DAG: errors.mlir:[[@LINE+1]]:3: error: a GPU tensor holds only scalars
  weft_gpu.upload %strings
  // CHECK-DAG: errors.mlir:[[@LINE+1]]:3: error: cannot multiply i32 with shape [2]
  weft_gpu.matmul %ones, %ones

  // CHECK-DAG: errors.mlir:[[@LINE+2]]:3: error: NVRTC cannot compile 'bad.cu'
  // CHECK-DAG: bad.cu(2): error: identifier "unknown" is undefined
  weft_gpu.load_module cuda ["__global__ void k() {", "  unknown();", "}"] name("bad.cu")
  // CHECK-DAG: errors.mlir:[[@LINE+1]]:3: error: cannot load 'inline.cubin'
  weft_gpu.load_module cubin "text"
  // CHECK-DAG: errors.mlir:[[@LINE+1]]:3: error: cannot load 'inline.ptx'
  weft_gpu.load_module ptx "text"

  // CHECK-DAG: errors.mlir:[[@LINE+1]]:3: error: {{.*}}has no kernel 'cuont'; did you mean 'count'?
  weft_gpu.launch %module "cuont" (out %ones)
  // CHECK-DAG: errors.mlir:[[@LINE+1]]:3: error: {{.*}}'count' has 1 parameter, but is given 2
  weft_gpu.launch %module "count" (out %ones, %ones)
  // CHECK-DAG: errors.mlir:[[@LINE+1]]:3: error: parameter 0 of {{.*}} has size 8, but
  weft_gpu.launch %module "spin" (%one : i32, out %ones)
  // CHECK-DAG: errors.mlir:[[@LINE+1]]:3: error: launching {{.*}} block [2048, 1, 1]
  weft_gpu.launch %module "count" block(2048) (out %ones)
  // CHECK-DAG: errors.mlir:[[@LINE+1]]:3: error: launching {{.*}} grid [-1, 1, 1]
  weft_gpu.launch %module "count" grid(%negative) (out %ones)
  %elsewhere = weft_gpu.allocate i32 [2] device(1)
  // CHECK-DAG: errors.mlir:[[@LINE+1]]:3: error: the op runs on GPU 0, but {{.*}} GPU 1
  weft_gpu.launch %module "count" (out %elsewhere)

  // A result that cannot be downloaded is an error too.
  // CHECK-DAG: errors.mlir:4:1: error: a GPU tensor is read, but nothing has written it
  tfrt.return %ones, %blank : !weft_gpu.tensor, !weft_gpu.tensor
}
