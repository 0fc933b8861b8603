// The reference run ignores devices, so it never compares one with itself.
// RUN: exits 1 with_fakes weft verify %s --target cuda -f on_gpu --random-inputs --atol 0 --rtol 0 \
// RUN:   2>&1 | grep "'weft_tensor.matmul' is the first op that differs"
// RUN: with_fakes weft verify %s --target cuda -f on_gpu --random-inputs
// RUN: weft verify %s -f on_host --random-inputs
!m = tensor<32x32xf32>

func.func @on_gpu(%x: !m) -> !m {
  %product = weft_tensor.matmul %x, %x : !m
  %pinned = weft_tensor.on_device %product {virtual_device = "cuda"} : !m
  return %pinned : !m
}

// Every CPU is the host.
func.func @on_host(%x: !m) -> (!m, !m) {
  %product = weft_tensor.matmul %x, %x : !m
  %first = weft_tensor.on_device %product {virtual_device = "cpu:0;target=llvm"} : !m
  %second = weft_tensor.on_device %product {virtual_device = "cpu:1"} : !m
  return %first, %second : !m, !m
}
