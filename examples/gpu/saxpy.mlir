// Works out 2 * x + y on the GPU, for x = [1, 2, 3, 4] and y = [10, 10, 10, 10].
func.func @main() -> !tfrt_tensor.tensor {
  %n = tfrt.constant.i32 4
  %a = tfrt.constant.f32 2.0
  %ten = tfrt.constant.f32 10.0

  %start = tfrt.new.chain
  %host = tfrt_dht.create_uninitialized_tensor.f32.1 [4]
  %set = tfrt_dht.set_tensor_with_constant_values.f32 %host, %start
      [1.0 : f32, 2.0 : f32, 3.0 : f32, 4.0 : f32]

  %module = weft_gpu.load_module file "saxpy.cu"
  %x = weft_gpu.upload %host after(%set)
  %blank = weft_gpu.allocate f32 [4]
  %y = weft_gpu.fill %blank, %ten : f32
  %sum = weft_gpu.launch %module "saxpy" grid(1) block(256) (%n : i32, %a : f32, %x, out %y)
  %result = weft_gpu.download %sum
  tfrt.return %result : !tfrt_tensor.tensor
}
