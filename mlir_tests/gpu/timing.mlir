// Nothing waits for these kernels, and no clock counts that many cycles in 2 ms.
func.func @main() -> (!weft_gpu.tensor, !weft_gpu.tensor) {
  %module = weft_gpu.load_module file "inputs/kernels.cu"
  %cycles = tfrt.constant.i64 20000000
  %blank = weft_gpu.allocate i32 [1]
  %first = weft_gpu.launch %module "spin" (%cycles : i64, out %blank)
  %second = weft_gpu.launch %module "spin" (%cycles : i64, out %blank)
  tfrt.return %first, %second : !weft_gpu.tensor, !weft_gpu.tensor
}

// RUN: with_fakes weft bench %s --duration 20ms --json | \
// RUN:   python -c 'import json, sys; r = json.load(sys.stdin); assert r["median_ns"] >= 2e6, r'

// RUN: with_fakes weft run %s --trace %t.json --profile 2> %t.txt
// RUN: python %S/inputs/describe_streams.py < %t.json | FileCheck %s --match-full-lines
// CHECK: GPU 0, stream [[#FIRST:]]: weft_gpu.launch at timing.mlir:{{.*}} for 2 ms or more
// CHECK-NEXT: GPU 0, stream [[#FIRST+1]]: weft_gpu.launch at timing.mlir:{{.*}} for 2 ms or more
// CHECK-NOT: {{.+}}

// RUN: FileCheck %s --check-prefix=PROFILE < %t.txt
// PROFILE: Time in kernels:
// PROFILE: Time on GPUs: {{[0-9.]+ m?s}}
// PROFILE-NEXT: time share runs kernel
// PROFILE-NEXT: 100% 2 weft_gpu.launch at {{.*}} and 1 other place
// PROFILE: Critical path:
