// RUN: weft run %s | FileCheck %s --match-full-lines
// RUN: weft run - --threads 1 < %s | FileCheck %s --match-full-lines
// RUN: weft compile %s -o %t.weft && weft run %t.weft --threads 3 | FileCheck %s --match-full-lines
// RUN: weft compile - -o - < %s | weft run - --timeout 1m | FileCheck %s --match-full-lines

// What kernels print comes first, and a chain prints nothing.
// CHECK: int32 = 3
// CHECK-NEXT: 3
// CHECK-NEXT: [2, 5]
// CHECK-NEXT: ["a", "b"]
// CHECK-NEXT: <!my.point>
// CHECK-EMPTY:
func.func @main() -> (i32, !tfrt.chain, !ts.shape, !tfrt_tensor.tensor, !my.point) {
  %start = tfrt.new.chain
  %three = "tfrt_test.async_constant.i32"() {value = 3 : i32} : () -> i32
  %printed = tfrt.print.i32 %three, %start
  %shape = ts.build_shape [2 : i64, 5 : i64]
  %tensor = "tfrt_sht.create_tensor"() {shape = [2], values = ["a", "b"]} : () -> !tfrt_tensor.tensor
  %point = "tfrt_tutorial.create_coordinate"(%three, %three) : (i32, i32) -> !my.point
  tfrt.return %three, %printed, %shape, %tensor, %point
      : i32, !tfrt.chain, !ts.shape, !tfrt_tensor.tensor, !my.point
}

// RUN: weft run %s --function echo --arg -7 --arg=-2.5e3 -a TRUE -a '[é, "x"]' -a 1-2i \
// RUN:   | FileCheck %s --check-prefix=ECHO --match-full-lines
// ECHO: -7
// ECHO-NEXT: -2500
// ECHO-NEXT: true
// ECHO-NEXT: [é, "x"]
// ECHO-NEXT: 1-2i
func.func @echo(%a: i64, %start: !tfrt.chain, %b: f32, %c: i1, %d: !tfrt.string, %e: complex<f64>)
    -> (i64, f32, i1, !tfrt.string, complex<f64>) {
  tfrt.return %a, %b, %c, %d, %e : i64, f32, i1, !tfrt.string, complex<f64>
}

// A value may be empty, or look like a flag.
// RUN: for text in '' -inf --threads a,b; do \
// RUN:   test "<$(weft run %s -f text --arg "$text")>" = "<$text>" || exit; \
// RUN: done
func.func @text(%text: !tfrt.string) -> !tfrt.string {
  tfrt.return %text : !tfrt.string
}
