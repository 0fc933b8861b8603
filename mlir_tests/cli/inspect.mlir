// RUN: cp %s %t.mlir && cd $(dirname %t) && mv %t.mlir p.mlir
// RUN: weft inspect p.mlir | FileCheck %s --match-full-lines
// RUN: weft compile p.mlir -o p.weft && weft inspect p.weft | FileCheck %s --match-full-lines

// CHECK: function main(i32, i1) -> (i32) at p.mlir:[[@LINE+8]]:1
// CHECK-NEXT: strand 0
// CHECK-NEXT: tfrt_test.async_add.i32 at [[@LINE+7]]:12
// CHECK-NEXT: strand 1, after {{.*}}tfrt_test.async_add.i32 at [[@LINE+6]]:12
// CHECK-NEXT: tfrt.add.i32 at [[@LINE+6]]:10
// CHECK: region tfrt.if#0(i32) -> (i32) at p.mlir:[[@LINE+6]]:13
// CHECK: region tfrt.if#1(i32) -> (i32) at p.mlir:[[@LINE+5]]:13
// CHECK: native native_add(i32, i32) -> (i32) at {{.*}}
func.func @main(%x: i32, %keep: i1) -> i32 {
  %later = "tfrt_test.async_add.i32"(%x, %x) : (i32, i32) -> i32
  %sum = tfrt.add.i32 %later, %later
  %result = tfrt.if %keep, %sum : (i32) -> (i32) {
    tfrt.return %sum : i32
  } else {
    %twice = tfrt.add.i32 %sum, %sum
    tfrt.return %twice : i32
  }
  tfrt.return %result : i32
}
func.func private @native_add(%a: i32, %b: i32) -> i32 attributes {tfrt.native}

// CHECK-NEXT: kernels
// CHECK-NEXT: native_add: 1 use
// CHECK-NEXT: tfrt.add.i32: 2 uses
// CHECK-NEXT: tfrt_test.async_add.i32: 1 use
// CHECK-EMPTY:

// RUN: weft inspect p.weft --json | python -c 'import json, sys; \
// RUN:   program = json.load(sys.stdin); main = program["functions"][0]; \
// RUN:   assert (main["name"], main["arguments"], main["results"]) == ("main", ["i32", "i1"], ["i32"]); \
// RUN:   assert [op["reads"] for op in main["ops"]] == [[], [0], [1]]; \
// RUN:   assert main["strands"][1]["awaits"] == 0 and main["strands"][1]["ops"][0] == 1; \
// RUN:   assert program["kernels"][1] == {"name": "tfrt.add.i32", "uses": 2, "registered": True}'

// RUN: weft inspect p.weft --dot | FileCheck %s --check-prefix=DOT
// DOT: digraph
// DOT: f0_1 [label="tfrt.add.i32\n{{[0-9]+}}:10"]
// DOT-NEXT: f0_0 -> f0_1
// DOT: label="strand 0" style=dashed f0_0 }

// RUN: weft inspect p.weft --emit mlir | weft compile - -o - | cmp - p.weft
