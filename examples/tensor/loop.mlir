// Stacks the first `count` powers of three numbers.
func.func @main(%count: index) -> (tensor<?x3xi32> {weft.name = "powers"}) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %bases = weft_tensor.constant dense<[2, 3, 10]> : tensor<3xi32>
  %empty = weft_tensor.zeros %count : index -> tensor<?x3xi32>

  %last, %powers = scf.for %pass = %zero to %count step %one
      iter_args(%power = %bases, %stack = %empty) -> (tensor<3xi32>, tensor<?x3xi32>) {
    %grown = weft_tensor.set_row %stack, %pass, %power : tensor<?x3xi32>, index, tensor<3xi32>
    %next = weft_tensor.mul %power, %bases : tensor<3xi32>
    scf.yield %next, %grown : tensor<3xi32>, tensor<?x3xi32>
  }
  return %powers : tensor<?x3xi32>
}
