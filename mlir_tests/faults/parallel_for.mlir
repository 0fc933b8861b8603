// RUN: bef_executor %s | FileCheck %s
// RUN: bef_executor %s -work_queue_type=mstd:2 | FileCheck %s

// CHECK: 'block_size_of_zero' returned <<error: {{.*}}block size
func.func @block_size_of_zero() -> !tfrt.chain {
  %begin = tfrt.constant.i32 0
  %end = tfrt.constant.i32 4
  %step = tfrt.constant.i32 0
  // expected-error @+1 {{block size}}
  %done = tfrt.parallel_for.i32 %begin to %end fixed %step {
    tfrt.return
  }
  tfrt.return %done : !tfrt.chain
}

// Only the block that starts at 0 fails.
// CHECK: 'error_in_a_returned_chain' returned <<error: Divide by zero>>
func.func @error_in_a_returned_chain() -> !tfrt.chain {
  %begin = tfrt.constant.i32 -2
  %end = tfrt.constant.i32 3
  %step = tfrt.constant.i32 1
  %done = tfrt.parallel_for.i32 %begin to %end fixed %step {
    // expected-error @+1 {{Divide by zero}}
    %quotient, %remainder = tfrt.div.i32 %end, %begin
    %block_done = tfrt.merge.chains %quotient : i32
    tfrt.return %block_done : !tfrt.chain
  }
  tfrt.return %done : !tfrt.chain
}

// CHECK: 'error_in_a_body_without_results' returned <<error: Divide by zero>>
func.func @error_in_a_body_without_results() -> !tfrt.chain {
  %begin = tfrt.constant.i32 -2
  %end = tfrt.constant.i32 3
  %step = tfrt.constant.i32 1
  %done = tfrt.parallel_for.i32 %begin to %end fixed %step {
    // expected-error @+1 {{Divide by zero}}
    %quotient, %remainder = tfrt.div.i32 %end, %begin
    tfrt.return
  }
  tfrt.return %done : !tfrt.chain
}
