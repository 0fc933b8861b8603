// A quotient that does not fit its type is an error, not a signal.
// RUN: bef_executor %s | FileCheck %s

// CHECK: 'least_i32_by_minus_one' returned <<error: {{.*}}overflow
func.func @least_i32_by_minus_one() -> i32 {
  %least = tfrt.constant.i32 -2147483648
  %minus_one = tfrt.constant.i32 -1
  // expected-error @+1 {{overflow}}
  %quotient, %remainder = tfrt.div.i32 %least, %minus_one
  tfrt.return %quotient : i32
}

// CHECK: 'least_i64_by_minus_one' returned <<error: {{.*}}overflow
func.func @least_i64_by_minus_one() -> i64 {
  %least = tfrt.constant.i64 -9223372036854775808
  %minus_one = tfrt.constant.i64 -1
  // expected-error @+1 {{overflow}}
  %quotient, %remainder = tfrt.div.i64 %least, %minus_one
  tfrt.return %quotient : i64
}
