// Programs that measure the cost of dispatch, and the same work as plain graphs for the peers.
#ifndef WEFT_BENCHMARKS_SHAPES_H_
#define WEFT_BENCHMARKS_SHAPES_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace weft::bench {

struct Step {
  enum Kind : uint8_t { kAdd, kMinus, kMul, kLessEqual, kAsyncAdd };

  uint32_t Apply(const uint32_t* values) const;

  Kind kind;
  uint32_t left;
  uint32_t right;
};

// Value 0 is the input and value 1 a constant. Step i gives value i + 2, and the last is the
// result.
struct Graph {
  uint32_t Add(Step::Kind kind, uint32_t left, uint32_t right);
  uint32_t Evaluate(uint32_t input) const;

  uint32_t constant = 40503;
  std::vector<Step> steps;
};

struct Shape {
  std::string name;
  std::string unit;
  size_t units;  // In one run.
  Graph graph;   // With loops and calls unrolled.
  // Has @work(%x), and @main(%runs, %x), which feeds each result of @work back into it.
  std::string text;
};

// Each adds the last two values.
Shape Chain(size_t kernels);
// Each operand is one of the last 60 values.
Shape RandomGraph(size_t kernels, uint32_t seed, Step::Kind add = Step::kAdd);
Shape Loop(size_t iterations);
// The calls of a naive Fibonacci.
Shape Calls(uint32_t depth);
Shape AsyncChain(size_t tasks);
// Independent tasks, summed in pairs.
Shape AsyncFan(size_t tasks);

}  // namespace weft::bench

#endif  // WEFT_BENCHMARKS_SHAPES_H_
