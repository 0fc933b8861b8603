// A warm eval into the caller's buffers takes nothing from the heap.
#include <gtest/gtest.h>

#include "weft/benchmarks/allocation_count.h"
#include "weft/graph.h"

namespace weft::graph {
namespace {

class AllocationTest : public testing::Test {
 protected:
  Instruction Parameter(const std::vector<int64_t>& lengths) {
    const Shape shape(WEFT_DTYPE_F32, lengths);
    const std::string name = "x" + std::to_string(parameters_.size());
    parameters_.emplace(name, Argument::Generate(shape));
    return main_.AddParameter(name, shape);
  }

  int64_t CountInWarmEvals() {
    program_.Compile("cpu");
    std::vector<Argument> outputs = program_.Eval(parameters_);
    const auto evaluate = [&] {
      for (int call = 0; call < 300; ++call) program_.EvalInto(parameters_, outputs);
    };
    evaluate();
    const int64_t before = bench::AllocationCount();
    evaluate();
    return bench::AllocationCount() - before;
  }

  Program program_{NewHost({.threads = 1})};
  Module main_ = program_.main_module();
  Parameters parameters_;
};

TEST_F(AllocationTest, InALayerWithTwoResults) {
  const Instruction hidden = main_.AddInstruction("dot", {Parameter({4, 16}), Parameter({16, 8})});
  main_.AddReturn(
      {main_.AddInstruction("softmax", {hidden}), main_.AddInstruction("relu", {hidden})});
  EXPECT_EQ(CountInWarmEvals(), 0);
}

TEST_F(AllocationTest, WithIntermediatesTooLargeForTheStack) {
  const Instruction x = Parameter({128, 128});
  main_.AddInstruction("add",
                       {main_.AddInstruction("exp", {x}), main_.AddInstruction("tanh", {x})});
  EXPECT_EQ(CountInWarmEvals(), 0);
}

TEST_F(AllocationTest, InALoopOverSmallTensors) {
  const Shape count(WEFT_DTYPE_I64);
  const Module body = program_.CreateModule("body");
  const Instruction iteration = body.AddParameter("iteration", count);
  const Instruction condition = body.AddParameter("condition", Shape(WEFT_DTYPE_I1));
  const Instruction value = body.AddParameter("value", Shape(WEFT_DTYPE_F32, {4, 4}));
  body.AddReturn(
      {condition, body.AddInstruction("weft_tensor.add",
                                      {value, body.AddInstruction({"convert", "{target_type: f32}"},
                                                                  {iteration})})});
  main_.AddInstruction("loop",
                       {main_.AddLiteral(Argument::Of<int64_t>({1}, {10})),
                        main_.AddLiteral(Argument::Of<bool>({1}, {true})), Parameter({4, 4})},
                       {body});
  EXPECT_EQ(CountInWarmEvals(), 0);
}

}  // namespace
}  // namespace weft::graph
