// RUN: with_fakes weft run %s --arg 3 | FileCheck %s --match-full-lines
func.func @main(%n: i64) -> (!weft_gpu.tensor, !weft_gpu.tensor, !tfrt_tensor.tensor, i64, !ts.shape,
                             !weft_gpu.tensor, !weft_gpu.tensor, !weft_gpu.module) {
  %module = weft_gpu.load_module file "inputs/kernels.cu"
  %seven = tfrt.constant.i32 7
  %blank = weft_gpu.allocate i32 [2, %n]

  // A launch leaves its operand as it was, for its other readers.
  // CHECK: {{\[\[}}7, 7, 7], [7, 7, 7]]
  // CHECK-NEXT: {{\[\[}}0, 1, 2], [3, 4, 5]]
  %sevens = weft_gpu.fill %blank, %seven : i32
  %counts = weft_gpu.launch %module "count" grid(1, 2) block(%n) (out %sevens)

  // CHECK-NEXT: {{\[\[}}0, 1, 2], [3, 4, 5]]
  %elsewhere = weft_gpu.allocate_like %counts device(1)
  %moved = weft_gpu.copy %counts to %elsewhere
  %done = weft_gpu.wait %moved
  %host = weft_gpu.download %moved after(%done)

  // CHECK-NEXT: 6
  // CHECK-NEXT: [2, 3]
  %size = weft_gpu.size %moved
  %shape = weft_gpu.shape %moved

  // CHECK-NEXT: [0, 0, 0]
  %pinned = weft_gpu.allocate_pinned f16 [%n]
  %zeros = weft_gpu.upload %pinned device(1)

  // CHECK-NEXT: [42]
  %inline = weft_gpu.load_module cuda [
    "extern \"C\" __global__ void set(double* x) {",
    "  *x = VALUE;",
    "}"] options("-DVALUE=42")
  %one = weft_gpu.allocate f64 [1]
  %set = weft_gpu.launch %inline "set" (out %one)

  // CHECK-NEXT: <!weft_gpu.module>
  tfrt.return %sevens, %counts, %host, %size, %shape, %zeros, %set, %module
      : !weft_gpu.tensor, !weft_gpu.tensor, !tfrt_tensor.tensor, i64, !ts.shape, !weft_gpu.tensor,
        !weft_gpu.tensor, !weft_gpu.module
}
