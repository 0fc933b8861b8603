// RUN: weft compile %s --target ref -o %t.weft
// RUN: weft inspect %t.weft --emit mlir > %t.mlir
// RUN: FileCheck %s --implicit-check-not=weft_ref.copy --implicit-check-not=weft_ref.broadcast < %t.mlir
// RUN: weft compile %t.mlir -o %t.again && cmp %t.weft %t.again

// CHECK: module attributes {weft.compiled_for = "ref"}
!row = tensor<3xf32>
!grid = tensor<2x3xf32>

// CHECK-LABEL: @attributes(%arg0: tensor<3xf32> {weft.name = "x", weft.shape = "any text"}
// CHECK-SAME: {weft.name = "y"}
func.func @attributes(%x: !row {weft.name = "x", weft.shape = "any text"})
    -> (tensor<1xf32> {weft.name = "y"}) {
  // CHECK-NEXT: "weft_ref.elu"(%arg0) {alpha = 2.000000e+00 : f64, my.note}
  %0 = weft_tensor.elu %x {alpha = 2, my.note} : !row
  // CHECK-NEXT: "weft_ref.reduce_sum"(%0) {axes = [], keep_dims = true}
  %1 = weft_tensor.reduce_sum %0 : !row
  return %1 : tensor<1xf32>
}

// CHECK-LABEL: @dead_ops
// CHECK-NEXT: tfrt.return
func.func @dead_ops(%x: !row, %p: i1) {
  %0 = weft_tensor.exp %x : !row
  %1 = scf.if %p -> !row {
    %2 = weft_tensor.log %0 : !row
    scf.yield %2 : !row
  } else {
    scf.yield %0 : !row
  }
  return
}

// One of two broadcasts has to stay, as nothing else gives the result its shape.
// CHECK-LABEL: @broadcasts
func.func @broadcasts(%x: !row, %y: !row, %g: !grid) -> !grid {
  %wide_x = weft_tensor.broadcast %x {shape = [2, 3]} : !row
  // CHECK-NEXT: %0 = "weft_ref.broadcast"(%arg1)
  %wide_y = weft_tensor.broadcast %y {shape = [2, 3]} : !row
  // CHECK-NEXT: %1 = "weft_ref.add"(%arg0, %0)
  %0 = weft_tensor.add %wide_x, %wide_y : !grid
  // CHECK-NEXT: "weft_ref.clip"(%1, %arg0, %arg1)
  %like = weft_tensor.broadcast_like %y, %g : !row, !grid
  %1 = weft_tensor.clip %0, %wide_x, %like : !grid
  return %1 : !grid
}

// CHECK-LABEL: @broadcasts_that_matter
func.func @broadcasts_that_matter(%one: tensor<1xf32>, %any: tensor<?xf32>, %x: !row,
                                  %cell: tensor<1x1xf32>, %tall: tensor<?x2xf32>)
    -> (!row, !row, tensor<1x2xf32>) {
  // CHECK-NEXT: "weft_ref.broadcast"(%arg0)
  %0 = weft_tensor.broadcast %one {shape = [3]} : tensor<1xf32>
  %1 = weft_tensor.add %0, %any : !row, tensor<?xf32>
  // CHECK: "weft_ref.broadcast"(%arg1)
  %2 = weft_tensor.broadcast %any {shape = [1]} : tensor<?xf32>
  %3 = weft_tensor.add %2, %x : tensor<1xf32>, !row
  // CHECK: "weft_ref.broadcast"(%arg3)
  %4 = weft_tensor.broadcast %cell {shape = [1, 3]} : tensor<1x1xf32>
  %5 = weft_tensor.matmul %4, %tall : tensor<1x3xf32>, tensor<?x2xf32>
  return %1, %3, %5 : !row, !row, tensor<1x2xf32>
}

// CHECK-LABEL: @constants
func.func @constants(%x: !row, %p: i1) -> !row {
  %c = weft_tensor.constant dense<1.0> : !row
  // CHECK-NEXT: weft_ref.exp
  %0 = weft_tensor.exp %x : !row
  // CHECK-NEXT: %1 = "weft_ref.constant"
  // CHECK-NEXT: "weft_ref.add"(%0, %1)
  // CHECK-NEXT: "weft_ref.mul"(%2, %1)
  %1 = weft_tensor.add %0, %c : !row
  %2 = weft_tensor.mul %1, %c : !row
  // CHECK-NEXT: tfrt.if
  %3 = scf.if %p -> !row {
    // CHECK-NEXT: weft_ref.constant
    // CHECK-NEXT: weft_ref.sub
    %4 = weft_tensor.sub %2, %c : !row
    scf.yield %4 : !row
  } else {
    scf.yield %2 : !row
  }
  return %3 : !row
}

// CHECK-LABEL: @shared_results
func.func @shared_results(%x: !row) -> (!row, !row, !row, !row, !row) {
  %view = weft_tensor.identity %x : !row
  %c = weft_tensor.constant dense<1.0> : !row
  // CHECK: [[FRESH:%.*]] = "weft_ref.exp"
  %fresh = weft_tensor.exp %x : !row
  %again = weft_tensor.identity %fresh : !row
  %unknown = "my.kernel"(%fresh) : (!row) -> !row
  // CHECK-COUNT-4: weft_ref.copy
  // CHECK-NEXT: tfrt.return %{{[0-9]+}}, %{{[0-9]+}}, [[FRESH]],
  return %view, %c, %fresh, %again, %unknown : !row, !row, !row, !row, !row
}

// CHECK-LABEL: @passes_on
func.func private @passes_on(%x: !row) -> !row {
  return %x : !row
}

// CHECK-LABEL: @shared_through_control_flow
func.func @shared_through_control_flow(%x: !row, %p: i1, %n: index) -> (!row, !row, !row, !row) {
  %call = call @passes_on(%x) : (!row) -> !row
  %if = scf.if %p -> !row {
    %0 = weft_tensor.exp %x : !row
    scf.yield %0 : !row
  } else {
    scf.yield %x : !row
  }
  %start = weft_tensor.exp %x : !row
  // The argument reaches the first result only in the second pass.
  %for:2 = scf.for %i = %n to %n step %n iter_args(%a = %start, %b = %start) -> (!row, !row) {
    scf.yield %b, %x : !row, !row
  }
  %while = scf.while (%a = %x) : (!row) -> !row {
    scf.condition(%p) %a : !row
  } do {
  ^body(%a: !row):
    %0 = weft_tensor.exp %a : !row
    scf.yield %0 : !row
  }
  // CHECK-COUNT-4: weft_ref.copy
  return %call, %if, %for#0, %while : !row, !row, !row, !row
}

// CHECK-LABEL: @fresh_through_control_flow
func.func @fresh_through_control_flow(%x: !row, %p: i1, %n: index) -> (!row, !row, !row) {
  %start = weft_tensor.exp %x : !row
  %for = scf.for %i = %n to %n step %n iter_args(%a = %start) -> !row {
    %0 = weft_tensor.add %a, %x : !row
    scf.yield %0 : !row
  }
  %call = call @constants(%x, %p) : (!row, i1) -> !row
  %promised = "my.kernel"(%x) {weft.fresh} : (!row) -> !row
  return %for, %call, %promised : !row, !row, !row
}
