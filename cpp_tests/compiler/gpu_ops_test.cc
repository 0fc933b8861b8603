// The syntax of weft_gpu.*, and the files of code that a program names.
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "cpp_tests/compiler/support.h"
#include "weft/compiler/code_files.h"
#include "weft/compiler/piecewise.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

// `op` is on line 2.
std::string WithValues(std::string_view op) {
  return "func.func @f(%t: !weft_gpu.tensor, %m: !weft_gpu.module, %h: !tfrt_tensor.tensor, "
         "%c: !tfrt.chain, %n: i32, %i: index, %x: f32) {\n" +
         std::string(op) + " loc(\"op\":1:1)\ntfrt.return\n}";
}

TEST(GpuOpsTest, AShortFormIsItsQuotedFormWithDefaults) {
  for (const auto& [short_form, quoted] : {
           std::pair(R"(weft_gpu.allocate f32 [%i : index, 4])",
                     R"("weft_gpu.allocate"(%i) {device = 0 : i32, dtype = f32, shape = [-1, 4]}
                          : (index) -> !weft_gpu.tensor)"),
           {R"(weft_gpu.allocate_like %t)",
            R"("weft_gpu.allocate_like"(%t) {device = -1 : i32}
                 : (!weft_gpu.tensor) -> !weft_gpu.tensor)"},
           {R"(weft_gpu.matmul transposed %t, %t)",
            R"("weft_gpu.matmul"(%t, %t) {transpose_a = true, transpose_b = false}
                 : (!weft_gpu.tensor, !weft_gpu.tensor) -> !weft_gpu.tensor)"},
           {R"(weft_gpu.load_module ptx ["a", "b"])",
            R"("weft_gpu.load_module"() {code = "a\nb\n", device = 0 : i32, format = "ptx",
                 name = "inline.ptx", options = []} : () -> !weft_gpu.module)"},
           {R"(weft_gpu.launch %m "k" grid(%n : i32) block(8, 4) (%x : f32, out %t) after(%c))",
            R"("weft_gpu.launch"(%m, %n, %x, %t, %c)
                 {config = [-1, 1, 1, 8, 4, 1, 0], kernel = "k", writes = [1 : i32]}
                 : (!weft_gpu.module, i32, f32, !weft_gpu.tensor, !tfrt.chain) -> !weft_gpu.tensor)"},
       }) {
    std::string one_line = quoted;
    std::erase(one_line, '\n');
    EXPECT_TRUE(Compiled(WithValues(short_form)) == Compiled(WithValues(one_line))) << short_form;
  }
}

TEST(GpuOpsTest, IsPrintedInTheShortForm) {
  const std::string text = *Decompile(Compiled(kEveryForm));
  EXPECT_EQ(text.find("\"weft_gpu."), std::string::npos) << text;
  EXPECT_NE(
      text.find(R"("k" grid(%arg0, 1, 2) block(32, %arg1 : i32) shared(%arg0) (%arg1 : i32,)"),
      std::string::npos)
      << text;
}

TEST(GpuOpsTest, EveryOpBindsToItsKernel) {
  const size_t begin = kEveryForm.find("func.func @gpu");
  const std::string_view text =
      kEveryForm.substr(begin, kEveryForm.find("func.func", begin + 1) - begin);
  EXPECT_EQ(Load(text).functions().size(), 1);
  for (const WeftKernel* kernel : Host().ListKernels()) {
    const std::string name = kernel->name;
    EXPECT_TRUE(!name.starts_with("weft_gpu.") || text.find(name + " ") != std::string::npos)
        << name;
  }
}

