// Takes square roots on the GPU, a chunk at a time. No chunk depends on another, so one is
// uploaded while a second is computed and a third is downloaded.
func.func @process(%module: !weft_gpu.module, %steps: i32, %chunk: !tfrt_tensor.tensor,
                   %filled: !tfrt.chain) -> !tfrt_tensor.tensor {
  %squares = weft_gpu.upload %chunk after(%filled)
  %n = weft_gpu.size %squares
  %threads = arith.constant 256 : i64
  %blocks = arith.ceildivui %n, %threads : i64
  %roots = weft_gpu.launch %module "square_root" grid(%blocks) block(%threads)
      (%n : i64, %steps : i32, out %squares)
  %result = weft_gpu.download %roots
  tfrt.return %result : !tfrt_tensor.tensor
}

// Gives how many of 8 chunks came back right. The CPU fills and checks them meanwhile.
func.func @main() -> i32 {
  %module = weft_gpu.load_module file "pipeline.cu"
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %chunks = arith.constant 8 : i32
  %steps = arith.constant 16 : i32
  %start = tfrt.new.chain
  %expected = tfrt_dht.create_uninitialized_tensor.f32.1 [65536]
  %known = tfrt_dht.fill_tensor_with_constant.f32 %expected, %start 42.0 : f32

  %right = scf.for %i = %zero to %chunks step %one iter_args(%so_far = %zero) -> i32 : i32 {
    // The GPU reads page-locked memory directly.
    %chunk = weft_gpu.allocate_pinned f32 [65536]
    %filled = tfrt_dht.fill_tensor_with_constant.f32 %chunk, %start 1764.0 : f32
    %roots = func.call @process(%module, %steps, %chunk, %filled)
        : (!weft_gpu.module, i32, !tfrt_tensor.tensor, !tfrt.chain) -> !tfrt_tensor.tensor
    %same, %compared = tfrt_dht.tensor_equal.f32 %roots, %expected, %known
    %point = arith.extui %same : i1 to i32
    %count = arith.addi %so_far, %point : i32
    scf.yield %count : i32
  }
  tfrt.return %right : i32
}
