// RUN: weft run %s -f round_trip -a 3 | FileCheck %s --check-prefix=TRIP
// RUN: weft run %s -f forks | FileCheck %s --check-prefix=FORKS
// RUN: weft run %s -f scalar_of -a 1 | grep -x false
// RUN: exits 1 weft run %s -f scalar_of -a 2 2>&1 | FileCheck %s --check-prefix=MANY
// RUN: exits 1 weft run %s -f scalar_of -a -1 2>&1 | grep 'has a negative extent'
// RUN: weft run %s -f put -a 0 -a 1 -a 2 | FileCheck %s --check-prefix=ADOPTS
// RUN: exits 1 weft run %s -f put -a 3 -a 1 -a 2 2>&1 | FileCheck %s --check-prefix=WIDTH
// RUN: exits 1 weft run %s -f put -a 2 -a 2 -a 2 2>&1 | grep 'there is no row 2 in'
// RUN: exits 1 weft run %s -f put -a 2 -a -1 -a 2 2>&1 | grep 'there is no row -1 in'
// RUN: weft run %s -f two_rows -a 0 -a 0 | grep -F 'f32 with shape [2, 0]'
// RUN: exits 1 weft run %s -f two_rows -a 0 -a 3 2>&1 | FileCheck %s --check-prefix=RAGGED
// RUN: weft run %s -f declared | grep -F 'i32 with shape [] = 0'
// RUN: exits 1 weft run %s -f wrongly_declared 2>&1 | FileCheck %s --check-prefix=DECLARED

// TRIP: result0: i64 with shape [] = 3
// TRIP-NEXT: {{^}}3{{$}}
func.func @round_trip(%n: i64) -> (tensor<i64>, i64) {
  %zeros = weft_tensor.zeros %n : i64 -> tensor<2x?xf16>
  %width = weft_tensor.extent %zeros {axis = -1} : tensor<2x?xf16>
  %boxed = weft_tensor.from_scalar %width : i64
  %back = weft_tensor.to_scalar %boxed : tensor<i64>
  return %boxed, %back : tensor<i64>, i64
}

// Each reader of a stack sees it as it was.
// FORKS: = [0, 0]
// FORKS-NEXT: = [7, 0]
// FORKS-NEXT: = [0, 7]
func.func @forks() -> (tensor<2xi8>, tensor<2xi8>, tensor<2xi8>) {
  %first = arith.constant 0 : i64
  %second = arith.constant 1 : i64
  %seven = weft_tensor.constant dense<7> : tensor<i8>
  %stack = weft_tensor.zeros : tensor<2xi8>
  %view = weft_tensor.identity %stack : tensor<2xi8>
  %a = weft_tensor.set_row %stack, %first, %seven : tensor<2xi8>, i64, tensor<i8>
  %b = weft_tensor.set_row %stack, %second, %seven : tensor<2xi8>, i64, tensor<i8>
  return %view, %a, %b : tensor<2xi8>, tensor<2xi8>, tensor<2xi8>
}

func.func @scalar_of(%n: i64) -> i1 {
  %flags = weft_tensor.zeros %n : i64 -> tensor<?xi1>
  // MANY: glue.mlir:[[@LINE+1]]:11: error: expected a tensor of one i1, found one of i1 with shape [2]
  %flag = weft_tensor.to_scalar %flags : tensor<?xi1>
  return %flag : i1
}

// ADOPTS: f32 with shape [2, 2] = {{\[}}[0, 0], [1, 1]]
// WIDTH: a tensor of f32 with shape [2] is not a row of one of f32 with shape [2, 3]
func.func @put(%width: i64, %index: i64, %row_width: i64) -> tensor<2x?xf32> {
  %stack = weft_tensor.zeros %width : i64 -> tensor<2x?xf32>
  %zeros = weft_tensor.zeros %row_width : i64 -> tensor<?xf32>
  %ones = weft_tensor.exp %zeros : tensor<?xf32>
  %new = weft_tensor.set_row %stack, %index, %ones : tensor<2x?xf32>, i64, tensor<?xf32>
  return %new : tensor<2x?xf32>
}

// RAGGED: a tensor of f32 with shape [3] is not a row of one of f32 with shape [2, 0]
func.func @two_rows(%first_width: i64, %second_width: i64) -> tensor<2x?xf32> {
  %first = arith.constant 0 : i64
  %second = arith.constant 1 : i64
  %a = weft_tensor.zeros %first_width : i64 -> tensor<?xf32>
  %b = weft_tensor.zeros %second_width : i64 -> tensor<?xf32>
  %none = weft_tensor.zeros : tensor<2x?xf32>
  %one = weft_tensor.set_row %none, %first, %a : tensor<2x?xf32>, i64, tensor<?xf32>
  %two = weft_tensor.set_row %one, %second, %b : tensor<2x?xf32>, i64, tensor<?xf32>
  return %two : tensor<2x?xf32>
}

func.func @declared() -> tensor<i32> {
  %x = "weft_host.zeros"() {shape = [2, 3], type = i32} : () -> tensor<?x3xi32>
  %sum = weft_tensor.reduce_sum %x {keep_dims = false} : tensor<?x3xi32>
  return %sum : tensor<i32>
}

func.func @wrongly_declared() -> tensor<2x3xi32> {
  // DECLARED: glue.mlir:[[@LINE+1]]:8: error: the result is declared as tensor<2x3xi32>, but is a tensor of i32 with shape [1, 3]
  %x = "weft_host.zeros"() {shape = [1, 3], type = i32} : () -> tensor<2x3xi32>
  %y = weft_tensor.neg %x : tensor<2x3xi32>
  return %y : tensor<2x3xi32>
}
