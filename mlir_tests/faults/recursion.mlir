// Deep recursion needs no more than a small stack, and endless recursion ends in an error.
// RUN: ulimit -s 512 %if !sanitizer %{ && ulimit -v 2000000 %}
// RUN: weft run %s --function depth --arg 3000 | grep -x 3000
// RUN: weft run %s --function depth --arg 100000 | grep -x 100000
// RUN: exits 1 weft run %s --function endless --arg 0 2>&1 | FileCheck %s
// RUN: exits 1 weft run %s --function endless_async --arg 0 --threads 2 2>&1 | FileCheck %s

// CHECK: recursion.mlir:{{[0-9]+}}:{{[0-9]+}}: error: {{.*}}dee

func.func @depth(%n: i32) -> i32 {
  %zero = tfrt.constant.i32 0
  %done = tfrt.equal.i32 %n, %zero
  %result = tfrt.if %done, %n : (i32) -> (i32) {
    tfrt.return %n : i32
  } else {
    %one = tfrt.constant.i32 1
    %rest = "tfrt.minus.i32"(%n, %one) : (i32, i32) -> i32
    %below = tfrt.call @depth(%rest) : (i32) -> i32
    %here = tfrt.add.i32 %below, %one
    tfrt.return %here : i32
  }
  tfrt.return %result : i32
}

func.func @endless(%n: i32) -> i32 {
  %result = tfrt.call @endless(%n) : (i32) -> i32
  tfrt.return %result : i32
}

func.func @endless_async(%n: i32) -> i32 {
  %later = "tfrt_test.async_add.i32"(%n, %n) : (i32, i32) -> i32
  %result = tfrt.call @endless_async(%later) : (i32) -> i32
  tfrt.return %result : i32
}
