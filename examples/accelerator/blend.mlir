// With the target "my-accel, llvm", the host runs `relu`. The ops before it are one subgraph, and
// those after it another.
func.func @main() -> (tensor<4xf32> {weft.name = "blend"}) {
  %x = weft_tensor.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %y = weft_tensor.constant dense<[4.0, 3.0, 2.0, 1.0]> : tensor<4xf32>
  %gap = weft_tensor.sub %x, %y : tensor<4xf32>
  %scaled = weft_tensor.mul %gap, %x : tensor<4xf32>
  %kept = weft_tensor.relu %scaled : tensor<4xf32>
  %sum = weft_tensor.add %kept, %gap : tensor<4xf32>
  %blend = weft_tensor.neg %sum : tensor<4xf32>
  return %blend : tensor<4xf32>
}
