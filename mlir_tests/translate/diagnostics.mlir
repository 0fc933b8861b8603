// RUN: tfrt_translate -mlir-to-bef -split-input-file -verify-diagnostics %s -o %t
// RUN: not tfrt_opt -split-input-file %s 2>%t.err | FileCheck %s
// RUN: FileCheck %s --check-prefix=ERROR < %t.err

// A failed translation leaves the output file as it was.
// RUN: echo before > %t && not tfrt_translate -mlir-to-bef %s -o %t && grep before %t

func.func @too_many_results(%n: i32) {
  // ERROR: 'tfrt.return' op has 1 operands
  // expected-error @+1 {{has 1 operands, but enclosing function returns 0}}
  tfrt.return %n : i32
}

// -----

// Only the translation looks for this function, so tfrt_opt prints the piece.
// CHECK: tfrt.once @missing() : () -> ()
func.func @calls_nothing() {
  // expected-error @+1 {{function @missing not defined}}
  tfrt.once @missing() : () -> ()
  tfrt.return
}