TEST(GpuOpsTest, SaysWhatIsWrongWithAShortForm) {
  for (const auto& [op, message] : {
           std::pair("weft_gpu.alocate f32 [1]", "did you mean 'weft_gpu.allocate'?"),
           {"weft_gpu.allocate f32 [4, -1]", "2:27: custom op 'weft_gpu.allocate' expected a size"},
           {"weft_gpu.allocate f32 [9223372036854775808]", "expected a size from 0 to 2^63 - 1"},
           {"weft_gpu.allocate f32 [%n : i32]", "operand #0 must be i64, but got 'i32'"},
           {"weft_gpu.allocate i7 [1]", "'dtype' must be a scalar type, but got i7"},
           {"weft_gpu.allocate !tfrt.string [1]", "'dtype' must be a scalar type"},
           {"weft_gpu.allocate_like %t device(-1)", "expected a GPU's number"},
           {"weft_gpu.allocate f32 [1] {device = 1 : i32}", "its form is: TYPE [SIZES] device(N)"},
           {"weft_gpu.upload %h after(%c) device(1)", "2:30: custom op 'weft_gpu.upload' cannot"},
           {"weft_gpu.fill %t, %x", "expected a type after %x, as in '%x : f32'"},
           {"weft_gpu.fill %t, %c : !tfrt.chain", "operand #1 must be a scalar"},
           {"weft_gpu.copy %t, %t", "expected 'to'"},
           {"weft_gpu.load_module \"k.cu\"", "expected file, cuda, ptx or cubin"},
           {"weft_gpu.load_module cuda 1", "expected '[' or a string"},
           {"weft_gpu.load_module file \"k.c\"", "a path that ends in .cu, .ptx or .cubin"},
           {R"(weft_gpu.load_module file "k\00.cu")", "a path that ends in"},
           {R"(weft_gpu.load_module file "k.cu" {code = ""})", "both 'file' and 'code'"},
           {"weft_gpu.launch %m \"k\" grid(1, 2, 3, 4) ()", "'grid', which takes up to 3"},
           {"weft_gpu.launch %m \"k\" block(2) grid(1) ()", "after any grid, block and shared"},
           {"weft_gpu.launch %m \"k\" block(4, 0) ()", "has a block with no threads"},
           {"weft_gpu.launch %m \"k\" grid(%x : f32) ()", "operand #1 must be i32 or i64"},
           {"weft_gpu.launch %m \"k\" (out %x : f32)", "operand #1 must be !weft_gpu.tensor"},
           {"weft_gpu.launch %m \"k\" (%h : !tfrt_tensor.tensor)",
            "must be a GPU tensor, a scalar"},
           {"%z = tfrt.constant.complex128 1.0, 2.0 weft_gpu.launch %m \"k\" (%z : complex<f64>)",
            "a scalar of up to 8 bytes"},
           {"%y = weft_gpu.launch %m \"k\" (%t)", "cannot name an operation with no results"},
           {"\"k\"() : () -> !weft_gpu.stream", "the dialect has tensor, module"},
       }) {
    EXPECT_TRUE(IsRefused(WithValues(op), message));
  }
}

TEST(GpuOpsTest, SaysWhatIsWrongWithAQuotedForm) {
  const auto launch = [](const std::string& attributes, const std::string& results = "()") {
    return WithValues(R"("weft_gpu.launch"(%m, %t) {kernel = "k", )" + attributes +
                      "} : (!weft_gpu.module, !weft_gpu.tensor) -> " + results);
  };
  const std::string config = "config = [1, 1, 1, 1, 1, 1, 0]";
  EXPECT_TRUE(
      IsRefused(launch(config), "op:1:1: 'weft_gpu.launch' op requires attribute 'writes'"));
  EXPECT_TRUE(IsRefused(launch("config = [1], writes = []"), "must have 7 sizes, but has 1"));
  EXPECT_TRUE(IsRefused(launch("config = [-2], writes = []"), "array of i64, each -1 or more"));
  EXPECT_TRUE(IsRefused(launch(config + ", writes = [0]"), "must be an array of i32"));
  EXPECT_TRUE(IsRefused(launch(config + ", writes = [1 : i32]"), "positions of tensor arguments"));
  EXPECT_TRUE(IsRefused(launch(config + ", writes = [0 : i32]"), "results: expected 1, found 0"));
  EXPECT_TRUE(IsRefused(launch(config + ", writes = [0 : i32]", "i1"), "result #0 must be"));
  EXPECT_TRUE(IsRefused(WithValues(R"("weft_gpu.size"() : () -> i64)"), "expected an operand #0"));
  EXPECT_TRUE(IsRefused(WithValues(R"("weft_gpu.allocate_pinned"(%i) {dtype = f32, shape = []}
                                        : (index) -> !tfrt_tensor.tensor)"),
                        "too many operands: expected 0, found 1"));
}

class CodeFilesTest : public testing::Test {
 protected:
  CodeFilesTest() {
    fs::remove_all(root_);
    fs::create_directories(folder_ / "sub");
  }

