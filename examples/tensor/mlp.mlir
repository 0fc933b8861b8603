// Two layers that sort points of the plane into two classes, for any number of points.
func.func @main(%points: tensor<?x2xf32> {weft.name = "points"})
    -> (tensor<?x2xf32> {weft.name = "odds"}, tensor<?xi64> {weft.name = "class"}) {
  %w1 = weft_tensor.constant dense<[[1.0, -1.0, 0.5], [-1.0, 1.0, 0.5]]> : tensor<2x3xf32>
  %b1 = weft_tensor.constant dense<[0.0, 0.0, -0.25]> : tensor<3xf32>
  %w2 = weft_tensor.constant dense<[[-2.0, 2.0], [-2.0, 2.0], [1.0, -1.0]]> : tensor<3x2xf32>

  %product = weft_tensor.matmul %points, %w1 : tensor<?x2xf32>, tensor<2x3xf32>
  %shifted = weft_tensor.add %product, %b1 : tensor<?x3xf32>, tensor<3xf32>
  %hidden = weft_tensor.relu %shifted : tensor<?x3xf32>
  %scores = weft_tensor.matmul %hidden, %w2 : tensor<?x3xf32>, tensor<3x2xf32>
  %odds = weft_tensor.softmax %scores : tensor<?x2xf32>
  %class = weft_tensor.arg_max %scores {axis = 1, keep_dims = false} : tensor<?x2xf32>
  return %odds, %class : tensor<?x2xf32>, tensor<?xi64>
}
