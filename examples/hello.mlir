// ./dev run examples/hello.mlir
func.func @main() -> (!tfrt.string, i32) {
  %greeting = tfrt_test.get_string {value = "Hello, weft!"}
  %six = tfrt.constant.i32 6
  %seven = tfrt.constant.i32 7
  %answer = tfrt.mul.i32 %six, %seven
  tfrt.return %greeting, %answer : !tfrt.string, i32
}