  static void Write(const fs::path& path, std::string_view bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
  }
  static std::string Loading(const std::string& path) {
    return "weft_gpu.load_module file \"" + path + "\"";
  }
  Result<std::string> CompileThere(std::string_view ops) const {
    return Compile({"t.mlir", WithValues(ops), folder_.native()});
  }
  std::string ErrorOf(const std::string& path) const {
    return CompileThere(Loading(path)).status().ToString();
  }

  const fs::path root_ = fs::path(testing::TempDir()) / "code files é";
  const fs::path folder_ = root_ / "program";
};

TEST_F(CodeFilesTest, AFileIsEmbeddedAsIfItWereInline) {
  Write(folder_ / "sub/a b.CU", "\xEF\xBB\xBFone\rtwo\r");
  Write(folder_ / "k.Cubin", "\xEF\xBB\xBF\r");
  fs::create_symlink("sub/a b.CU", folder_ / "link.ptx");
  for (const auto& [path, code] : {std::pair("sub/a b.CU", R"(cuda ["one", "two"])"),
                                   {"sub/../link.ptx", R"(ptx "one\ntwo\n")"},
                                   {"k.Cubin", R"(cubin "\EF\BB\BF\0D")"}}) {
    const std::string op = std::string("weft_gpu.load_module ") + code + " name(\"" + path + "\")";
    EXPECT_TRUE(*CompileThere(Loading(path)) == Compiled(WithValues(op))) << path;
  }
}

TEST_F(CodeFilesTest, NothingIsReadWithoutAFolder) {
  Write(folder_ / "k.cu", "code");
  EXPECT_TRUE(IsRefused(WithValues(Loading(folder_ / "k.cu")), "the program has no folder"));
}

TEST_F(CodeFilesTest, NothingOutsideTheFolderIsRead) {
  fs::create_directory(root_ / "program2");
  Write(root_ / "program2/k.cu", "code");
  fs::create_symlink("../program2/k.cu", folder_ / "link.cu");
  fs::create_directory_symlink("../program2", folder_ / "away");
  for (const char* path : {"../program2/k.cu", "../missing.cu", "link.cu", "away/k.cu"})
    EXPECT_NE(ErrorOf(path).find("outside the program's folder"), std::string::npos) << path;
  EXPECT_NE(ErrorOf("missing/../link.cu").find("No such file"), std::string::npos);
  EXPECT_NE(ErrorOf(root_ / "program2/k.cu").find("must be relative"), std::string::npos);
}

TEST_F(CodeFilesTest, SaysWhyAFileCannotBeUsed) {
  ASSERT_EQ(mkfifo((folder_ / "pipe.cu").c_str(), 0600), 0);
  Write(folder_ / "empty.cu", "");
  Write(folder_ / "wide.cu", "\xFF\xFEk");
  Write(folder_ / "large.cubin", "");
  fs::resize_file(folder_ / "large.cubin", kMaxCodeFileBytes + 1);
  fs::create_symlink("loop.cu", folder_ / "loop.cu");
  for (const auto& [path, cause] : {std::pair<std::string, std::string>("none.cu", "No such file"),
                                    {"pipe.cu", "it is not a regular file"},
                                    {"empty.cu", "it is empty"},
                                    {"wide.cu", "the text is UTF-16"},
                                    {"loop.cu", "Too many levels"},
                                    {"large.cubin", "a program's code files may have at most"}}) {
    EXPECT_TRUE(ErrorOf(path).starts_with("op:1:1: cannot read '" + path + "': " + cause))
        << ErrorOf(path);
  }
}

TEST_F(CodeFilesTest, AFileThatALongFunctionNamesOftenIsStoredOnce) {
  constexpr size_t kFileBytes = size_t{4} << 20;
  Write(folder_ / "k.cu", std::string(kFileBytes, ' '));
  const std::string comment = "\n// " + std::string(kPieceSize / 40, '-') + "\n";
  std::string ops;
  for (int i = 0; i < 100; ++i)
    ops += comment + "%m" + std::to_string(i) + " = " + Loading(Repeat("./", i) + "k.cu");
  EXPECT_LT(CompileThere(ops)->size(), 2 * kFileBytes);
}

}  // namespace
}  // namespace weft
