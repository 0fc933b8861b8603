func.func @main(%x: tensor<?x3xf32> {weft.name = "x"}, %count: tensor<i64> {weft.name = "count"})
    -> (tensor<?x3xf32> {weft.name = "y"}, tensor<i64>) {
  return %x, %count : tensor<?x3xf32>, tensor<i64>
}

func.func @any(%x: !tfrt_tensor.tensor) -> !tfrt_tensor.tensor {
  return %x : !tfrt_tensor.tensor
}

func.func @mixed(%n: i32, %x: tensor<1xbf16> {weft.name = "a=b"}) -> (tensor<1xbf16>, i32) {
  return %x, %n : tensor<1xbf16>, i32
}
