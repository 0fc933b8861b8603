// tfrt_test.do.async ignores its attributes, even one that names a function.
// RUN: weft run %s --arg 4 | grep -x 8

func.func @main(%n: i32) -> i32 {
  %same = tfrt_test.do.async %n attributes {foo = 1, text = "x"} : (i32) -> i32 {
    tfrt.return %n : i32
  }
  %twice = tfrt_test.do.async %same attributes {a = @identity, z = [1, 2]} : (i32) -> i32 {
    %sum = tfrt.add.i32 %same, %same
    tfrt.return %sum : i32
  }
  tfrt.return %twice : i32
}

func.func @identity(%n: i32) -> i32 {
  tfrt.return %n : i32
}
