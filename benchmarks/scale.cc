// ./dev bench scale: time and memory for programs of 100,000 and 1,000,000 kernels.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <exception>
#include <filesystem>
#include <format>
#include <fstream>
#include <functional>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>

#include "weft/benchmarks/on_weft.h"
#include "weft/benchmarks/shapes.h"

namespace weft::bench {
namespace {

// Runs `work` in a process of its own, and prints that process's peak memory if asked.
void InChild(const std::function<void()>& work, bool print_memory) {
  const pid_t child = fork();
  if (child == 0) {
    work();
    std::cout.flush();
    _exit(0);
  }
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) != child || status != 0)
    throw std::runtime_error("a step failed");
  if (print_memory)
    std::cout << std::format(" {:>7.0f}", static_cast<double>(usage.ru_maxrss) * 1024 / 1e6)
              << std::flush;
}

void PrintTimeOf(const std::function<void()>& work) {
  std::cout << std::format(" {:>8.1f}", SecondsFor(work) * 1e3);
}

std::string Read(const std::filesystem::path& path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

void Measure(const std::function<Shape()>& make) {
  const std::string stem =
      std::filesystem::temp_directory_path() / std::format("weft-scale-{}", getpid());
  InChild(
      [&] {
        const Shape shape = make();
        std::ofstream(stem + ".mlir") << shape.text;
        std::ofstream(stem + ".answer") << shape.graph.Evaluate(7);
        std::cout << std::format("{:<13} {:>8}", shape.name, shape.graph.steps.size());
      },
      false);
  InChild(
      [&] {
        PrintTimeOf([&] {
          std::ofstream(stem + ".weft") << Compile({"scale.mlir", Read(stem + ".mlir")}).value();
        });
      },
      true);
  InChild(
      [&] {
        const auto host = MakeHost(2);
        std::optional<Program> program;
        PrintTimeOf([&] { program = Program::LoadFile(*host, stem + ".weft").value(); });
        const auto call = [&, answer = std::stoul(Read(stem + ".answer"))] {
          if (static_cast<uint32_t>(program->Call<int32_t>("work", 7).value()) != answer)
            throw std::runtime_error("wrong answer");
        };
        PrintTimeOf(call);
        for (int warm_up = 0; warm_up < 3; ++warm_up) call();
        PrintTimeOf(call);
      },
      true);
  std::cout << '\n' << std::flush;
  for (const char* suffix : {".mlir", ".answer", ".weft"}) std::filesystem::remove(stem + suffix);
}

}  // namespace
}  // namespace weft::bench

int main() try {
  using namespace weft::bench;  // NOLINT(*-using-namespace)
  std::cout << "Milliseconds, and peak megabytes of the process that compiles and of the one that "
               "runs.\n\n"
               "shape          kernels  compile      MB     load 1st call  warm call    MB\n"
            << std::flush;
  for (const size_t kernels : {100'000, 1'000'000}) {
    Measure([=] { return Chain(kernels); });
    Measure([=] { return AsyncChain(kernels); });
    Measure([=] { return AsyncFan(kernels / 3); });
    Measure([=] { return RandomGraph(kernels * 88 / 100, 0, Step::kAsyncAdd); });
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
