#include "weft/gpu/module.h"

#include <atomic>
#include <filesystem>
#include <fstream>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include "weft/cpp_tests/executor/program_builder.h"
#include "weft/cpp_tests/gpu/fake/support.h"
#include "weft/gpu/compile/image.h"
#include "weft/gpu/completion.h"
#include "weft/kernel_runner_matchers.h"

namespace weft::gpu {
namespace {

using fake_cuda::Fake;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kSource = R"(
  struct Triple { double x, y, z; };
  extern "C" __global__ void set(int* x) { *x = 7; }
  extern "C" __global__ void mixed(char, short, float*, Triple) {}
  extern "C" __global__ void none() {}
  __global__ void mangled(int*) {})";

struct Attributes {
  std::string code = kSource;
  std::string format = "cuda";
  std::vector<std::string> options = {};
  int32_t device = 0;
};

class ModuleTest : public testing::Test {
 protected:
  ModuleTest() { EXPECT_THAT(RegisterGpuKernels(host_.kernels()), IsOk()); }
  void SetUp() override { WEFT_SKIP_WITHOUT_GPU(); }

  // Its @main gives the module of each op.
  Result<Program> Load(const std::vector<Attributes>& ops) {
    test::ProgramBuilder builder;
    const auto text = [&](std::string_view bytes) {
      return builder.Add({.kind = WEFT_ATTRIBUTE_STRING, .bytes = bytes});
    };
    builder.Function("main", {}, [&](test::Body& body) {
      test::Values modules;
      for (const Attributes& op : ops) {
        std::vector<AttributeId> options;
        for (const std::string& option : op.options) options.push_back(text(option));
        modules.push_back(body.Op1("weft_gpu.load_module", {}, "!weft_gpu.module",
                                   {{"code", text(op.code)},
                                    {"device", builder.Scalar(op.device)},
                                    {"format", text(op.format)},
                                    {"name", text("my.cu")},
                                    {"options", builder.Array(options)}}));
      }
      return modules;
    });
    return builder.Load(host_);
  }
  Function Main(const Attributes& op = {}) { return *Load({op})->Find("main"); }
  static AsyncValue Call(const Function& main) { return main.Call()->at(0); }
  static WeftGpuObject* HandleOf(const AsyncValue& module) { return module.Get<Module>().handle(); }

  Status FindError(const std::string& name, const Attributes& op = {}) {
    try {
      LoadedModule::Of(Call(Main(op)).Get<Module>()).Find(name);
      return {};
    } catch (const StatusError& error) {
      return error.status();
    }
  }

  static int32_t RunSet(const AsyncValue& module) {
    KernelRunner runner("weft_gpu.launch");
    runner.SetArgs(module, Tensor::Of<int32_t>({}, {0}));
    runner.AddArrayAttribute<int64_t>({1, 1, 1, 1, 1, 1, 0}).AddStringAttribute("set");
    return runner.AddArrayAttribute<int32_t>({0}).RunAndGetResult<Tensor>().Elements<int32_t>()[0];
  }

  // Keeps the one blocking thread busy until the promise is set or destroyed.
  std::promise<void> OccupyBlockingThread() {
    std::promise<void> release;
    std::promise<void> started;
    const auto occupy = [](const std::function<void()>& work, ExecutionContext context) {
      context.EnqueueBlocking(work);
    };
    EXPECT_THAT(host_.kernels().Add<occupy>("test.occupy"), IsOk());
    test::ProgramBuilder builder;
    builder.Function("main", {"!test.work"},
                     [](test::Body& body) { return body.Op("test.occupy", {0}, {}); });
    const AsyncValue work =
        MakeValue<std::function<void()>>([&started, released = release.get_future().share()] {
          started.set_value();
          released.wait();
        });
    EXPECT_THAT(builder.Load(host_)->Find("main")->Start({&work, 1}), IsOk());
    started.get_future().wait();
    return release;
  }

