// Submodules, `if`, `loop` and tuples.
#include <thread>

#include "cpp_tests/graph/support.h"

namespace weft::graph {
namespace {

class ControlFlowTest : public testing::TestWithParam<const char*> {
 protected:
  Module Returning(const char* name, const std::vector<Instruction>& values) {
    const Module module = program_.CreateModule(name);
    module.AddReturn(values);
    return module;
  }
  std::vector<Argument> Eval(bool flag, Parameters parameters = {}) {
    if (!program_.is_compiled()) program_.Compile(GetParam());
    parameters.emplace("flag", Argument(Shape(kBool), &flag));
    return program_.Eval(parameters);
  }
  Instruction Count(const Module& module, int64_t value) {
    return module.AddLiteral(count_, &value);
  }

  // Adds each iteration's number to a total while that is below `limit`, and scans the totals
  // twice.
  void AddTriangleLoop(const char* attributes, int64_t limit) {
    const Module body = program_.CreateModule("body");
    const Instruction iteration = body.AddParameter("iteration", count_);
    body.AddParameter("condition", Shape(kBool));
    const Instruction total =
        body.AddInstruction("add", {body.AddParameter("a_total", count_), iteration});
    body.AddReturn(
        {body.AddInstruction("less", {total, Count(main_, limit)}), total, total, total});
    main_.AddInstruction({"loop", attributes},
                         {main_.AddParameter("trips", count_), flag_, Count(main_, 1)}, {body});
  }
  std::vector<Numbers> Loop(double trips, bool flag = true) {
    std::vector<Numbers> numbers;
    for (const Argument& output : Eval(flag, {{"trips", Make(count_, {trips})}})) {
      numbers.push_back(NumbersOf(output));
    }
    return numbers;
  }

