// RUN: tfrt_opt %s | tfrt_opt | FileCheck %s
// RUN: tfrt_translate -mlir-to-bef < %s | tfrt_translate -bef-to-mlir | tfrt_opt > %t.mlir
// RUN: FileCheck %s < %t.mlir
// RUN: weft run %t.mlir | grep -x 12
// RUN: exits 1 tfrt_translate %s
// RUN: exits 1 tfrt_translate -bef-to-mlir %s

// CHECK-LABEL: func.func @main() -> i32
func.func @main() -> i32 {
  // CHECK-NEXT: [[COUNT:%.*]] = tfrt.constant.i32 2
  %count = tfrt.constant.i32 2
  // CHECK-NEXT: [[VALUE:%.*]] = tfrt.constant.i32 3
  %value = tfrt.constant.i32 3
  // CHECK-NEXT: tfrt.repeat.i32 [[COUNT]], [[VALUE]] : i32 {
  %result = tfrt.repeat.i32 %count, %value : i32 {
    // CHECK-NEXT: "tfrt_test.async_add.i32"([[VALUE]], [[VALUE]])
    %doubled = "tfrt_test.async_add.i32"(%value, %value) : (i32, i32) -> i32
    tfrt.return %doubled : i32
  }
  tfrt.return %result : i32
}
