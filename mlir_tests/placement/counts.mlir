// RUN: weft inspect %s --json | grep -F '"placement":{"cpu":2,"cuda":1}'
// RUN: weft compile %s --target cuda -o %t.weft
// RUN: weft inspect %t.weft --json | grep -F '"placement":{"cpu":1,"cuda":2}'
// RUN: exits 1 weft verify %t.weft 2>&1 | grep 'the ops that a GPU took; verify its source'
// RUN: for target in ref cpu cuda 'cuda, ref'; do \
// RUN:   with_fakes weft run %s --target "$target" | grep -F '[[199, 290], [435, 634]]' || exit; done
!m = tensor<2x2xf32>

// The first product is on a GPU, the second on the target's device, and the third on the host.
func.func @main() -> !m {
  %x = weft_tensor.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : !m
  %0 = weft_tensor.matmul %x, %x : !m
  %1 = weft_tensor.on_device %0 {virtual_device = "cuda"} : !m
  %2 = weft_tensor.matmul %1, %x : !m
  %3 = weft_tensor.on_device %2 {virtual_device = "cpu", constrain_body = false, constrain_result} : !m
  %4 = weft_tensor.matmul %3, %x : !m
  return %4 : !m
}
