// ./dev bench tensor: what tensor programs cost through weft/graph.h, at one thread.
#include <array>
#include <cstdint>
#include <format>
#include <iostream>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "weft/benchmarks/allocation_count.h"
#include "weft/benchmarks/race.h"
#include "weft/benchmarks/report.h"
#include "weft/graph.h"

namespace weft::bench {
namespace {

using graph::Argument;
using graph::Instruction;
using graph::Program;
using Host = std::shared_ptr<const HostContext>;

constexpr int kRounds = 9;

graph::Shape F32(std::vector<int64_t> lengths) { return {WEFT_DTYPE_F32, std::move(lengths)}; }

struct Link {
  const char* name;
  bool is_binary;
};
// The cheapest ops come first. With y near 1, no chain of them overflows or underflows.
constexpr std::array kLinks = std::to_array<Link>({{"add", true},
                                                   {"sub", true},
                                                   {"mul", true},
                                                   {"div", true},
                                                   {"max", true},
                                                   {"min", true},
                                                   {"neg", false},
                                                   {"abs", false},
                                                   {"relu", false},
                                                   {"leaky_relu", false},
                                                   {"sigmoid", false},
                                                   {"tanh", false},
                                                   {"erf", false},
                                                   {"elu", false}});
constexpr auto kArithmetic = std::span(kLinks).first(10);

// Each op takes the result of the one before, and none is of the same kind as that one.
Program BuildChain(const Host& host, int length, std::span<const Link> links) {
  Program program(host);
  const graph::Module main = program.main_module();
  Instruction value = main.AddParameter("x", F32({16}));
  const Instruction y = main.AddParameter("y", F32({16}));
  std::minstd_rand random;
  for (size_t kind = 0; length > 0; --length) {
    const Link& link = links[kind];
    value = link.is_binary ? main.AddInstruction(link.name, {value, y})
                           : main.AddInstruction(link.name, {value});
    kind = (kind + 1 + (random() % (links.size() - 1))) % links.size();
  }
  return program;
}

Program CompileChain(const Host& host, int length, std::span<const Link> links) {
  Program program = BuildChain(host, length, links);
  program.Compile("cpu");
  return program;
}

void MeasureDispatch(const Host& host) {
  const Argument x = Argument::Generate(F32({16}));
  std::array<float, 16> near_one;
  for (size_t i = 0; i < near_one.size(); ++i) near_one[i] = 0.95F + (0.007F * i);
  const Argument y(F32({16}), near_one.data());
  std::array outputs = {Argument(F32({16}))};

  const Program arithmetic = CompileChain(host, 1000, kArithmetic);
  const Program mixed = CompileChain(host, 1000, kLinks);
  const Program add = CompileChain(host, 1, kArithmetic);
  const auto into_outputs = [&](const Program& program) -> Runner {
    return [&](int32_t runs, uint32_t input) {
      for (; runs > 0; --runs) program.EvalInto({{"x", x}, {"y", y}}, outputs);
      return input;
    };
  };
  const Runner with_new_result = [&](int32_t runs, uint32_t input) {
    for (; runs > 0; --runs) input += add.Eval({{"x", x}, {"y", y}}).size();
    return input;
  };
  const std::vector<Runner> runners = {into_outputs(arithmetic), into_outputs(mixed),
                                       into_outputs(add), with_new_result};
  const std::vector<double> ns = Race(runners, kRounds);
  const auto allocations = [](const Runner& runner) {
    const int64_t before = AllocationCount();
    runner(1000, 0);
    return static_cast<double>(AllocationCount() - before);
  };
  PrintHeading();
  Print("chain of 1,000 ops of 10 kinds on 16 elements, each op", ns[0] / 1000, "ns", "at most 25");
  Print("  with sigmoid, tanh, erf and elu among them", ns[1] / 1000, "ns", "");
  Print("  allocations in 1,000 evals into the caller's buffer", allocations(runners[1]), "", "0");
  Print("eval of one small add, into the caller's buffer", ns[2], "ns", "at most 150");
  Print("  allocations in 1,000 evals", allocations(runners[2]), "", "0");
  Print("eval of one small add, with a new result", ns[3], "ns", "at most 150");
}

void MeasureCompiling(const Host& host) {
  std::cout << std::format(
      "\n{:<12} {:>10} {:>10} {:>10}   us for each op, which should be level\n", "ops", "build",
      "compile", "first eval");
  const Argument x = Argument::Generate(F32({16}));
  for (const int length : {1'000, 10'000, 100'000}) {
    Program program(host);
    const double build = SecondsFor([&] { program = BuildChain(host, length, kLinks); });
    const double compile = SecondsFor([&] { program.Compile("cpu"); });
    const double eval = SecondsFor([&] { program.Eval({{"x", x}, {"y", x}}); });
    const double scale = 1e6 / length;
    std::cout << std::format("{:<12} {:>10.2f} {:>10.2f} {:>10.2f}\n", length, build * scale,
                             compile * scale, eval * scale)
              << std::flush;
  }
}

struct LargeOp {
  const char* title;
  const char* name;
  const char* attributes;
  std::vector<int64_t> input;
  std::optional<std::vector<int64_t>> constant;  // The second operand.
  double flops = 0;  // If 0, the rate counts the bytes of the operands and the result.
};

void MeasureLargeOp(const Host& host, const LargeOp& op) {
  const Argument x = Argument::Generate(F32(op.input));
  std::vector<double> ms;
  double bytes = 0;
  for (const char* target : {"ref", "cpu"}) {
    Program program(host);
    const graph::Module main = program.main_module();
    std::vector operands = {main.AddParameter("x", x.shape())};
    if (op.constant) operands.push_back(main.AddLiteral(Argument::Generate(F32(*op.constant), 1)));
    const graph::Operation operation(std::string("weft_tensor.") + op.name, op.attributes);
    operands.push_back(main.AddInstruction(operation, operands));
    bytes = 0;
    for (const Instruction& tensor : operands) bytes += tensor.shape().bytes();
    program.Compile(target);
    std::vector<Argument> outputs = program.Eval({{"x", x}});
    const Timing once = [&] { return SecondsFor([&] { program.EvalInto({{"x", x}}, outputs); }); };
    ms.push_back(Medians({once}, ms.empty() ? 3 : 15)[0] * 1e3);
  }
  std::cout << std::format("{:<40} {:>9.2f} {:>9.3f} {:>8.0f}x {:>7.1f} {}\n", op.title, ms[0],
                           ms[1], ms[0] / ms[1], (op.flops != 0 ? op.flops : bytes) / ms[1] / 1e6,
                           op.flops != 0 ? "GFLOP/s" : "GB/s")
            << std::flush;
}

void MeasureLargeOps(const Host& host) {
  const std::vector<int64_t> square = {1024, 1024};
  const std::vector<int64_t> image = {1, 64, 56, 56};
  const std::vector<LargeOp> ops = {
      {"matmul 512x512 by 512x512", "matmul", "", {512, 512}, {{512, 512}}, 2.0 * 512 * 512 * 512},
      {"matmul 12x64x64 by 12x64x64",
       "matmul",
       "",
       {12, 64, 64},
       {{12, 64, 64}},
       2.0 * 12 * 64 * 64 * 64},
      {"conv 3x3 of 64x56x56 to 64 channels",
       "conv",
       "{pads: [1, 1, 1, 1]}",
       image,
       {{64, 64, 3, 3}},
       2.0 * 64 * 56 * 56 * 64 * 9},
      {"max pool 3x3, stride 2, of 64x56x56", "pool",
       "{mode: max, window: [3, 3], strides: [2, 2]}", image},
      {"add 1024x1024 and 1024", "add", "", square, {std::vector<int64_t>{1024}}},
      {"tanh 1024x1024", "tanh", "", square},
      {"softmax 1024x1024", "softmax", "", square},
      {"reduce_sum 1024x1024, along rows", "reduce_sum", "{axes: [1]}", square},
      {"reduce_max 1024x1024, down columns", "reduce_max", "{axes: [0]}", square},
      {"transpose 1024x1024", "transpose", "", square}};
  std::cout << std::format("\n{:<40} {:>9} {:>9}\n", "f32", "ref, ms", "cpu, ms");
  for (const LargeOp& op : ops) MeasureLargeOp(host, op);
}

}  // namespace
}  // namespace weft::bench

int main(int argc, char** argv) try {
  using namespace weft::bench;  // NOLINT(google-build-using-namespace)
  const std::string part = argc == 2 ? argv[1] : "";
  if (argc > 2 || (argc == 2 && part != "dispatch" && part != "compile" && part != "ops")) {
    std::cerr << "usage: ./dev bench tensor [dispatch | compile | ops]\n";
    return 2;
  }
  const Host host = weft::graph::NewHost({.threads = 1});
  if (part.empty() || part == "dispatch") MeasureDispatch(host);
  if (part.empty() || part == "compile") MeasureCompiling(host);
  if (part.empty() || part == "ops") MeasureLargeOps(host);
} catch (const std::exception& error) {
  std::cerr << "tensor: " << error.what() << '\n';
  return 1;
}
