// Gives the running sum of 2 * [1, 2, 3, 4], which is [2, 6, 12, 20].
func.func @main() -> !tfrt_tensor.tensor {
  %start = tfrt.new.chain
  %host = tfrt_dht.create_uninitialized_tensor.f32.1 [4]
  %set = tfrt_dht.set_tensor_with_constant_values.f32 %host, %start
      [1.0 : f32, 2.0 : f32, 3.0 : f32, 4.0 : f32]
  %two = tfrt.constant.f32 2.0

  %x = weft_gpu.upload %host after(%set)
  %scaled = "dsp.scale"(%x, %two) : (!weft_gpu.tensor, f32) -> !weft_gpu.tensor
  %sums = "dsp.running_sum"(%scaled) : (!weft_gpu.tensor) -> !weft_gpu.tensor
  %result = weft_gpu.download %sums
  tfrt.return %result : !tfrt_tensor.tensor
}
