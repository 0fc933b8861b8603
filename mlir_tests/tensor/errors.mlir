// RUN: tfrt_translate -mlir-to-bef -split-input-file -verify-diagnostics %s -o %t

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{did you mean 'weft_tensor.softmax'?}}
  %y = weft_tensor.sofmax %x : tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{did you mean 'weft_tensor.relu'?}}
  %y = "weft_tensor.rellu"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{weft_tensor.softmax: it has no attribute 'axes'; did you mean 'axis'?}}
  %y = weft_tensor.softmax %x {axes = 1} : tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{'axis' must be an integer, not 1.0}}
  %y = weft_tensor.softmax %x {axis = 1.0} : tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{'axis' must be an integer}}
  %y = weft_tensor.softmax %x {axis = 18446744073709551615 : ui64} : tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{it needs the attribute 'shape', which is a list of integers}}
  %y = weft_tensor.reshape %x : tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{given tensor<2x3xf32>, tensor<2x3xf32>}}
  %y = weft_tensor.matmul %x, %x : tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{it takes 2 operands, not 1}}
  %y = weft_tensor.add %x : tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{result #0 is tensor<3x2xf32>, but is written as tensor<2x3xf32>}}
  %y = weft_tensor.transpose %x : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<?xf32>) {
  // expected-error @+1 {{result #0 is tensor<?xf32>, but is written as tensor<3xf32>}}
  %y = weft_tensor.relu %x : tensor<?xf32> -> tensor<3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{it has 2 results, not 1}}
  %y = weft_tensor.top_k %x {k = 1} : tensor<2x3xf32> -> tensor<2x1xf32>
  return
}

// -----

func.func @f(%x: tensor<*xf32>) {
  // expected-error @+1 {{expected a ranked tensor}}
  %y = weft_tensor.relu %x : tensor<*xf32>
  return
}

// -----

func.func @f(%x: tensor<2xindex>) {
  // expected-error @+1 {{a tensor holds i1, i8 to i64}}
  %y = weft_tensor.abs %x : tensor<2xindex>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{it needs a 'value' such as dense<}}
  %y = weft_tensor.constant 1.0 : f32
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{it needs a tensor of one element}}
  %y = weft_tensor.to_scalar %x : tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{tensor<2x3xf32> has no axis 2}}
  %y = weft_tensor.extent %x {axis = 2} : tensor<2x3xf32>
  return
}

// -----

func.func @f(%n: i64) {
  // expected-error @+1 {{more operands than tensor<2xf32> has dynamic extents}}
  %y = weft_tensor.zeros %n : i64 -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>, %n: i64, %row: tensor<?xf32>) {
  // expected-error @+1 {{tensor<?xf32> is not a row of tensor<2x3xf32>}}
  %y = weft_tensor.set_row %x, %n, %row : tensor<2x3xf32>, i64, tensor<?xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{it needs the attribute 'dst_virtual_device'}}
  %y = weft_tensor.device_copy %x {src_virtual_device = "cpu"} : tensor<2x3xf32>
  return
}

// -----

// expected-error @+1 {{arg #1 has the name 'arg1', as an earlier one does}}
func.func @f(%a: tensor<f32> {weft.name = "arg1"}, %b: tensor<f32>) {
  return
}

// -----

// expected-error @+1 {{'weft.name' of result #0 must be a string}}
func.func @f(%a: i32) -> (i32 {weft.name = 1}) {
  return %a : i32
}

// -----

module attributes {weft.compiled_for = "cpu"} {
  func.func @f() {
    // expected-error @+1 {{cannot be in a module that has weft.compiled_for}}
    %y = weft_tensor.zeros : tensor<2xf32>
    return
  }
}

// -----

func.func @f(%x: tensor<6xf32>, %s: tensor<2xi64>) {
  // expected-error @+1 {{it has no attribute 'shap'; did you mean 'shape'?}}
  %y = weft_tensor.reshape %x, %s {from_operands = ["shap"]} : tensor<6xf32>, tensor<2xi64>
  return
}

// -----

func.func @f(%x: tensor<6xf32>, %s: tensor<2xi64>) {
  // expected-error @+1 {{'from_operands' must be a list of strings}}
  %y = weft_tensor.reshape %x, %s {from_operands = "shape"} : tensor<6xf32>, tensor<2xi64>
  return
}

// -----

func.func @f(%x: tensor<6xf32>) {
  // expected-error @+1 {{'shape' must be a list of integers}}
  %y = weft_tensor.reshape %x {shape = ["?", 3]} : tensor<6xf32>
  return
}
