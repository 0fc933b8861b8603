func.func @main(%x: !tfrt_tensor.tensor) -> !tfrt_tensor.tensor {
  return %x : !tfrt_tensor.tensor
}
