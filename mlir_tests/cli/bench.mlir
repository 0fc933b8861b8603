// RUN: weft bench %s --arg 2000 --duration 20ms --threads 2 --timeout 1m --json > %t.json
// RUN: python -c 'import json, sys; r = json.load(sys.stdin); \
// RUN:   assert 2e6 <= r["median_ns"] <= r["p99_ns"] and r["runs"] >= 3, r' < %t.json
// RUN: weft bench %s --arg 2000 --duration 5ms | FileCheck %s --implicit-check-not=Slept

// CHECK: median {{[0-9.]+ m?s}}
// CHECK-NEXT: p99 {{[0-9.]+ m?s}}
// CHECK-NEXT: runs {{[0-9]+}}
func.func @sleep(%microseconds: i32) -> !tfrt.chain {
  %done = "tfrt_test.blocking.usleep"(%microseconds) : (i32) -> !tfrt.chain
  tfrt.return %done : !tfrt.chain
}