  std::atomic<int> diagnostics_ = 0;
  HostContext host_{{.threads = 2,
                     .blocking_threads = 1,
                     .on_diagnostic = [this](const Status& /*error*/) { ++diagnostics_; }}};
};

TEST_F(ModuleTest, LoadsSourcePtxAndCubins) {
  const int architecture = ListDevices()->at(0).architecture;
  const auto image = [&](const std::vector<std::string>& options) {
    return ImageRecipe({.code = kSource, .options = options}, architecture).Build(DiskCache(""));
  };
  EXPECT_EQ(RunSet(Call(Main())), 7);
  EXPECT_EQ(RunSet(Call(Main({image({"-arch=compute_75"}), "ptx"}))), 7);
  EXPECT_EQ(RunSet(Call(Main({image({}), "cubin"}))), 7);
}

TEST_F(ModuleTest, KnowsEachKernelsParameters) {
  const AsyncValue value = Call(Main());
  const LoadedModule& module = LoadedModule::Of(value.Get<Module>());
  EXPECT_THAT(module.Find("mixed").parameter_sizes, ElementsAre(1, 2, 8, 24));
  EXPECT_THAT(module.Find("none").parameter_sizes, IsEmpty());
  EXPECT_THAT(module.Find("_Z7mangledPi").parameter_sizes, ElementsAre(8));
}

TEST_F(ModuleTest, AnUnknownKernelGetsAdvice) {
  EXPECT_THAT(FindError("mxied"),
              StatusIs(StatusCode::kNotFound,
                       "the module 'my.cu' has no kernel 'mxied'; did you mean 'mixed'?"));
  EXPECT_THAT(FindError("mangled").message(),
              AllOf(HasSubstr("extern \"C\""), HasSubstr("_Z7mangledPi")));
  EXPECT_THAT(FindError("set", {.code = ""}).message(), HasSubstr("no __global__ function"));
}

TEST_F(ModuleTest, AKernelMayUseMoreThan48KibOfSharedMemory) {
  KernelRunner runner("weft_gpu.launch");
  runner.AddModuleArg(R"(extern "C" __global__ void far(int* x) {
    extern __shared__ int tile[];
    tile[*x] = 5;
    __syncthreads();
    *x = tile[15000];
  })");
  runner.SetArgs(Tensor::Of<int32_t>({}, {15000}));
  runner.AddArrayAttribute<int64_t>({1, 1, 1, 1, 1, 1, 60 << 10}).AddStringAttribute("far");
  EXPECT_THAT(runner.AddArrayAttribute<int32_t>({0}).RunAndGetResult<Tensor>(),
              TensorIs<int32_t>({}, ElementsAre(5)));
}

TEST_F(ModuleTest, ALaterCallIsReadyAtOnce) {
  const Function main = Main();
  ASSERT_THAT(Call(main), IsOk());
  const std::promise<void> release = OccupyBlockingThread();
  EXPECT_THAT(main.Start()->at(0), IsOk());
}

TEST_F(ModuleTest, CallsShareOneLoadThatCancellingTheFirstDoesNotStop) {
  const Function main = Main();
  std::promise<void> release = OccupyBlockingThread();
  const RequestContext request;
  const AsyncValue cancelled = main.Start({}, &request)->at(0);
  const std::vector<AsyncValue> others = {main.Start()->at(0), main.Start()->at(0)};
  request.Cancel();
  EXPECT_FALSE(others[0].IsReady());
  release.set_value();
  host_.Await(others);
  EXPECT_EQ(cancelled.status().code(), StatusCode::kCancelled);
  EXPECT_EQ(HandleOf(others[0]), HandleOf(others[1]));
  EXPECT_EQ(HandleOf(Call(main)), HandleOf(others[0]));
}

TEST_F(ModuleTest, RacingFirstUsesFromManyHostsLoadOnce) {
  WEFT_SKIP_WITHOUT_FAKE();
  std::vector<std::unique_ptr<KernelRunner>> runners(4);
  const Function main = Main();
  std::vector<std::jthread> threads;
  for (std::unique_ptr<KernelRunner>& runner : runners) {
    threads.emplace_back([&] {
      runner = std::make_unique<KernelRunner>("weft_gpu.load_module");
      runner->AddStringAttribute(kSource).AddAttribute(0).AddStringAttribute("cuda");
      runner->AddStringAttribute("my.cu").AddArrayAttribute<std::string>({});
      EXPECT_THAT(runner->TryRun(1), IsOk());
    });
    threads.emplace_back([&] { EXPECT_THAT(Call(main), IsOk()); });
  }
  threads.clear();
  EXPECT_EQ(Fake().CallCount("cuModuleLoadDataEx"), 1);
  EXPECT_EQ(Fake().CallCount("cuFuncLoad"), 4);
}

TEST_F(ModuleTest, OnlyEqualModulesAreShared) {
  const Program program = *Load({{}, {}, {.options = {"-DOTHER"}}});
  const std::vector<AsyncValue> modules = *program.Find("main")->Call();
  EXPECT_EQ(HandleOf(modules[0]), HandleOf(modules[1]));
  EXPECT_NE(HandleOf(modules[0]), HandleOf(modules[2]));
  EXPECT_EQ(HandleOf(modules[0]), HandleOf(Call(Main())));
}