  const Shape count_ = Shape(kI64);
  Program program_;
  const Module main_ = program_.main_module();
  const Instruction flag_ = main_.AddParameter("flag", Shape(kBool));
};
INSTANTIATE_TEST_SUITE_P(Targets, ControlFlowTest, testing::ValuesIn(kTargets));

TEST_P(ControlFlowTest, BranchesReadTheirParentsValues) {
  const Shape square(kF32, {3, 3});
  std::vector<Module> branches;
  for (const char* name : {"yes", "no"}) {
    const Module& branch = branches.emplace_back(program_.CreateModule(name));
    branch.AddReturn({branch.AddInstruction("identity", {main_.AddParameter(name, square)})});
  }
  const Instruction tuple = main_.AddInstruction("if", {flag_}, branches);
  EXPECT_EQ(tuple.shape(), Shape::Tuple({square}));
  EXPECT_REFUSED(main_.AddInstruction({"get_tuple_elem", "{index: 1}"}, {tuple}),
                 "on (f32[3, 3]): the index is 1, but must be from 0 to 0");
  EXPECT_REFUSED(main_.AddInstruction("neg", {tuple}), "input 0 is a tuple");
  main_.AddReturn({main_.AddInstruction({"get_tuple_elem", "{index: 0}"}, {tuple})});

  const Parameters both = {{"yes", Make(square, Numbers(9, 1))},
                           {"no", Make(square, Numbers(9, -1))}};
  EXPECT_EQ(Eval(true, both), std::vector{both.at("yes")});
  EXPECT_EQ(Eval(false, both), std::vector{both.at("no")});
}

TEST_P(ControlFlowTest, OnlyOneBranchRunsAndParametersAreFedInNameOrder) {
  const Module subtract = program_.CreateModule("subtract");
  subtract.AddInstruction("sub",
                          {subtract.AddParameter("b", count_), subtract.AddParameter("a", count_)});
  const Module divide = program_.CreateModule("divide");
  divide.AddInstruction("div", {divide.AddParameter("b", count_), Count(divide, 0)});
  EXPECT_REFUSED(main_.AddInstruction("if", {flag_}, {subtract, divide}), "which makes 3, not 1");
  EXPECT_REFUSED(main_.AddInstruction("if", {flag_, flag_, flag_}, {subtract, divide}),
                 "the parameter 'b' of 'subtract' is i64 scalar, but is given i1 scalar");
  main_.AddInstruction("if", {flag_, Count(main_, 1), Count(main_, 10)}, {subtract, divide});
  EXPECT_EQ(Eval(true)[0], Make(count_, {9}));
  EXPECT_REFUSED(Eval(false), "control_flow_test.cc:");
}

TEST_P(ControlFlowTest, AResultsRangeHoldsForAnInputWiderThanItsParameter) {
  std::vector<Module> branches;
  for (const char* name : {"then", "else"}) {
    const Module branch = branches.emplace_back(program_.CreateModule(name));
    branch.AddReturn({branch.AddParameter("x", Shape::Dynamic(kF32, {{1, 4}}))});
  }
  const Instruction x = main_.AddParameter("x", Shape::Dynamic(kF32, {{1, 100}}));
  main_.AddInstruction("if", {flag_, x}, branches);
  const Argument result = Eval(true, {{"x", Argument(Shape(kF32, {9}))}})[0];
  EXPECT_TRUE(program_.output_shapes()[0].Accepts(result.shape()));
}

TEST_P(ControlFlowTest, ModulesNest) {
  Module inner = Returning("innermost", {Count(main_, 7)});
  const Instruction zero = Count(main_, 0);
  for (int depth = 1; depth < 64; ++depth) {
    const Module outer = program_.CreateModule("outer");
    outer.AddInstruction("if", {flag_}, {inner, Returning("other", {zero})});
    inner = outer;
  }
  main_.AddInstruction("if", {flag_}, {inner, Returning("other", {zero})});
  EXPECT_EQ(Eval(true)[0], Make(count_, {7}));
}

TEST_P(ControlFlowTest, BadModulesAreErrors) {
  const auto choose = [&](const Module& a, const Module& b) {
    main_.AddInstruction("if", {flag_}, {a, b});
  };
  const Module a = program_.CreateModule("a");
  const Instruction of_a = Count(a, 1);
  const Module b = Returning("b", {Count(main_, 2)});
  EXPECT_REFUSED(main_.AddReturn({of_a}), "'main' uses a value of 'a', which does not enclose it");
  EXPECT_REFUSED(choose(a, Returning("sibling", {of_a})), "'sibling' uses a value of 'a'");
  EXPECT_REFUSED(choose(a, a), "'a' is used twice");
  EXPECT_REFUSED(choose(a, main_), "cannot run inside itself");
  EXPECT_REFUSED(choose(a, program_.CreateModule("c")), "'c' is empty");
  EXPECT_REFUSED(choose(a, Program().CreateModule("c")), "not of this program");
  EXPECT_REFUSED(choose(a, Returning("c", {flag_})), "is i64 scalar in 'a', but i1 scalar in 'c'");
  EXPECT_REFUSED(choose(a, Returning("c", {flag_, flag_})), "is 1 in 'a', but 2 in 'c'");
  const Module reader = program_.CreateModule("reader");
  reader.AddInstruction("neg", {of_a});
  EXPECT_REFUSED(reader.AddInstruction("if", {flag_}, {a, b}), "'reader' uses a value of 'a'");
  EXPECT_REFUSED(program_.CreateModule("c").AddInstruction("if", {of_a}, {a, b}),
                 "'c' uses a value of 'a'");
  choose(a, b);
  EXPECT_REFUSED(choose(a, b), "'a' is used twice");
  EXPECT_REFUSED(Count(a, 3), "which an instruction has taken");
  EXPECT_EQ(Eval(false)[0], Make(count_, {2}));
}

TEST_P(ControlFlowTest, ALoopCarriesAndScansValues) {
  AddTriangleLoop("{max_iterations: 5, scan_output_directions: [0, 1]}", 7);
  EXPECT_EQ(program_.output_shapes()[1], Shape(kI64, {5, 1}));
  EXPECT_EQ(Loop(3), (std::vector<Numbers>{{4}, {1, 2, 4, 0, 0}, {4, 2, 1, 0, 0}}));
  EXPECT_EQ(Loop(99), (std::vector<Numbers>{{7}, {1, 2, 4, 7, 0}, {7, 4, 2, 1, 0}}));
  const std::vector<Numbers> untouched = {{1}, Numbers(5, 0), Numbers(5, 0)};
  EXPECT_EQ(Loop(-1), untouched);
  EXPECT_EQ(Loop(3, false), untouched);
}

TEST_P(ControlFlowTest, ALoopThatOutrunsItsStacksFails) {
  AddTriangleLoop("", 1000);
  EXPECT_EQ(Loop(10)[0], Numbers{46});
  EXPECT_REFUSED(Loop(11), "control_flow_test.cc:");
}

TEST_P(ControlFlowTest, AnAsyncEvalDoesNotWaitForOthersOfItsRequest) {
  const Module body = program_.CreateModule("body");
  body.AddParameter("iteration", count_);
  const Instruction condition = body.AddParameter("condition", Shape(kBool));
  body.AddReturn({condition, body.AddInstruction("neg", {body.AddParameter("value", count_)})});
  main_.AddInstruction("loop", {Count(main_, INT64_MAX), flag_, Count(main_, 7)}, {body});
  program_.Compile(GetParam());
  const RequestContext request;
  const auto start = [&](bool flag) {
    return program_.EvalAsync({{"flag", Make(Shape(kBool), {flag ? 1.0 : 0.0})}}, request);
  };
  auto endless = start(true);
  while (request.Finished().IsReady()) std::this_thread::yield();
  EXPECT_EQ(NumbersOf(start(false).get()[0]), Numbers{7});
  request.Cancel();
  EXPECT_REFUSED(endless.get(), "ancel");
}

TEST_P(ControlFlowTest, ACarriedValueMayGrow) {
  const Module body = program_.CreateModule("body");
  const Instruction iteration = body.AddParameter("iteration", count_);
  const Instruction condition = body.AddParameter("condition", Shape(kBool, {}));
  const Instruction list = body.AddParameter("list", Shape::Dynamic(kI64, {Dimension()}));
  body.AddReturn({condition, body.AddInstruction("concat", {list, iteration})});
  const auto loop = [&](const std::vector<Instruction>& inputs) {
    main_.AddInstruction("loop", inputs, {body});
  };
  const Instruction twelve = Count(main_, 12);
  EXPECT_REFUSED(loop({twelve, flag_}), "'body' needs 2 parameters");
  EXPECT_REFUSED(loop({flag_, flag_, twelve}), "the trip count must be one i64");
  EXPECT_REFUSED(loop({twelve, flag_, flag_}), "'list' of 'body' is i64[0..], but starts as i1");
  loop({twelve, flag_, twelve});
  EXPECT_EQ(NumbersOf(Eval(true)[0]), (Numbers{12, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
}

}  // namespace
}  // namespace weft::graph
