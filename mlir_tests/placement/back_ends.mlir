// RUN: cd %{root}/examples/accelerator
// RUN: weft compile blend.mlir --plugin libaccelerator.so --target 'my-accel -tile=3, llvm' -o %t.weft
// RUN: weft inspect %t.weft --json | grep -F '"placement":{"cpu":1,"cuda":0,"my-accel":2}'
// RUN: weft run %t.weft --plugin libaccelerator.so | grep -F '= [3, 1, -4, -15]'
// RUN: weft inspect %t.weft --emit mlir | weft compile - -o %t.again && cmp %t.weft %t.again
// RUN: exits 1 weft run %t.weft 2>&1 | grep -F weft_extra.my-accel

// A subgraph is checked when it is loaded.
// RUN: weft inspect %t.weft --emit mlir | sed 's/outputs = \[/&9/' > %t.mlir
// RUN: exits 1 weft run %t.mlir --plugin libaccelerator.so 2>&1 | grep 'a value that it has not defined'

// RUN: exits 1 weft run blend.mlir --plugin libaccelerator.so --target 'my-accel -tiles=3, llvm' 2>&1 | \
// RUN:   grep "'my-accel' refuses its options: .* found -tiles=3"
// RUN: exits 1 weft run blend.mlir --plugin libaccelerator.so --target 'my-acel, llvm' 2>&1 | grep my-accel
// RUN: exits 1 weft run blend.mlir --target 'my-accel, llvm' 2>&1 | grep 'nor a loaded back end'
// RUN: exits 1 weft run blend.mlir --target 'ethos-n77 -variant=x, llvm' 2>&1 | \
// RUN:   grep "no back end for 'ethos-n77': no loaded plugin"
// RUN: weft compile ../tensor/mlp.mlir --plugin libaccelerator.so --target 'my-accel, llvm' -o %t.weft 2>&1 | \
// RUN:   grep "note: the back end 'my-accel' claims none of the ops"

// RUN: weft verify %s --random-inputs --plugin libaccelerator.so --target 'my-accel, llvm'
// RUN: weft compile %s --plugin libaccelerator.so --target 'my-accel, llvm' -o %t.weft
// RUN: weft inspect %t.weft --json | grep -F '"placement":{"cpu":2,"cuda":0,"my-accel":1}'
// RUN: exits 1 weft verify %s --random-inputs --target 'wrong, my-accel, llvm' \
// RUN:   --plugin libaccelerator.so --plugin %{root}/mlir_tests/libwrong_back_end.so 2>&1 | FileCheck %s
!t = tensor<300xf32>

// %0 could run before the host's ops, but joins the ops that run after them.
func.func @main(%x: !t) -> !t {
  %0 = weft_tensor.neg %x : !t
  %1 = weft_tensor.leaky_relu %x {alpha = 0.25} : !t
  // CHECK: back_ends.mlir:[[@LINE+1]]:8: error: 'weft_tensor.leaky_relu' is the first op that differs
  %2 = weft_tensor.leaky_relu %1 {alpha = 0.5} : !t
  %3 = weft_tensor.add %0, %2 : !t
  %4 = weft_tensor.mul %3, %0 : !t
  return %4 : !t
}