TEST_F(ModuleTest, EachGpuHasItsOwn) {
  WEFT_SKIP_WITHOUT_GPUS(2);
  const std::vector<AsyncValue> modules = *Load({{}, {.device = 1}})->Find("main")->Call();
  EXPECT_EQ(modules[0].Get<Module>().device(), 0);
  EXPECT_EQ(modules[1].Get<Module>().device(), 1);
  EXPECT_EQ(RunSet(modules[1]), 7);
}

TEST_F(ModuleTest, AModuleIsUnloadedAfterItsLastUser) {
  WEFT_SKIP_WITHOUT_FAKE();
  const auto live_modules = [&] {
    host_.Quiesce();
    ReleaseNow();
    return Fake().Live().modules;
  };
  const size_t before = live_modules();
  AsyncValue module = Call(Main());
  EXPECT_EQ(live_modules(), before + 1);
  module = {};
  while (live_modules() != before) std::this_thread::yield();
}

TEST_F(ModuleTest, ANewProgramSeesAChangedHeaderWhileTheOldOneLives) {
  const std::string header = std::filesystem::absolute(testing::TempDir() + "value.h");
  const Attributes op = {"#include \"" + header + "\"\n" +
                         R"(extern "C" __global__ void set(int* x) { *x = VALUE; })"};
  std::ofstream(header) << "#define VALUE 1\n";
  const Function old_main = Main(op);
  EXPECT_EQ(RunSet(Call(old_main)), 1);
  EXPECT_EQ(HandleOf(Call(Main(op))), HandleOf(Call(old_main)));
  std::ofstream(header) << "#define VALUE 2\n";
  EXPECT_EQ(RunSet(Call(Main(op))), 2);
}

TEST_F(ModuleTest, EveryCallReportsAnErrorInTheSource) {
  const Function main = Main({.code = "\nnonsense"});
  for (int call = 1; call <= 3; ++call) {
    EXPECT_THAT(Call(main), StatusIs(StatusCode::kInvalidArgument, HasSubstr("my.cu(2): error")));
    host_.Quiesce();
    EXPECT_EQ(diagnostics_, call);
  }
}

TEST_F(ModuleTest, BadPtxShowsTheDriversLog) {
  const std::string ptx = ".version 8.0\n.target sm_75\n.address_size 64\n.entry broken( {";
  EXPECT_THAT(Call(Main({ptx, "ptx"})),
              StatusIs(StatusCode::kInvalidArgument,
                       AllOf(HasSubstr("cannot load 'my.cu'"), HasSubstr("CUDA_ERROR_INVALID_PTX"),
                             HasSubstr("syntax error"))));
}

TEST_F(ModuleTest, RunningOutOfMemoryIsNotRemembered) {
  WEFT_SKIP_WITHOUT_FAKE();
  for (const char* call : {"cuModuleLoadDataEx", "cuFuncLoad"}) {
    const Function main = Main({.options = {std::string("-D") + call}});
    Fake().FailCalls(call, CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT_THAT(Call(main), StatusIs(StatusCode::kResourceExhausted, HasSubstr(call)));
    EXPECT_THAT(Call(main), IsOk());
  }
}

TEST_F(ModuleTest, AMissingGpuIsNamed) {
  EXPECT_THAT(Call(Main({.device = 63})), StatusIs(StatusCode::kNotFound, HasSubstr("no GPU 63")));
}

TEST_F(ModuleTest, WrongAttributesFailTheProgramsLoad) {
  const auto refused = [](const char* why) {
    return StatusIs(StatusCode::kInvalidArgument, HasSubstr(why));
  };
  EXPECT_THAT(Load({{.format = "hip"}}), refused(R"("ptx" or "cubin", but is "hip")"));
  EXPECT_THAT(Load({{.format = "ptx", .options = {"-O3"}}}), refused("only the format \"cuda\""));
  EXPECT_THAT(Load({{.options = {"-DA", {"-D\0B", 4}}}}), refused("option 1 has a null"));

  KernelRunner runner("weft_gpu.load_module");
  runner.AddStringAttribute("").AddAttribute(0).AddStringAttribute("cuda").AddStringAttribute("x");
  EXPECT_THAT(runner.AddArrayAttribute<int32_t>({3}).TryRun(1),
              refused("option 0 must be a string, but is i32"));
  EXPECT_THAT(runner.diagnostics(), IsEmpty());
}

}  // namespace
}  // namespace weft::gpu
