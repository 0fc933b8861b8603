// A negative count runs no pass.
// RUN: bef_executor %s | FileCheck %s --implicit-check-not=hello

// CHECK: 'main' returned 10
func.func @main() -> i32 {
  %count = tfrt.constant.i32 -1
  %value = tfrt.constant.i32 10
  %result = tfrt.repeat.i32 %count, %value : i32 {
    %start = tfrt.new.chain
    "tfrt_test.print_hello"(%start) : (!tfrt.chain) -> !tfrt.chain
    %doubled = tfrt.add.i32 %value, %value
    tfrt.return %doubled : i32
  }
  tfrt.return %result : i32
}
