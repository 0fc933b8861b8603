// Test kernels that compute, pass on and print values at once.
#include <atomic>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>

#include "weft/kernels/print.h"
#include "weft/kernels/test/families.h"

namespace weft::test_kernels {
namespace {

struct Count3 {
  template <typename T>
  static std::tuple<T, T, T> Run(T n) {
    return {WrappingAdd<T>(n, 1), WrappingAdd<T>(n, 2), WrappingAdd<T>(n, 3)};
  }
};

int32_t Sum(int32_t first, Variadic<int32_t> rest) {
  for (const int32_t term : rest) first = WrappingAdd(first, term);
  return first;
}

int32_t SumAttributes(RemainingAttributes terms) {
  int32_t sum = 0;
  for (size_t i = 0; i < terms.size(); ++i) sum = WrappingAdd(sum, terms[i].As<int32_t>());
  return sum;
}

std::tuple<std::string, int32_t, int32_t, float> Flat(AnyAttribute tree) {
  return {std::string(tree[0][0].AsString()), tree[0][1][0].As<int32_t>(),
          tree[0][1][1].As<int32_t>(), tree[1][0].As<float>()};
}

std::string GetString(StringAttribute value) { return std::string(*value); }
// A loop that doubles a string would otherwise take all the machine's memory within seconds.
Result<std::string> AppendString(const std::string& a, const std::string& b) {
  if (a.size() + b.size() > size_t{256} << 20) {
    return Status(StatusCode::kResourceExhausted, "the string would pass the limit of 256 MiB");
  }
  return a + b;
}
bool StringEqual(const std::string& a, const std::string& b) { return a == b; }

void ForwardAll(Variadic<AsyncValue> operands, VariadicResults results) {
  results.SetAll(operands);
}
void Identity(Chain /*after*/, Variadic<AsyncValue> operands, VariadicResults results) {
  results.SetAll(operands);
}
Chain AsChain(AnyOperands /*awaited*/) { return {}; }
void Sink(AnyOperands /*awaited*/) {}

Chain PrintHello() {
  PrintLine({"hello host executor!"});
  return {};
}

Chain PrintString(const std::string& text) {
  PrintLine({"string = ", text});
  return {};
}

Chain PrintBool(Chain /*after*/, bool value) {
  PrintLine({value ? "true" : "false"});
  return {};
}

int32_t TestCost(AnyOperands /*awaited*/, Attribute<int64_t> id) {
  PrintLine({"id: ", std::to_string(*id)});
  return 0;
}

using Counter = std::atomic<int32_t>;

void CreateCounter(Output<Counter> /*zero*/) {}
Chain AddToCounter(Counter& counter, int32_t amount) {
  counter += amount;
  return {};
}
Chain IncrementCounter(Counter& counter) { return AddToCounter(counter, 1); }
std::pair<int32_t, Chain> ReadCounter(const Counter& counter) { return {counter.load(), {}}; }

struct Coordinate {
  int32_t x;
  int32_t y;
};

Coordinate CreateCoordinate(int32_t x, int32_t y) { return {x, y}; }
Chain PrintCoordinate(const Coordinate& point) {
  PrintLine({"(", std::to_string(point.x), ", ", std::to_string(point.y), ")"});
  return {};
}

}  // namespace

void AddValueKernels(KernelAdder& kernels) {
  kernels.AddPure<Count3>("tfrt_test.count3", TypeList<int32_t, int64_t>());
  kernels.Add({
      {"tfrt_test.sum", kKernel<&Sum>, WEFT_TRAIT_PURE},
      {"tfrt_test.sync_sum_attributes", kKernel<&SumAttributes>, WEFT_TRAIT_PURE},
      {"tfrt_test.flat", kKernel<&Flat>, WEFT_TRAIT_PURE},
      {"tfrt_test.get_string", kKernel<&GetString>, WEFT_TRAIT_PURE},
      {"tfrt_test.append_string", kKernel<&AppendString>, WEFT_TRAIT_PURE},
      {"tfrt_test.string_equal", kKernel<&StringEqual>, WEFT_TRAIT_PURE},
      {"tfrt_test.multi_arg_result", kKernel<&ForwardAll>, WEFT_TRAIT_PURE},
      {"tfrt_test.identity", kKernel<&Identity>, WEFT_TRAIT_PURE},
      {"tfrt_test.as_chain", kKernel<&AsChain>, WEFT_TRAIT_PURE},
      {"tfrt_test.print_hello", kKernel<&PrintHello>},
      {"tfrt_test.print_string", kKernel<&PrintString>},
      {"tfrt_test.print_bool", kKernel<&PrintBool>},
      {"tfrt_test.test_cost", kKernel<&TestCost>},
      {"tfrt_test.atomic.create.i32", kKernel<&CreateCounter>},
      {"tfrt_test.atomic.add.i32", kKernel<&AddToCounter>},
      {"tfrt_test.atomic.inc.i32", kKernel<&IncrementCounter>},
      {"tfrt_test.atomic.get.i32", kKernel<&ReadCounter>},
      {"tfrt_tutorial.create_coordinate", kKernel<&CreateCoordinate>, WEFT_TRAIT_PURE},
      {"tfrt_tutorial.print_coordinate", kKernel<&PrintCoordinate>},
      {"native_add", kKernel<&WrappingAdd<int32_t>>, WEFT_TRAIT_PURE},
      {"native_sink", kKernel<&Sink>},
      {"native_async_sink", kKernel<&AsChain>},
  });
}

}  // namespace weft::test_kernels
