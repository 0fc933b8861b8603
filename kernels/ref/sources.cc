// The ops that read no more than a shape, two numbers or a condition.
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <numbers>
#include <random>
#include <span>
#include <string>

#include "weft/kernels/ref/families.h"
#include "weft/kernels/ref/formulas.h"
#include "weft/kernels/ref/walk.h"
#include "weft/kernels/ref/widened.h"

namespace weft::tensor::ref {
namespace {

uint64_t FreshSeed() {
  static std::atomic<uint64_t> next = [] {
    std::random_device device;
    return (uint64_t{device()} << 32) | device();
  }();
  return next++;
}

// A number in [0, 1). The standard fixes the engine's output, but not that of its distributions.
double Fraction(std::mt19937_64& engine) { return std::ldexp(engine() >> 11, -53); }

// By Box and Muller's method.
double Normal(std::mt19937_64& engine) {
  const double radius = std::sqrt(-2 * std::log(1 - Fraction(engine)));
  return radius * std::cos(2 * std::numbers::pi * Fraction(engine));
}

// A number in [low, high) that the type can hold.
double Uniform(std::mt19937_64& engine, DType dtype, double low, double high) {
  const double fraction = Fraction(engine);
  const double exact = (low * (1 - fraction)) + (high * fraction);
  alignas(double) std::array<std::byte, sizeof(double)> element;
  Store(&exact, dtype, element.data(), {0, 1});
  const double rounded = LoadFloat(dtype, element.data(), 0);
  return rounded == high ? low : rounded;
}

}  // namespace

Step MakeShape(const Problem& problem) {
  return Step::Of([dims = problem.operands[0].dims](const StepCall& call) {
    std::ranges::copy(dims, call.data<int64_t>(1));
  });
}

Step MakeRange(const Problem& problem) {
  const int64_t count = problem.results[0].elements();
  return VisitWide(problem.results[0].dtype, [&]<typename Wide>(Wide) {
    return WidenedStep(problem, 0, [count](const Widened& wide) {
      const Wide start = *wide.operand<Wide>(0);
      const Wide step = *wide.operand<Wide>(1);
      for (int64_t i = 0; i < count; ++i)
        wide.result<Wide>()[i] = Add(start, Multiply<Wide>(i, step));
    });
  });
}

Step MakeRandom(const Problem& problem) {
  const DType dtype = problem.results[0].dtype;
  const int64_t count = problem.results[0].elements();
  const int64_t seed = problem.op.Get<int64_t>("seed");
  const bool is_normal = problem.op.def->code == OpCode::kRandomNormal;
  return WidenedStep(problem, 0, [=](const Widened& wide) {
    std::mt19937_64 engine(seed == -1 ? FreshSeed() : seed);
    const double a = *wide.operand(0);
    const double b = *wide.operand(1);
    Progress progress(wide.call);
    for (double& value : std::span(wide.result(), count)) {
      value = is_normal ? a + (b * Normal(engine)) : Uniform(engine, dtype, a, b);
      progress.Add(1);
    }
  });
}

Step MakeAssert(const Problem& problem) {
  return Step::Of([count = problem.operands[1].elements(),
                   message = problem.op.Get<std::string>("message")](const StepCall& call) {
    if (std::ranges::count(std::span(call.data<uint8_t>(1), count), 0) != 0)
      throw StatusError({StatusCode::kInvalidArgument, message});
  });
}

}  // namespace weft::tensor::ref
