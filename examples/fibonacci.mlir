// Recursion, in MLIR's own dialects: ./dev run examples/fibonacci.mlir --arg 20
func.func @fibonacci(%n: i32) -> i32 {
  %one = arith.constant 1 : i32
  %small = arith.cmpi sle, %n, %one : i32
  %result = scf.if %small -> i32 {
    scf.yield %n : i32
  } else {
    %previous = arith.subi %n, %one : i32
    %before_that = arith.subi %previous, %one : i32
    %a = func.call @fibonacci(%previous) : (i32) -> i32
    %b = func.call @fibonacci(%before_that) : (i32) -> i32
    %sum = arith.addi %a, %b : i32
    scf.yield %sum : i32
  }
  func.return %result : i32
}
