// An error reaches only the results that depend on it: ./dev run examples/divide.mlir -a 7 -a 0
func.func @main(%a: i32, %b: i32) -> (i32, i32) {
  %quotient, %remainder = tfrt.div.i32 %a, %b
  %sum = tfrt.add.i32 %a, %b
  tfrt.return %quotient, %sum : i32, i32
}
