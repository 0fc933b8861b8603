// The limit on pending work also ends the sleeps that are queued or under way.
// UNSUPPORTED: sanitizer
// RUN: ulimit -v 2000000
// RUN: exits 1 weft run %s --threads 2 2>&1 | FileCheck %s --implicit-check-not=Slept
// RUN: exits 1 bef_executor %s 2>&1 | FileCheck %s --implicit-check-not=Slept

// CHECK: error: {{.*}}pending
func.func @main() {
  %count = tfrt.constant.i32 2000000000
  %long = tfrt.constant.i32 1000000000
  tfrt.repeat.i32 %count, %long : i32 {
    "tfrt_test.usleep"(%long) : (i32) -> ()
    tfrt.return %long : i32
  }
  tfrt.return
}
