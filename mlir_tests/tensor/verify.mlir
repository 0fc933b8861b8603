// RUN: weft verify %s --random-inputs | grep -x "'cpu' agrees with 'ref' on 2 results of 'main'"
// RUN: weft verify - --random-inputs --target ref --atol 0 --rtol 0 < %s
// RUN: weft verify %s --random-inputs --atol 0 --rtol 0 --rtol f32=1e-5
// RUN: weft verify %s -f special | grep 'agrees with .* on 2 results'

// With no tolerance, the tuned exp is wrong: it is not always rounded correctly.
// RUN: exits 1 weft verify %s --random-inputs --atol 0 --rtol f32=0 2>&1 | FileCheck %s
// RUN: weft compile %s -o %t.weft && weft verify %t.weft --random-inputs
// RUN: exits 1 weft verify %t.weft --random-inputs --atol 0 --rtol 0 2>&1 | FileCheck %s

// RUN: exits 1 weft verify %t.weft --random-inputs --target ref 2>&1 | grep "compiled for the target 'cpu'"
// RUN: exits 1 weft verify %s -f fails 2>&1 | grep "'fails' failed on 'cpu'"
// RUN: exits 1 weft verify %{root}/examples/hello.mlir 2>&1 | grep 'no tensor ops to verify'
// RUN: exits 2 weft verify %s --atol f31=1 2>&1 | grep "expected a tolerance .* found 'f31=1'"
// RUN: exits 2 weft verify %s --rtol nan

!t = tensor<20x50xf32>

// CHECK: verify.mlir:[[@LINE+1]]:1: error: result 'y' differs on 'cpu': element [{{[0-9]+, [0-9]+}}] is
func.func @main(%x: !t) -> (!t, !t {weft.name = "y"}) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %exact = weft_tensor.neg %x : !t
  %y = scf.for %i = %zero to %two step %one iter_args(%a = %exact) -> !t {
    %b = weft_tensor.add %a, %x : !t
    // CHECK: verify.mlir:[[@LINE+2]]:10: error: 'weft_tensor.exp' is the first op that differs:
    // CHECK-SAME: element [{{[0-9]+, [0-9]+}}] is {{[0-9.]+}}, but ref gives {{[0-9.]+}} ({{[0-9]+}} of 1000
    %c = weft_tensor.exp %b : !t
    %d = weft_tensor.sigmoid %c : !t
    scf.yield %d : !t
  }
  return %exact, %y : !t, !t
}

// NaN and the infinities agree with themselves, and scalars are compared too.
func.func @special() -> (tensor<3xf32>, i64) {
  %x = weft_tensor.constant dense<[0.0, 1.0, -1.0]> : tensor<3xf32>
  %zero = weft_tensor.zeros : tensor<f32>
  %y = weft_tensor.div %x, %zero : tensor<3xf32>, tensor<f32>
  %n = weft_tensor.extent %y : tensor<3xf32>
  return %y, %n : tensor<3xf32>, i64
}

func.func @fails() -> tensor<i32> {
  %zero = weft_tensor.zeros : tensor<i32>
  %y = weft_tensor.div %zero, %zero : tensor<i32>
  return %y : tensor<i32>
}
