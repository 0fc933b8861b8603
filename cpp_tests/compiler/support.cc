#include "cpp_tests/compiler/support.h"

#include "weft/gpu.h"
#include "weft/tensor_kernels.h"
#include "weft/test_kernels.h"

namespace weft {

constexpr std::string_view kEveryForm = R"mlir(
module attributes {tfrt.cost_threshold = 10 : i64} {
func.func private @native_add(%a: i32, %b: i32) -> i32 attributes {tfrt.native}
func.func @sync() -> i32 attributes {tfrt.sync} {
  %sum = "tfrt_test.sync_sum_attributes"() {a = 1 : i32} : () -> i32
  tfrt.return %sum : i32
}
func.func @scalars(%p: i1) -> i32 {
  %c = tfrt.new.chain
  %t = tfrt.constant.i1 1
  %n = tfrt.constant.i32 -7
  %u = tfrt.constant.ui64 18446744073709551615
  %h = tfrt.constant.bf16 0.5
  %nan = tfrt.constant.f32 0x7FC00001
  %z = tfrt.constant.complex64 1.5, -2.0
  %q, %r = tfrt.div.i32 %n, %n
  %three:3 = tfrt_test.count3.i32
      %q
  %s = tfrt.select.i32 %p, %three#0, %three#2
  %f = tfrt.cast.i32_to_f64 %s
  %le = "tfrt.lessequal.i32"(%q, %r, %c) : (i32, i32, !tfrt.chain) -> i1
  %d = tfrt.get_device %c {device_name = "CPU:0"}
  %text = tfrt_test.get_string {value = "a \"b\"\n// }"}
  %cost = tfrt_test.test_cost %n {id = 3 : i64, _tfrt_cost = 5 : i64} : i32
  %m = tfrt.merge.chains %c, %n : !tfrt.chain, i32
  tfrt.print.i32 %s, %m
  tfrt.return %s : i32
}
func.func @control(%p: i1, %n: i32, %m: i32, %c: !tfrt.chain) {
  %a = tfrt.call @same(%n) {tfrt.nonstrict} : (i32) -> i32
  %b = tfrt.once @same(%a) : (i32) -> (i32)
  %d = tfrt.cond %p @same @same (%b) : (i32) -> (i32)
  %e = tfrt.case %n [@same, @same] (%d) : (i32) -> (i32)
  %w = tfrt.while %p @step(%e) parallel_iterations(2) : (i32) -> (i32)
  %i = tfrt.if %p, %w : (i32) -> i32 {
    tfrt.return %w : i32
  } else {
    %i = tfrt.add.i32 %w, %w
    tfrt.return %i : i32
  }
  tfrt.if %p : () -> () { tfrt.return }
  %r:2 = tfrt.repeat.i32 %n, %c, %i : !tfrt.chain, i32 {
    tfrt.return %c, %i : !tfrt.chain, i32
  }
  "tfrt_test.do.async"(%r#1, %r#1) ({
  ^entry(%first: i32, %second: i32):
    tfrt.return
  }) : (i32, i32) -> ()
  %y = tfrt_test.do.async %n : (i32) -> (i32) { tfrt.return %n : i32 }
  tfrt.parallel_for.i32 %n to %m fixed %n, %c : !tfrt.chain { tfrt.return %c : !tfrt.chain }
  tfrt.parallel_call.i32 %n to %m fixed %n @block()
  tfrt_test.benchmark "tag"(%y : i32) max_count = 2, duration_secs = 1 { tfrt.return %y : i32 }
  tfrt.return
}
func.func @same(%n: i32) -> i32 { tfrt.return %n : i32 }
func.func @block(%lo: i32, %hi: i32) { tfrt.return }
func.func @step(%n: i32) -> (i32, i1) {
  %stop = tfrt.constant.i1 false
  tfrt.return %n, %stop : i32, i1
}
func.func @tensors(%c: !tfrt.chain) {
  %s = ts.build_shape [4 : i64, 5]
  %p = ts.build_partial_shape []
  %f = ts.as_fixed_rank_shape.2 %s
  ts.print_fixed_rank_shape.2 %f, %c
  %t = tfrt_dht.create_uninitialized_tensor.i32.1 [2 : i64]
  %d = tfrt_dht.fill_tensor_with_constant.i32 %t, %c 9 : i32
  %e = tfrt_dht.set_tensor_with_constant_values.i32 %t, %d [1 : i32, 2 : i32]
  %same, %g = tfrt_dht.tensor_equal.i32 %t, %t, %e
  tfrt.return
}
func.func @gpu(%n: i64, %m: i32, %x: f32, %c: !tfrt.chain) {
  %host = weft_gpu.allocate_pinned f32 [%n, 4]
  %a = weft_gpu.upload %host device(1) after(%c, %c)
  %b = weft_gpu.allocate complex<f32> [] device(2) {my.note}
  %like = weft_gpu.allocate_like %a
  %filled = weft_gpu.fill %like, %x : f32
  %copy = weft_gpu.copy %filled to %b
  %product = weft_gpu.matmul %a, transposed %copy
  %lines = weft_gpu.load_module cuda [
    "extern \"C\" __global__ void k() {  // }",
    "",
    "}"] name("k.cu") options("-DA", "-DB=\"b\"") device(1)
  %bytes = weft_gpu.load_module cubin "\7FELF\00\n"
  weft_gpu.launch %bytes "k" ()
  %y, %z = weft_gpu.launch %lines "k" grid(%n, 1, 2) block(32, %m : i32) shared(%n)
      (%m : i32, out %a, %c : !tfrt.chain, %b,
       out %product) after(%c)
  %done = weft_gpu.wait %y
  %size = weft_gpu.size %z
  %shape = weft_gpu.shape %z
  %back = weft_gpu.download %z after(%done)
  tfrt.return
}
func.func @attributes(%made_up: !my.label<"x">) {
  "plain"() <{property = 1}> {unit, type = complex<f32>, callee = @same, packed = array<i16: 1, -2>,
      nested = [[1 : ui8], [1 : ui8], [], "s", [2.5 : f16, [true]]]} : () -> () loc("name")
  "demo.dense"() {a = dense<[true, false, true]> : tensor<3xi1>, b = dense<7> : tensor<9x9xi64>,
      c = dense<(1.0, 2.0)> : tensor<complex<f64>>, d = dense<> : tensor<0x3xf32>,
      e = dense<true> : tensor<99xi1>} : () -> () loc(fused["a", "f.py":1:2, "b"])
  tfrt.return loc(unknown)
}
}
)mlir";

std::string Compiled(std::string_view text) { return *Compile({"t.mlir", text}); }

testing::AssertionResult IsRefused(std::string_view text, std::string_view message) {
  const std::string errors = Compile({"t.mlir", text}).status().ToString();
  if (errors.find(message) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "wanted '" << message << "', but got: " << errors;
}

std::string InFunction(std::string_view body) {
  return "func.func @f(%p: i1, %n: i32, %x: f32) {\n" + std::string(body) + "\ntfrt.return\n}\n";
}

std::string Repeat(std::string_view text, size_t count) {
  std::string repeated;
  for (size_t i = 0; i < count; ++i) repeated += text;
  return repeated;
}

const HostContext& Host() {
  struct WithKernels : HostContext {
    WithKernels() : HostContext({.single_threaded_queue = true}) {
      for (const auto add :
           {RegisterBasicKernels, RegisterTestKernels, RegisterTensorKernels, RegisterGpuKernels}) {
        EXPECT_TRUE(add(kernels()).ok());
      }
    }
  };
  static const WithKernels host;
  return host;
}

}  // namespace weft
