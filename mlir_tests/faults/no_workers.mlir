// RUN: for type in mstd:0 mstd:2,0 mstd:-1 mstd: mstd:2, mstd:two mstd:99999999 other; do \
// RUN:   exits 1 bef_executor -work_queue_type=$type %s 2>&1 | FileCheck %s -DTYPE=$type || exit; \
// RUN: done

// CHECK: bef_executor: couldn't create work queue type [[TYPE]]
// CHECK-NOT: Running
func.func @main() { tfrt.return }
