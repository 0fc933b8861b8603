func.func @main() -> i32 {
  %time = tfrt.constant.i32 50000
  %slept = "tfrt_test.blocking.usleep"(%time) : (i32) -> !tfrt.chain
  %late = "tfrt.alias.value"(%slept, %time) : (!tfrt.chain, i32) -> i32
  %a = tfrt.constant.i32 1
  tfrt.return %late : i32
}

// RUN: weft run %s --threads 2 --trace %t.json | grep -x 50000
// RUN: python %S/inputs/describe_trace.py < %t.json | FileCheck %s --match-full-lines
// RUN: weft bench %s --duration 1ms --trace %t.warm.json
// RUN: python %S/inputs/describe_trace.py < %t.warm.json | FileCheck %s --match-full-lines
// CHECK: kernel tfrt.alias.value at trace.mlir:4:11
// CHECK-NEXT: kernel tfrt.constant.i32 at trace.mlir:2:11
// CHECK-NEXT: kernel tfrt.constant.i32 at trace.mlir:5:8
// CHECK-NEXT: kernel tfrt_test.blocking.usleep at trace.mlir:3:12
// CHECK: arrow from {{.*}} tfrt_test.blocking.usleep at trace.mlir:3:12 to kernel tfrt.alias.value at trace.mlir:4:11

// RUN: weft run %s --profile 2> %t.txt | grep -x 50000
// RUN: FileCheck %s --check-prefix=PROFILE < %t.txt
// PROFILE: Time in kernels:
// PROFILE-DAG: % 1 tfrt_test.blocking.usleep at {{.*}}trace.mlir:3:12
// PROFILE-DAG: % 2 tfrt.constant.i32 at {{.*}} and 1 other place
// PROFILE: Critical path:
// PROFILE-NEXT: time share runs kernel
// PROFILE-NEXT: tfrt.constant.i32 at {{.*}}trace.mlir:2:11
// PROFILE-NEXT: tfrt_test.blocking.usleep
// PROFILE-NEXT: tfrt.alias.value
// PROFILE-EMPTY:

// RUN: cp %s %t.mlir && exits 1 weft run %t.mlir --trace %t.mlir && cmp %s %t.mlir
// RUN: exits 1 weft run %s --trace %t.absent/trace.json 2>&1 | grep 'cannot write'
