// RUN: bef_executor %s | FileCheck %s
// RUN: bef_executor %s -work_queue_type=mstd:2 | FileCheck %s

// CHECK: 'last_failed_operand_wins' returned <<error: something bad happened asynchronously>>,<<error: something bad happened>>
func.func @last_failed_operand_wins() -> (i32, i32) {
  %now = "tfrt_test.fail"() : () -> i32  // expected-error {{something bad happened}}
  %later = "tfrt_test.report_error_async"() : () -> i32  // expected-error {{asynchronously}}
  %a = tfrt.add.i32 %now, %later
  %b = tfrt.add.i32 %later, %now
  tfrt.return %a, %b : i32, i32
}

func.func @first_of(%wanted: i32, %ignored: i32) -> i32 {
  tfrt.return %wanted : i32
}

// CHECK: 'calls_are_strict_unless_marked' returned <<error: something bad happened>>,1
func.func @calls_are_strict_unless_marked() -> (i32, i32) {
  // expected-error @+1 {{something bad happened}}
  %good, %bad = "tfrt_test.partial_fail"() : () -> (i32, i32)
  %strict = tfrt.call @first_of(%good, %bad) : (i32, i32) -> i32
  %lenient = tfrt.call @first_of(%good, %bad) {tfrt.nonstrict} : (i32, i32) -> i32
  tfrt.return %strict, %lenient : i32, i32
}

// CHECK-LABEL: Running 'skipped_reader_releases_its_operand'
// CHECK-NEXT: Allocated TestResource
// CHECK-NEXT: Destroyed TestResource
// CHECK-NEXT: returned <<error: error chain>>
func.func @skipped_reader_releases_its_operand() -> !tfrt.chain {
  %start = tfrt.new.chain
  %resource, %made = "tfrt_test.allocate_resource"(%start) : (!tfrt.chain) -> (!my.resource, !tfrt.chain)
  // expected-error @+1 {{error chain}}
  %broken = "tfrt_test.error_chain"(%made) : (!tfrt.chain) -> !tfrt.chain
  %done = "tfrt_test.deallocate_resource"(%resource, %broken) : (!my.resource, !tfrt.chain) -> !tfrt.chain
  tfrt.return %done : !tfrt.chain
}
