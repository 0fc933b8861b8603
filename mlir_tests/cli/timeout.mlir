// RUN: exits 1 weft run %s --timeout 500ms --trace %t.json 2>&1 | FileCheck %s --implicit-check-not=note:
// RUN: grep tfrt.print.i32 %t.json
// RUN: exits 1 weft run %s --timeout 500ms --threads 1 2>&1 | FileCheck %s --implicit-check-not=note:
// RUN: exits 1 weft bench %s --timeout 500ms 2>&1 | grep "'tfrt_test.blocking.usleep' is still pending"

// CHECK: int32 = 1000000000
// CHECK: timeout.mlir:[[@LINE+1]]:1: error: timeout: 'main' did not finish within 500 ms
func.func @main() -> i32 {
  %long = tfrt.constant.i32 1000000000
  %start = tfrt.new.chain
  %printed = tfrt.print.i32 %long, %start
  // CHECK: timeout.mlir:[[@LINE+2]]:12: note: 'tfrt_test.blocking.usleep' is still pending
  // CHECK-NEXT: %slept =
  %slept = "tfrt_test.blocking.usleep"(%long, %printed) : (i32, !tfrt.chain) -> !tfrt.chain
  %never = "tfrt.alias.value"(%slept, %long) : (!tfrt.chain, i32) -> i32
  tfrt.return %never : i32
}

// A loop that never leaves the caller's thread.
// RUN: exits 1 weft run %s -f spin --threads 1 --timeout 300ms 2>&1 | FileCheck %s --check-prefix=SPIN
func.func @spin() {
  %yes = tfrt.constant.i1 true
  // SPIN: timeout.mlir:[[@LINE+1]]:3: note: 'tfrt.while' is still pending
  tfrt.while %yes @always() parallel_iterations(1) : () -> ()
  tfrt.return
}

func.func @always() -> i1 {
  %yes = tfrt.constant.i1 true
  tfrt.return %yes : i1
}
