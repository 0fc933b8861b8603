// The same answers from the source, the compiled file and its text, and when traced.
// RUN: weft compile %s -o %t.weft
// RUN: weft inspect %t.weft --emit mlir > %t.mlir
// RUN: weft compile %t.mlir -o %t.again && weft inspect %t.again --emit mlir | diff - %t.mlir
// RUN: weft run %s -f heads --random-inputs --shape x=2x3x8 | FileCheck %s --check-prefix=HEADS
// RUN: weft run %t.again -f heads --random-inputs --shape x=2x3x8 --trace %t.json | FileCheck %s --check-prefix=HEADS
// RUN: weft run %t.weft -f heads --random-inputs --shape x=2x3x8 --threads 1 | FileCheck %s --check-prefix=HEADS
// RUN: weft verify %t.weft -f heads --random-inputs --shape x=5x70x8 --atol 0 --rtol 0
// RUN: weft run %t.weft -f below -a 4 | FileCheck %s --check-prefix=BELOW
// RUN: weft run %t.weft -f below -a 4 --trace %t.json | FileCheck %s --check-prefix=BELOW
// RUN: weft run %t.weft -f below -a 0 | grep -F 'i32 with shape [0]'
// RUN: weft verify %s -f below -a 4
// RUN: weft run %t.weft -f prefixes -a 100 | grep -F '= [161700]'
// RUN: weft run %t.weft -f noise | grep -F '= false'

// RUN: weft run %t.weft -f fill -a 2 -a 3 | grep -F 'shape [2, 3]'
// RUN: exits 1 weft run %t.weft -f fill -a -2 -a 3 2>&1 | grep "'shape' holds the extent -2"
// RUN: exits 1 weft run %t.weft -f fill -a 2 -a 4 2>&1 | grep "is written as 3, but its operand gives 4"
// RUN: exits 1 weft run %t.weft -f fill -a 4000000000000 -a 3 2>&1 | grep "the limit for a call is"
// RUN: exits 1 weft run %t.weft -f fill -a 9223372036854775807 -a 3 2>&1 | grep "overflows i64"
// RUN: exits 1 weft run %t.weft -f fill -a 0 -a 3 2>&1 | grep "error: there must be a row"

// HEADS: result0: f32 with shape [2, 2, 3, 4]
// HEADS: result1: i64 with shape [4] = [2, 3, 2, 4]
func.func @heads(%x: tensor<?x?x8xf32> {weft.name = "x"}) -> (tensor<?x2x?x4xf32>, tensor<4xi64>) {
  %shape = weft_tensor.shape %x : tensor<?x?x8xf32>
  %outer = weft_tensor.slice %shape {starts = [0], ends = [2]} : tensor<3xi64>
  %inner = weft_tensor.constant dense<[2, 4]> : tensor<2xi64>
  %wanted = weft_tensor.concat %outer, %inner : tensor<2xi64>
  %split = weft_tensor.reshape %x, %wanted {from_operands = ["shape"], shape = ["?", "?", 2, 4]}
      : tensor<?x?x8xf32>, tensor<4xi64>
  %heads = weft_tensor.transpose %split {permutation = [0, 2, 1, 3]} : tensor<?x?x2x4xf32>
  return %heads, %wanted : tensor<?x2x?x4xf32>, tensor<4xi64>
}

// The distinct elements that are below a limit: two sizes that depend on the data.
// BELOW: result0: i32 with shape [2] = [1, 3]
func.func @below(%n: i32) -> tensor<?xi32> {
  %limit = weft_tensor.from_scalar %n : i32
  %x = weft_tensor.constant dense<[3, 7, 1, 3, 4]> : tensor<5xi32>
  %keep = weft_tensor.less %x, %limit : tensor<5xi32>, tensor<i32>
  %ones = weft_tensor.cast %keep {to = i64} : tensor<5xi1>
  %count = weft_tensor.reduce_sum %ones : tensor<5xi64>
  %where = weft_tensor.nonzero %keep, %count {from_operands = ["count"]} : tensor<5xi1>, tensor<1xi64>
  %flat = weft_tensor.squeeze %where {axes = [0]} : tensor<1x?xi64>
  %kept = weft_tensor.gather %x, %flat : tensor<5xi32>, tensor<?xi64>
  %firsts, %inverse, %counts, %found = weft_tensor.unique %kept : tensor<?xi32>
  %used = weft_tensor.slice %firsts, %found {from_operands = ["ends"], starts = [0]} : tensor<?xi64>, tensor<i64>
  %distinct = weft_tensor.gather %kept, %used : tensor<?xi32>, tensor<?xi64>
  return %distinct : tensor<?xi32>
}

// The sum of 0 + ... + (i - 1) for each i below n: more values than there are schedules.
func.func @prefixes(%n: i64) -> tensor<1xi64> {
  %first = arith.constant 0 : i64
  %step = arith.constant 1 : i64
  %zero = weft_tensor.constant dense<0> : tensor<1xi64>
  %one = weft_tensor.constant dense<1> : tensor<1xi64>
  %total = scf.for %i = %first to %n step %step iter_args(%so_far = %zero) -> tensor<1xi64> : i64 {
    %count = weft_tensor.from_scalar %i : i64
    %range = weft_tensor.range %zero, %one, %count {from_operands = ["count"]}
        : tensor<1xi64>, tensor<1xi64>, tensor<i64>
    %sum = weft_tensor.reduce_sum %range : tensor<?xi64>
    %next = weft_tensor.add %so_far, %sum : tensor<1xi64>
    scf.yield %next : tensor<1xi64>
  }
  return %total : tensor<1xi64>
}

// Whether the last two passes drew the same number, as they would if a schedule kept it.
func.func @noise() -> tensor<i1> {
  %first = arith.constant 0 : index
  %step = arith.constant 1 : index
  %end = arith.constant 50 : index
  %low = weft_tensor.constant dense<0.0> : tensor<f64>
  %high = weft_tensor.constant dense<1.0> : tensor<f64>
  %a, %b = scf.for %i = %first to %end step %step iter_args(%older = %low, %old = %low)
      -> (tensor<f64>, tensor<f64>) {
    %new = weft_tensor.random_uniform %low, %high {shape = []} : tensor<f64>
    scf.yield %old, %new : tensor<f64>, tensor<f64>
  }
  %same = weft_tensor.equal %a, %b : tensor<f64>
  return %same : tensor<i1>
}

func.func @fill(%rows: i64, %columns: i64) -> tensor<?x3xf32> {
  %0 = weft_tensor.from_scalar %rows : i64
  %1 = weft_tensor.from_scalar %columns : i64
  %2 = weft_tensor.reshape %0 {shape = [1]} : tensor<i64>
  %3 = weft_tensor.reshape %1 {shape = [1]} : tensor<i64>
  %has_rows = weft_tensor.cast %0 {to = i1} : tensor<i64>
  %shape = weft_tensor.concat %2, %3 : tensor<1xi64>
  %value = weft_tensor.constant dense<1.0> : tensor<f32>
  %checked = weft_tensor.assert %value, %has_rows {message = "there must be a row"} : tensor<f32>, tensor<i1>
  %filled = weft_tensor.expand %checked, %shape {from_operands = ["shape"], shape = ["?", 3]}
      : tensor<f32>, tensor<2xi64>
  return %filled : tensor<?x3xf32>
}
