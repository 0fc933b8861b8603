// The quoted form has no op definition to check it, so the binder does, and lists every mistake.
// RUN: exits 1 weft run %s 2>&1 | FileCheck %s --implicit-check-not=hello

func.func @main() {
  %start = tfrt.new.chain
  "tfrt_test.print_hello"(%start) : (!tfrt.chain) -> !tfrt.chain
  %integer = tfrt.constant.i32 1
  %float = tfrt.constant.f32 1.0

  // CHECK: :[[@LINE+1]]:8: error: {{.*}}i32{{.*}}f32
  %a = "tfrt_test.async_add.i32"(%integer, %float) : (i32, f32) -> i32
  // CHECK: :[[@LINE+1]]:8: error: {{.*}}result
  %b = "tfrt_test.async_add.i32"(%integer, %integer) : (i32, i32) -> f32
  // CHECK: :[[@LINE+1]]:8: error: {{.*}}2 operands{{.*}}1
  %c = "tfrt_test.async_add.i32"(%integer) : (i32) -> i32
  // CHECK: :[[@LINE+1]]:10: error: {{.*}}1 result{{.*}}2
  %d:2 = "tfrt_test.async_add.i32"(%integer, %integer) : (i32, i32) -> (i32, i32)
  // CHECK: :[[@LINE+1]]:8: error: {{.*}}attribute{{.*}}i32{{.*}}f32
  %e = "tfrt_test.async_constant.i32"() {value = 1.0 : f32} : () -> i32
  // CHECK: :[[@LINE+1]]:8: error: {{.*}}attribute
  %f = "tfrt_test.async_constant.i32"() : () -> i32
  tfrt.return
}
