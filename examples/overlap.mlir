// Two waits overlap, and the sum follows both: ./dev run examples/overlap.mlir --trace trace.json
func.func @main() -> i32 {
  %short = tfrt.constant.i32 100000
  %long = tfrt.constant.i32 300000
  %first = "tfrt_test.blocking.usleep"(%short) : (i32) -> !tfrt.chain
  %second = "tfrt_test.blocking.usleep"(%long) : (i32) -> !tfrt.chain
  %both = tfrt.merge.chains %first, %second : !tfrt.chain, !tfrt.chain
  %sum = "tfrt_test.async_add.i32"(%short, %long, %both) : (i32, i32, !tfrt.chain) -> i32
  tfrt.return %sum : i32
}
