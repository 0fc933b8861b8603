// RUN: bef_executor -host_allocator_type=test_fixed_size_1k %s | FileCheck %s

// CHECK: Choosing fixed size malloc.
// CHECK: 'fits' returned !tfrt_tensor.tensor value
func.func @fits() -> !tfrt_tensor.tensor {
  %tensor = tfrt_dht.create_uninitialized_tensor.i64.1 [100 : i64]
  tfrt.return %tensor : !tfrt_tensor.tensor
}

// CHECK: 'exceeds_the_rest' returned <<error: Cannot allocate tensor
func.func @exceeds_the_rest() -> !tfrt_tensor.tensor {
  // expected-error @+1 {{Cannot allocate tensor}}
  %tensor = tfrt_dht.create_uninitialized_tensor.i64.1 [100 : i64]
  tfrt.return %tensor : !tfrt_tensor.tensor
}
