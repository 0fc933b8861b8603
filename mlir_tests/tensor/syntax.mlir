// RUN: tfrt_opt %s | tfrt_opt | FileCheck %s
// RUN: tfrt_opt %s -mlir-print-op-generic | tfrt_opt | FileCheck %s
// RUN: tfrt_opt %s -emit-bytecode | tfrt_opt | FileCheck %s

// CHECK-LABEL: @core
func.func @core(%x: tensor<2x3xf32>, %row: tensor<3xf32>, %any: tensor<?x3xf32>) {
  // CHECK-NEXT: constant dense<[true, false]> : tensor<2xi1> {my.note}
  %0 = weft_tensor.constant dense<[true, false]> : tensor<2xi1> {my.note}
  // CHECK-NEXT: add %arg0, %arg0 : tensor<2x3xf32>
  %1 = weft_tensor.add %x, %x : tensor<2x3xf32>
  // CHECK-NEXT: less %arg2, %arg1 : (tensor<?x3xf32>, tensor<3xf32>) -> tensor<?x3xi1>
  %2 = weft_tensor.less %any, %row : tensor<?x3xf32>, tensor<3xf32>
  // CHECK-NEXT: top_k %arg0 {k = 2 : i32} : (tensor<2x3xf32>) -> (tensor<2x2xf32>, tensor<2x2xi64>)
  %values, %indices = weft_tensor.top_k %x {k = 2 : i32} : tensor<2x3xf32>
  // CHECK-NEXT: identity %arg0 : (tensor<2x3xf32>) -> tensor<?x?xf32>
  %3 = weft_tensor.identity %x : tensor<2x3xf32> -> tensor<?x?xf32>
  // CHECK-NEXT: cast %arg1 {to = ui8} : (tensor<3xf32>) -> tensor<3xui8>
  %4 = weft_tensor.cast %row {to = ui8} : (tensor<3xf32>) -> tensor<3xui8>
  // The short form would give a static type.
  // CHECK-NEXT: broadcast %arg2 {shape = array<i64: 4, 3>} : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %5 = weft_tensor.broadcast %any {shape = array<i64: 4, 3>} : tensor<?x3xf32> -> tensor<?x3xf32>
  // CHECK-NEXT: on_device %arg1 {constrain_result, virtual_device = "cpu"} : tensor<3xf32>
  %6 = weft_tensor.on_device %row {virtual_device = "cpu", constrain_result} : tensor<3xf32>
  return
}

// CHECK-LABEL: @glue
func.func @glue(%n: index, %one: tensor<1x1xi64>) {
  // CHECK-NEXT: to_scalar %arg1 : (tensor<1x1xi64>) -> i64
  %0 = weft_tensor.to_scalar %one : tensor<1x1xi64>
  // CHECK-NEXT: from_scalar %arg0 : (index) -> tensor<i64>
  %1 = weft_tensor.from_scalar %n : index
  // CHECK-NEXT: extent %arg1 {axis = -1 : i64} : (tensor<1x1xi64>) -> index
  %2 = weft_tensor.extent %one {axis = -1} : tensor<1x1xi64> -> index
  // CHECK-NEXT: zeros : tensor<4xi64>
  %3 = weft_tensor.zeros : tensor<4xi64>
  // CHECK-NEXT: zeros %arg0 : (index) -> tensor<?x?xf16>
  %4 = weft_tensor.zeros %n : index -> tensor<?x?xf16>
  // CHECK-NEXT: set_row %3, %arg0, %1 : (tensor<4xi64>, index, tensor<i64>) -> tensor<4xi64>
  %5 = weft_tensor.set_row %3, %n, %1 : tensor<4xi64>, index, tensor<i64>
  return
}
