// ./dev bench gpu: weft on a GPU, beside the same work written by hand for the driver.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <exception>
#include <filesystem>
#include <format>
#include <iostream>

#include "CLI/CLI.hpp"
#include "weft/benchmarks/gpu_support.h"

namespace weft::bench {
namespace {

// Only enough to check the benchmark itself.
constexpr GpuSizes kQuick = {
    .rounds = 1, .launches = 20, .copy_bytes = 1 << 20, .chunks = 3, .chunk_bytes = 4096};

bool Succeeds(const std::function<void()>& part) {
  try {
    part();
    return true;
  } catch (const std::exception& error) {
    std::cout << "failed: " << error.what() << '\n' << std::flush;
    return false;
  }
}

// A process can have only one driver. This one must not have started a thread yet.
bool SucceedsInChild(const std::function<void()>& part) {
  const pid_t child = fork();
  if (child == 0) std::_Exit(Succeeds(part) ? 0 : 1);
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int Main(int argc, char** argv) {
  CLI::App app(
      "Times weft's GPU layer beside hand-written code. A missed target is not a failure.");
  std::vector<std::string> only;
  bool quick = false;
  int rounds = 0;
  std::string root = std::filesystem::read_symlink("/proc/self/exe").string() + ".runfiles/weft";
  app.add_option("names", only, "Parts to run; by default all. Only \"launch\" needs no GPU")
      ->check(CLI::IsMember({"launch", "chain", "copy", "overlap"}));
  app.add_option("--rounds", rounds, "Turns that each side gets")->check(CLI::PositiveNumber);
  app.add_flag("--quick", quick, "Use tiny sizes, whose times mean nothing");
  app.add_option("--root", root, "The folder that has benchmarks/ and examples/");
  CLI11_PARSE(app, argc, argv);
  std::filesystem::current_path(root);
  GpuSizes sizes = quick ? kQuick : GpuSizes();
  if (rounds != 0) sizes.rounds = rounds;
  if (only.empty()) only = {"launch", "chain", "copy", "overlap"};

  bool passed = std::erase(only, "launch") == 0 || SucceedsInChild([&] { MeasureHostCost(sizes); });
  if (only.empty()) return passed ? 0 : 1;
  const std::string gpu = gpu::ListDevices()->front().name;
  std::cout << std::format("\n{:<50}  weft ms  peer ms   ratio        target\n", "On " + gpu);
  for (const auto& [name, part] : {std::pair("chain", &MeasureChain),
                                   {"copy", &MeasureCopies},
                                   {"overlap", &MeasureOverlap}}) {
    if (std::ranges::count(only, name) == 0) continue;
    passed &= Succeeds([&] {
      Require(gpu::TrimMemory());
      part(sizes);
    });
  }
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace weft::bench

int main(int argc, char** argv) {
  int status = 1;
  weft::bench::Succeeds([&] { status = weft::bench::Main(argc, argv); });
  return status;
}
