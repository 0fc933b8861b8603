// A made-up type name is only a label, so it is the value behind it that is checked.
// RUN: exits 1 weft run %s 2>&1 | FileCheck %s

func.func @main() -> !tfrt.chain {
  %start = tfrt.new.chain
  %counter = "tfrt_test.atomic.create.i32"() : () -> !my.thing
  // CHECK: :[[@LINE+1]]:11: error: {{.*}}operand
  %done = "tfrt_tutorial.print_coordinate"(%counter, %start) : (!my.thing, !tfrt.chain) -> !tfrt.chain
  tfrt.return %done : !tfrt.chain
}
