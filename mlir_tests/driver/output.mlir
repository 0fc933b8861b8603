// The driver's lines, for text, for a compiled file and for standard input.
// RUN: bef_executor %s 2>&1 | FileCheck %s --match-full-lines --strict-whitespace
// RUN: tfrt_translate -mlir-to-bef %s -o %t.bef
// RUN: bef_executor_lite %t.bef 2>&1 | FileCheck %s --match-full-lines --strict-whitespace
// RUN: bef_executor < %t.bef 2>&1 | FileCheck %s --match-full-lines --strict-whitespace
// RUN: bef_executor - < %s 2>&1 | FileCheck %s --match-full-lines --strict-whitespace
// RUN: bef_executor %s -print_error_code | FileCheck %s --check-prefix=CODE
// RUN: code_size_test_driver < %t.bef 2>&1 | FileCheck %s --check-prefix=SMALL

//      CHECK:Choosing memory leak check allocator.
// CHECK-NEXT:Choosing single-threaded work queue.
// SMALL-NOT: Choosing

// CHECK-NEXT:--- Running 'every_kind_of_result':
// CHECK-NEXT:'every_kind_of_result' returned 1,-5,5000000000,2.500000e-01,-1.000000e+10,ui32 value,!tfrt.chain value
// SMALL: 'every_kind_of_result' returned i1 value,-5,i64 value,f32 value,f64 value,ui32 value,!tfrt.chain value
func.func @every_kind_of_result() -> (i1, i32, i64, f32, f64, ui32, !tfrt.chain) {
  %a = tfrt.constant.i1 true
  %b = tfrt.constant.i32 -5
  %c = tfrt.constant.i64 5000000000
  %d = tfrt.constant.f32 0.25
  %e = tfrt.constant.f64 -1.0e10
  %f = tfrt.constant.ui32 9
  %g = tfrt.new.chain
  tfrt.return %a, %b, %c, %d, %e, %f, %g : i1, i32, i64, f32, f64, ui32, !tfrt.chain
}

// CHECK-NEXT:--- Not running 'takes_one' because it has arguments.
func.func @takes_one(%unused: i32) {
  tfrt.return
}

// CHECK-NEXT:--- Running 'late_output_precedes_the_next_function':
// CHECK-NEXT:Slept for 2000 microseconds
func.func private @late_output_precedes_the_next_function() {
  %time = tfrt.constant.i32 2000
  "tfrt_test.usleep"(%time) : (i32) -> ()
  tfrt.return
}

// CHECK-NEXT:--- Running 'half_fails':
// CHECK-NEXT:'half_fails' returned <<error: Divide by zero>>,0
// CODE: 'half_fails' returned <<error: Divide by zero, code: INTERNAL>>,0
// SMALL-NOT: runtime error
// SMALL: 'half_fails' returned <<error: Divide by zero>>,0
func.func @half_fails() -> (i32, i32) {
  %zero = tfrt.constant.i32 0
  // expected-error @+1 {{runtime error: Divide by zero}}
  %quotient, %remainder = tfrt.div.i32 %zero, %zero
  tfrt.return %quotient, %zero : i32, i32
}

// CHECK-NEXT:--- Running 'sync_fails_as_one':
// CHECK-NEXT:'sync_fails_as_one' returned <<error: Divide by zero>>
func.func @sync_fails_as_one() -> (i32, i32) attributes {tfrt.sync} {
  %zero = tfrt.constant.i32 0
  // expected-error @below {{Divide by zero}}
  %quotient, %remainder = tfrt.div.i32 %zero, %zero
  tfrt.return %quotient, %zero : i32, i32
}

// CHECK-NEXT:--- Running 'cancelled':
// CHECK-NEXT:'cancelled' returned <<error: Cancelled>>
// CODE: 'cancelled' returned <<error: Cancelled, code: CANCELLED>>
func.func @cancelled() -> i32 {
  %start = tfrt.new.chain
  %zero, %done = "tfrt_test.cancel"(%start) : (!tfrt.chain) -> (i32, !tfrt.chain)
  %skipped = tfrt.add.i32 %zero, %zero
  tfrt.return %skipped : i32
}

// CHECK-NEXT:--- Running 'starts_clean':
// CHECK-NEXT:'starts_clean' returned 8
// CHECK-EMPTY:
func.func @starts_clean() -> i32 {
  %four = tfrt.constant.i32 4
  %eight = tfrt.add.i32 %four, %four
  tfrt.return %eight : i32
}
