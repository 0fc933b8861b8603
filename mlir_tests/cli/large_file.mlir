// A file this large is mapped. It gives the same answers and errors as one that is read.
// RUN: rm -rf %t && mkdir %t && cd %t && weft compile %s -o large.weft
// RUN: test $(wc -c < large.weft) -gt 16777216
// RUN: weft run large.weft | grep -F '= 5000000'
// RUN: exits 1 weft run large.weft --target ref 2>&1 | grep "compiled for the target 'cpu'"
// RUN: exits 1 weft run large.weft --dim n=1 2>&1 | grep 'but this is not one'
// RUN: printf x | dd of=large.weft bs=1 seek=10000001 conv=notrunc 2> /dev/null
// RUN: exits 1 weft run large.weft 2>&1 | grep 'large.weft: .*its checksum does not match'
// RUN: rm large.weft
func.func @main() -> tensor<i32> {
  %ones = weft_tensor.constant dense<1> : tensor<5000000xi32>
  %sum = weft_tensor.reduce_sum %ones {keep_dims = false} : tensor<5000000xi32>
  return %sum : tensor<i32>
}
