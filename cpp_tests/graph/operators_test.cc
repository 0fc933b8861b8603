// Every operator, against values that were worked out by hand.
#include <algorithm>
#include <cmath>
#include <span>
#include <sstream>

#include "cpp_tests/graph/support.h"

namespace weft::graph {
namespace {

// Sets of element types, as bits.
constexpr uint32_t kBools = 1 << kBool;
constexpr uint32_t kSigned = 0b1111 << WEFT_DTYPE_I8;
constexpr uint32_t kUnsigned = 0b1111 << WEFT_DTYPE_UI8;
constexpr uint32_t kFloats = 0b1111 << WEFT_DTYPE_F16;
constexpr uint32_t kNegatives = kSigned | kFloats;
constexpr uint32_t kNumbers = kNegatives | kUnsigned;
constexpr uint32_t kAll = kNumbers | kBools;

// Tensors are written "LENGTHS : ELEMENTS", divided by ';'. One with `#` for `:` is of i64.
struct Case {
  const char* name;
  const char* attributes;
  uint32_t types;
  const char* inputs;
  const char* outputs;
};

constexpr const char* kMatrix = "2 3 : 1 2 3 4 5 6";
constexpr const char* kImage = "1 1 3 3 : 1 2 3 4 5 6 7 8 9";

constexpr auto kCases = std::to_array<Case>({
    {"add", "", kNumbers, "2 : 1 2; 2 : 3 5", "2 : 4 7"},
    {"add", "", kNumbers, "0 2 :; 0 2 :", "0 2 :"},
    {"add", "", kNumbers, ": 1; : 2", ": 3"},
    {"sub", "", kNumbers, "2 : 7 5; 2 : 3 5", "2 : 4 0"},
    {"mul", "", kNumbers, "2 : 3 2; 2 : 3 5", "2 : 9 10"},
    {"div", "", kNumbers, "2 : 9 10; 2 : 3 5", "2 : 3 2"},
    {"div", "", kSigned, "2 : -7 7; 2 : 2 2", "2 : -3 3"},
    {"pow", "", kNumbers, "2 : 2 3; 2 : 5 0", "2 : 32 1"},
    {"max", "", kAll, "2 : 0 1; 2 : 1 0", "2 : 1 1"},
    {"min", "", kAll, "2 : 0 1; 2 : 1 1", "2 : 0 1"},
    {"equal", "", kAll, "2 : 0 1; 2 : 1 1", "2 : 0 1"},
    {"less", "", kAll, "3 : 0 1 1; 3 : 1 1 0", "3 : 1 0 0"},
    {"greater", "", kAll, "3 : 0 1 1; 3 : 1 1 0", "3 : 0 0 1"},
    {"logical_and", "", kAll, "3 : 2 2 0; 3 : 1 0 1", "3 : 1 0 0"},
    {"relu", "", kNegatives, "2 : -2 3", "2 : 0 3"},
    {"sigmoid", "", kFloats, "2 : 0 1", "2 : 0.5 0.7310586"},
    {"tanh", "", kFloats, "2 : 0 1", "2 : 0 0.7615942"},
    {"exp", "", kFloats, "2 : 0 1", "2 : 1 2.7182818"},
    {"log", "", kFloats, "2 : 1 2", "2 : 0 0.6931472"},
    {"sqrt", "", kFloats, "2 : 4 9", "2 : 2 3"},
    {"rsqrt", "", kFloats, "2 : 4 16", "2 : 0.5 0.25"},
    {"neg", "", kNegatives, "2 : -2 3", "2 : 2 -3"},
    {"abs", "", kNegatives, "2 : -2 3", "2 : 2 3"},
    {"erf", "", kFloats, "2 : 0 1", "2 : 0 0.8427008"},
    {"floor", "", kFloats, "2 : -1.5 2.5", "2 : -2 2"},
    {"floor", "", kSigned | kUnsigned, "1 : 3", "1 : 3"},
    {"identity", "", kAll, "2 : 1 0", "2 : 1 0"},
    {"contiguous", "", kAll, "2 : 1 0", "2 : 1 0"},
    {"leaky_relu", "", kFloats, "2 : -100 3", "2 : -1 3"},
    {"leaky_relu", "{\"alpha\": 5e-1}  // A comment.", kFloats, "1 : -4", "1 : -2"},
    {"elu", "", kFloats, "2 : -1 3", "2 : -0.6321206 3"},
    {"where", "", kAll, "2 : 2 0; 2 : 1 1; 2 : 0 0", "2 : 1 0"},
    {"clip", "", kNumbers, "3 : 1 4 9; 3 : 2 2 2; 3 : 5 5 5", "3 : 2 4 5"},
    {"convert", "{target_type: 9}", kAll, "2 : 0 1", "2 # 0 1"},
    {"convert", "{target_type: int64_type}", kFloats, "2 : -1.5 2.5", "2 # -1 2"},
    {"multibroadcast", "{out_lens: [2, 2]}", kAll, "2 : 0 1", "2 2 : 0 1 0 1"},
    {"multibroadcast", "", kAll, "1 : 1; 2 1 # 0 0", "2 1 : 1 1"},
    {"broadcast", "{out_lens: [2, 2]}", kAll, "2 : 0 1", "2 2 : 0 0 1 1"},
    {"broadcast", "{out_lens: [2, 2, 1], axis: 1}", kAll, "2 : 0 1", "2 2 1 : 0 1 0 1"},
    {"reshape", "{dims: [0, 1, -1]}", kNumbers, kMatrix, "2 1 3 : 1 2 3 4 5 6"},
    {"flatten", "", kAll, "1 2 2 : 0 1 1 0", "1 4 : 0 1 1 0"},
    {"transpose", "{permutation: [1, 0]}", kNumbers, kMatrix, "3 2 : 1 4 2 5 3 6"},
    {"squeeze", "{axes: [0]}", kAll, "1 2 1 : 0 1", "2 1 : 0 1"},
    {"unsqueeze", "{axes: [0, 2]}", kAll, "2 : 0 1", "1 2 1 : 0 1"},
    {"slice", "{axes: [1], starts: [-2], ends: [99]}", kNumbers, kMatrix, "2 2 : 2 3 5 6"},
    {"slice", "{axes: [0], starts: [2], ends: [1]}", kNumbers, kMatrix, "0 3 :"},
    {"concat", "", kAll, "1 1 : 1; 0 1 :; 2 1 : 0 1", "3 1 : 1 0 1"},
    {"gather", "", kNumbers, "3 : 7 8 9; 2 # -1 0", "2 : 9 7"},
    {"pad", "{pads: [1, 2]}", kAll, "1 : 1", "4 : 0 1 0 0"},
    {"pad", "{pads: [0, 1, 1, 0], value: 7}", kNumbers, "1 1 : 1", "2 2 : 7 1 7 7"},
    {"pad", "{pads: [2, 1], mode: 1}", kNumbers, "3 : 1 2 3", "6 : 3 2 1 2 3 2"},
    {"pad", "{pads: [2, 1], mode: edge}", kNumbers, "3 : 1 2 3", "6 : 1 1 1 2 3 3"},
    {"dot", "", kNumbers, "1 2 2 : 1 2 3 4; 1 2 1 : 5 6", "1 2 1 : 17 39"},
    {"dot", "", kNumbers, "2 0 :; 0 1 :", "2 1 : 0 0"},
    {"convolution", "", kNumbers, "1 1 2 3 : 1 2 3 4 5 6; 1 1 2 2 : 1 0 0 2", "1 1 1 2 : 11 14"},
    {"convolution", "{padding: [1], stride: [2]}", kNumbers, "1 1 3 : 1 2 3; 1 1 2 : 1 2",
     "1 1 2 : 2 8"},
    {"convolution", "{padding: [0, 1], dilation: [2]}", kNumbers, "1 1 3 : 1 2 3; 1 1 2 : 1 2",
     "1 1 2 : 7 2"},
    {"convolution", "{group: 2}", kNumbers, "1 2 1 : 2 3; 2 1 1 : 4 5", "1 2 1 : 8 15"},
    {"convolution", "{padding_mode: 1}", kNumbers, "1 1 2 : 1 2; 1 1 2 : 1 2", "1 1 2 : 2 5"},
    {"pooling", "{lengths: [2, 2]}", kFloats, kImage, "1 1 2 2 : 3 4 6 7"},
    {"pooling", "{mode: 1, lengths: [2, 2], stride: [2, 2], ceil_mode: true}", kNumbers, kImage,
     "1 1 2 2 : 5 6 8 9"},
    {"pooling", "{mode: max, lengths: [2, 2], dilations: [2, 2]}", kNumbers, kImage, "1 1 1 1 : 9"},
    {"pooling", "{mode: lpnorm, lengths: [2]}", kFloats, "1 1 2 : 3 4", "1 1 1 : 5"},
    {"pooling", "{lengths: [2], padding: [1]}", kFloats, "1 1 1 : 4", "1 1 2 : 4 4"},
    {"pooling", "{lengths: [2], padding: [1], count_include_pad: true}", kFloats, "1 1 1 : 4",
     "1 1 2 : 2 2"},
    {"softmax", "", kFloats, "1 2 1 : 0 1", "1 2 1 : 0.2689414 0.7310586"},
    {"logsoftmax", "", kFloats, "1 2 1 : 0 1", "1 2 1 : -1.3132617 -0.3132617"},
    {"reduce_sum", "{axes: [1]}", kNumbers, kMatrix, "2 1 : 6 15"},
    {"reduce_sum", "{axes: [0]}", kNumbers, "0 2 :", "1 2 : 0 0"},
    {"reduce_mean", "{axes: [-1]}", kNumbers, kMatrix, "2 1 : 2 5"},
    {"reduce_max", "{axes: [0]}", kNumbers, kMatrix, "1 3 : 4 5 6"},
    {"reduce_min", "{axes: [0, 1]}", kNumbers, kMatrix, "1 1 : 1"},
    {"argmax", "", kAll, "3 1 : 0 1 1", "1 1 # 1"},
    {"argmax", "{select_last_index: true}", kAll, "3 : 0 1 1", "1 # 2"},
    {"topk", "", kNumbers, kMatrix, "1 3 : 4 5 6; 1 3 # 1 1 1"},
    {"topk", "{k: 2, largest: false}", kNumbers, "3 : 5 9 2", "2 : 2 5; 2 # 2 0"},
    {"resize", "{scales: [1, 2]}", kNumbers, "2 2 : 1 2 3 4", "2 4 : 1 1 2 2 3 3 4 4"},
    {"resize", "{sizes: [3], mode: linear, coordinate_transformation_mode: align_corners}", kFloats,
     "2 : 1 3", "3 : 1 2 3"},
    {"resize", "{sizes: [4], nearest_mode: ceil}", kNumbers, "2 : 1 3", "4 : 1 3 3 3"},
    {"reduce_prod", "{axes: [1], keep_dims: false}", kNumbers, kMatrix, "2 : 6 120"},
    {"weft_tensor.add", "", kNumbers, "2 : 1 2; 1 : 3", "2 : 4 5"},
});

std::vector<Argument> Parse(const char* tensors, DType type) {
  std::vector<Argument> arguments;
  std::istringstream all(tensors);
  for (std::string text; std::getline(all, text, ';');) {
    std::istringstream in(text);
    Lengths lengths;
    for (int64_t length = 0; in >> length;) lengths.push_back(length);
    in.clear();
    const bool is_index = in.get() == '#';
    Numbers numbers;
    for (double number = 0; in >> number;) numbers.push_back(number);
    arguments.push_back(Make(Shape(is_index ? kI64 : type, lengths), numbers));
  }
  return arguments;
}

Shape Loosen(const Shape& shape) {
  return Shape::Dynamic(shape.type(), std::vector(shape.rank(), Dimension{0, 9}));
}

void ExpectClose(const Argument& actual, const Argument& expected) {
  ASSERT_EQ(actual.shape(), expected.shape());
  if (actual == expected) return;
  // The table gives seven digits.
  const Numbers numbers = NumbersOf(actual);
  for (size_t i = 0; const double wanted : NumbersOf(expected))
    EXPECT_NEAR(numbers[i++], wanted, 5e-7);
}

// One program applies the operator to each of its element types.
void Check(const Case& c, const char* target, bool is_dynamic) {
  SCOPED_TRACE(std::string(c.name) + c.attributes + (is_dynamic ? " dynamic on " : " on ") +
               target);
  Program program;
  const Module main = program.main_module();
  Parameters parameters;
  std::vector<Instruction> results;
  std::vector<Argument> expected;
  for (int bit = kBool; bit <= WEFT_DTYPE_F64; ++bit) {
    if ((c.types >> bit & 1) == 0) continue;
    std::vector<Instruction> inputs;
    for (const Argument& input : Parse(c.inputs, static_cast<DType>(bit))) {
      const std::string name = std::to_string(parameters.size());
      inputs.push_back(main.AddParameter(name, is_dynamic ? Loosen(input.shape()) : input.shape()));
      parameters.emplace(name, input);
    }
    results.push_back(main.AddInstruction({c.name, c.attributes}, inputs));
    for (const Argument& output : Parse(c.outputs, static_cast<DType>(bit)))
      expected.push_back(output);
  }
  main.AddReturn(results);
  program.Compile(target);
  const std::vector<Argument> outputs = program.Eval(parameters);
  const std::vector<Shape> promised = program.output_shapes();
  ASSERT_EQ(outputs.size(), expected.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    ExpectClose(outputs[i], expected[i]);
    EXPECT_TRUE(promised[i].Accepts(expected[i].shape())) << promised[i];
  }
}

TEST(OperatorsTest, GiveTheValuesWorkedOutByHand) {
  for (const Case& c : kCases) {
    for (const char* target : kTargets) {
      for (const bool is_dynamic : {false, true}) {
        EXPECT_EQ(ErrorOf([&] { Check(c, target, is_dynamic); }), "");
      }
    }
  }
}

TEST(OperatorsTest, RefuseWhatDoesNotFitAndLeaveTheProgramAsItWas) {
  constexpr auto kRefused = std::to_array<Case>({
      {"add", "", 0, "2 : 1 2; 1 : 1", "'add' on f32[2] and f32[1]: the lengths must match"},
      {"add", "", 0, "1 1 : 1; 1 : 1", "the lengths must match"},
      {"add", "", 0, "1 : 1; 1 # 1", "f32[1] and i64[1]: the element types f32 and i64 differ"},
      {"add", "", 0, "1 : 1", "it takes 2 inputs, not 1"},
      {"less", "", 0, "2 : 1 2; 1 : 1", "the lengths must match"},
      {"logical_and", "", 0, "2 : 1 2; 1 : 1", "the lengths must match"},
      {"logical_and", "", 0, "1 : 1; 1 # 1", "the element types must match"},
      {"where", "", 0, "1 : 1; 2 : 1 2; 2 : 1 2", "on f32[1], f32[2] and f32[2]: the lengths"},
      {"clip", "", 0, "2 : 1 2; 1 : 1; 1 : 1", "the lengths must match"},
      {"exp", "", 0, "1 # 1", "must be floats, not i64"},
      {"dot", "", 0, "2 1 1 : 1 2; 1 1 1 : 1", "equal lengths before the last two"},
      {"dot", "", 0, "1 : 1; 1 : 1", "one rank of at least 2"},
      {"dot", "", 0, "1 2 : 1 2; 1 1 : 1", "inner extents 2 and 1 differ"},
      {"reshape", "{dims: [-1, -1]}", 0, kMatrix, "'dims' may hold -1 only once"},
      {"broadcast", "{out_lens: [2], axis: 1}", 0, "2 : 1 2", "at axis 1"},
      {"broadcast", "{out_lens: [3, 3]}", 0, "2 : 1 2", "2 does not broadcast to 3"},
      {"multibroadcast", "", 0, "1 : 1", "needs either 'out_lens'"},
      {"convolution", "", 0, "1 : 1; 1 : 1; 1 : 1", "it takes 2 inputs, not 3"},
      {"softmax", "", 0, "2 : 1 2", "axis 1 is out of range"},
      {"get_tuple_elem", "", 0, "1 : 1", "must be a tuple"},
      {"if", "", 0, "1 : 1", "it takes 2 modules, not 0"},
      {"sigmiod", "", 0, "1 : 1", "did you mean 'sigmoid'?"},
      {"tfrt.add.i32", "", 0, "1 : 1", "has no shape function"},
  });
  for (const Case& c : kRefused) {
    Program program;
    std::vector<Instruction> inputs;
    for (const Argument& input : Parse(c.inputs, kF32)) {
      inputs.push_back(program.main_module().AddLiteral(input));
    }
    const std::string before = program.Print();
    EXPECT_REFUSED(program.main_module().AddInstruction({c.name, c.attributes}, inputs), c.outputs);
    EXPECT_EQ(program.Print(), before);
  }
}

TEST(OperatorsTest, ConvertNumbersItsTypesAndDefaultsToHalf) {
  Program program;
  const Module main = program.main_module();
  const Instruction x = main.AddParameter("x", Shape(kF32));
  std::string types;
  for (int number = 0; number < 12; ++number) {
    const Operation convert("convert", "{target_type: " + std::to_string(number) + "}");
    types.append(DTypeName(main.AddInstruction(convert, {x}).shape().type())).append(" ");
  }
  EXPECT_EQ(types, "i1 f16 f32 f64 ui8 i8 ui16 i16 i32 i64 ui32 ui64 ");
  EXPECT_EQ(main.AddInstruction("convert", {x}).shape(), Shape(WEFT_DTYPE_F16));
  EXPECT_EQ(main.AddInstruction({"convert", "{target_type: bf16}"}, {x}).shape().type(),
            WEFT_DTYPE_BF16);
}

TEST(OperatorsTest, DynamicLengthsAreNeverBroadcast) {
  for (const char* target : kTargets) {
    for (const char* name : {"add", "dot"}) {
      Program program;
      const Module main = program.main_module();
      const Shape shape = Shape::Dynamic(kF32, {{1, 4}, {2, 2}, {2, 2}});
      const std::vector inputs = {main.AddParameter("x", shape), main.AddParameter("y", shape)};
      const std::string line = ":" + std::to_string(__LINE__ + 1) + ":";
      EXPECT_EQ(main.AddInstruction(name, inputs).shape(), shape);
      program.Compile(target);
      const std::string error = ErrorOf([&] {
        program.Eval(
            {{"x", Argument(Shape(kF32, {3, 2, 2}))}, {"y", Argument(Shape(kF32, {1, 2, 2}))}});
      });
      EXPECT_TRUE(Contains(error, "operators_test.cc" + line));
      EXPECT_TRUE(Contains(error, "the extents 3 and 1 of axis 0 differ"));
    }
  }
}

}  // namespace
}  // namespace weft::graph
