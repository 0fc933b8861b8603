// The shape rules and the reference kernels.
#include <gtest/gtest.h>

#include <complex>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <numbers>
#include <random>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cpp_tests/tensor_ops/evaluate.h"
#include "weft/kernels/ref/evaluate.h"

namespace weft::tensor {
namespace {

std::vector<std::string> LinesOf(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

std::string ErrorOf(const Op& op, const TensorType& each_operand) {
  const std::vector<TensorType> operands(op.def->least_operands, each_operand);
  return std::string(InferTypes(op, operands).status().message());
}

// Each line is "QUESTION -> ANSWER", in the notation of EvaluateText.
std::multimap<std::string, std::string> Cases() {
  std::multimap<std::string, std::string> cases;
  for (const auto& file : std::filesystem::directory_iterator("cpp_tests/tensor_ops/cases")) {
    for (const std::string& line : LinesOf(file)) {
      if (!line.empty() && line[0] != '#')
        cases.insert(std::pair<std::string, std::string>(absl::StrSplit(line, " -> ")));
    }
  }
  return cases;
}

// An error need only begin with its answer.
TEST(TensorOpsTest, EveryOpGivesItsHandWorkedAnswers) {
  std::set<std::string> computed;
  for (const auto& [question, wanted] : Cases()) {
    std::string answer = EvaluateText(question);
    if (wanted.starts_with("error: ")) answer.resize(wanted.size());
    EXPECT_EQ(answer, wanted) << question;
    if (absl::StrContains(answer, "] ")) computed.insert(question.substr(0, question.find(' ')));
  }
  for (const OpDef& def : AllOps())
    EXPECT_TRUE(computed.contains(std::string(def.name))) << def.name;
}

TEST(TensorOpsTest, TheTableIsInOrder) {
  for (const OpDef& def : AllOps()) {
    EXPECT_EQ(&AllOps()[static_cast<size_t>(def.code)], &def);
    EXPECT_EQ(FindOp(def.name), &def);
    EXPECT_TRUE(std::ranges::is_sorted(def.attributes, {}, &AttributeDef::name)) << def.name;
  }
  EXPECT_EQ(FindOp("weft_tensor.add"), nullptr);
}

TEST(TensorOpsTest, AnAttributeMustHaveItsNameAndKind) {
  EXPECT_EQ(ErrorOf(Op(OpCode::kElu).Set("alpha", int64_t{1}), {WEFT_DTYPE_F32, {2}}),
            "'alpha' must be a float, not an integer; given tensor<2xf32>");
  EXPECT_THROW(Op(OpCode::kElu).Set("beta", 1.0), StatusError);
}

TEST(TensorOpsTest, AnyByteButZeroIsTrueAndBecomesOne) {
  const std::vector<TensorType> types(2, {WEFT_DTYPE_I1, {3}});
  const std::vector<std::string> operands = {{2, 0, -1}, {1, 1, 4}};
  const auto result = [&](OpCode code) { return Evaluate(Op(code), types, operands, 'U')[0]; };
  EXPECT_EQ(result(OpCode::kAnd), std::string({1, 0, 1}));
  EXPECT_EQ(result(OpCode::kEqual), std::string({1, 0, 1}));
  EXPECT_EQ(result(OpCode::kConcat), std::string({1, 0, 1, 1, 1, 1}));
}

TEST(TensorOpsTest, RowsMayBeLongerThanABlock) {
  const std::vector<TensorType> types = {{WEFT_DTYPE_UI8, {2, 1000}}, {WEFT_DTYPE_UI8, {2, 1}}};
  std::vector<std::string> operands = {"", {1, 2}};
  std::string sums;
  for (int i = 0; i < 2000; ++i) {
    operands[0] += static_cast<char>(i % 251);
    sums += static_cast<char>((i % 251) + 1 + (i / 1000));
  }
  EXPECT_EQ(Evaluate(Op(OpCode::kAdd), types, operands, 'U')[0], sums);
}

// Ops with small attributes and operands, and now and then an extreme attribute. Most are wrong.
class RandomOps {
 public:
  int64_t Between(int64_t least, int64_t most) { return least + (engine_() % (most - least + 1)); }

  std::vector<TensorType> Operands(const OpDef& def) {
    rank_ = Between(0, 4);
    std::vector<TensorType> operands = {Type()};
    const auto count = Between(def.least_operands, std::min<size_t>(def.most_operands, 4));
    while (std::ssize(operands) < count) {
      TensorType type = Type();
      if (Between(0, 3) != 0) type.dtype = operands.back().dtype;
      if (Between(0, 1) == 0) type.dims = operands[0].dims;
      if (Between(0, 3) == 0) type.dims.resize(Between(0, rank_));
      operands.push_back(type);
    }
    return operands;
  }

  // To suit the last operands.
  Op Attributes(const OpDef& def) {
    Op op(def);
    for (size_t i = 0; i < def.attributes.size(); ++i) {
      if (!def.attributes[i].is_required && Between(0, 1) == 0) continue;
      name_ = def.attributes[i].name;
      std::visit([&](auto& value) { Fill(value); }, op.attributes[i]);
    }
    return op;
  }

  // Changes one attribute, or one extent wherever it occurs, or the first operand's element type.
  void Mutate(Question& question) {
    rank_ = std::ssize(question.types[0].dims);
    if (Op& op = question.op; !op.attributes.empty() && Between(0, 1) == 0) {
      const size_t i = Between(0, std::ssize(op.attributes) - 1);
      name_ = op.def->attributes[i].name;
      return std::visit([&](auto& value) { Fill(value); }, op.attributes[i]);
    }
    const TensorType from = {question.types[0].dtype, {Between(1, 4)}};
    TensorType to = {from.dtype, {Between(0, 5)}};
    if (Between(0, 3) == 0) Fill(to.dtype);
    for (TensorType& type : question.types) {
      if (type.dtype == from.dtype) type.dtype = to.dtype;
      for (int64_t& extent : type.dims)
        extent = extent == from.dims[0] && Between(0, 3) != 0 ? to.dims[0] : extent;
    }
  }

 private:
  TensorType Type() {
    TensorType type;
    Fill(type.dtype);
    while (std::ssize(type.dims) < rank_)
      type.dims.push_back(Between(0, 9) == 0 ? 0 : Between(1, 4));
    return type;
  }

  void Fill(int64_t& value) {
    using Limits = std::numeric_limits<int64_t>;
    constexpr std::array<int64_t, 4> kExtremes = {Limits::min(), Limits::max(), INT32_MAX,
                                                  1LL << 61};
    value = Between(0, 30) == 0 ? kExtremes[Between(0, 3)] : Between(Between(-3, 1), 3);
  }
  void Fill(double& value) { value = Between(1, 12) / 5.0; }
  void Fill(bool& value) { value = Between(0, 1) == 0; }
  void Fill(DType& value) { value = static_cast<DType>(Between(1, WEFT_DTYPE_COMPLEX128)); }
  void Fill(std::string& value) {
    std::vector<std::string> words = {"max",  "lp",     "reflect", "edge",
                                      "wrap", "linear", "cubic",   "nearest"};
    if (name_ == "padding") words = {"same_upper", "same_lower", "border", "reflection"};
    if (name_ == "aspect") words = {"not_larger", "not_smaller"};
    if (name_ == "reduction" || name_ == "aggregate") words = {"max", "min", "add", "mean"};
    if (name_ == "rounding") words = {"floor", "ceil", "round_prefer_ceil"};
    if (name_ == "coordinates")
      words = {"align_corners", "asymmetric", "half_pixel_symmetric", "align_corners_unrounded",
               "tf_crop_and_resize"};
    value = words[Between(0, std::ssize(words) - 1)];
  }
  template <typename T>
  void Fill(std::vector<T>& list) {
    const std::array<int64_t, 3> lengths = {1, rank_, std::max<int64_t>(rank_ - 2, 0)};
    list.resize(lengths[Between(0, 2)] * (name_ == "pads" || name_ == "roi" ? 2 : 1));
    for (T& item : list) Fill(item);
  }

  std::mt19937_64 engine_{5};
  int64_t rank_ = 0;
  std::string_view name_;
};

// Makes some attributes come from operands, and forgets some of their elements.
void MoveAttributesToOperands(Op& op, std::vector<TensorType>& operands, RandomOps& random) {
  for (size_t i = 0; i < op.attributes.size(); ++i) {
    if (!op.def->attributes[i].may_be_operand || random.Between(0, 1) == 0) continue;
    op.from_operands.emplace_back(op.def->attributes[i].name);
    Dims& dims = operands.emplace_back(WEFT_DTYPE_I64).dims;
    if (auto* integers = std::get_if<std::vector<int64_t>>(&op.attributes[i])) {
      dims = {std::ssize(*integers)};
      for (int64_t& each : *integers) each = random.Between(0, 1) == 0 ? kUnknown : each;
      continue;
    }
    if (auto* reals = std::get_if<std::vector<double>>(&op.attributes[i]))
      dims = {std::ssize(*reals)};
    op.attributes[i] = op.def->attributes[i].default_value;
  }
}

void ExpectDynamicRuleAgrees(Op op, std::vector<TensorType> operands, const TensorTypes& exact,
                             RandomOps& random) {
  using enum OpCode;
  // No rank may depend on a dynamic extent.
  if (op.def->code == kSqueeze && op.Get<std::vector<int64_t>>("axes").empty()) return;
  const bool has_coordinates = op.def->code == kGatherNd || op.def->code == kScatterNd;
  for (TensorType& operand : operands) {
    for (int64_t& extent : operand.dims) {
      if (!has_coordinates || &extent != &operands[1].dims.back())
        extent = random.Between(0, 2) == 0 ? kDynamic : extent;
    }
  }
  MoveAttributesToOperands(op, operands, random);
  Result<TensorTypes> vague = InferTypes(op, operands);
  ASSERT_TRUE(vague.ok()) << vague.status().message();
  for (size_t i = 0; i < exact.size(); ++i) {
    TensorType& type = (*vague)[i];
    for (size_t axis = 0; axis < std::min(type.rank(), exact[i].rank()); ++axis) {
      if (type.dims[axis] == kDynamic) type.dims[axis] = exact[i].dims[axis];
    }
    EXPECT_EQ(type.ToString(), exact[i].ToString());
  }
}

// Elements are often small, so that many indices are in range.
void ExpectKernelKeepsToItsMemory(const Op& op, const std::vector<TensorType>& types,
                                  RandomOps& random) {
  if (op.def->is_random && op.Get<int64_t>("seed") == -1) return;
  std::vector<std::string> operands;
  for (const TensorType& type : types) {
    std::string& bytes = operands.emplace_back(type.bytes(), 0);
    if (type.dtype > WEFT_DTYPE_F64 || random.Between(0, 2) == 0) {
      for (char& byte : bytes) byte = random.Between(0, 255);
      continue;
    }
    std::vector<double> numbers(type.elements());
    for (double& number : numbers) number = random.Between(-6, 7) / 4.0;
    const ConstantView view = {{WEFT_DTYPE_F64, type.dims}, numbers.data()};
    const std::vector<Constant> cast =
        *Evaluate(Op(OpCode::kCast).Set("to", type.dtype), {&view, 1});
    bytes.assign(reinterpret_cast<const char*>(cast[0].bytes.data()), bytes.size());
  }
  try {
    EXPECT_EQ(Evaluate(op, types, operands, 'U'), Evaluate(op, types, operands, '\xff'));
  } catch (const StatusError& error) {
    const auto begins = [&](const char* cause) {
      return error.status().message().starts_with(cause);
    };
    EXPECT_TRUE(op.def->code == OpCode::kAssert ||
                std::ranges::any_of(
                    std::array{"division by zero", "the index", "'count' is", "a tree", "the bins"},
                    begins))
        << error.what();
  }
}

// Returns whether the rule accepts it.
bool ExpectConsistent(const Op& op, const std::vector<TensorType>& operands, RandomOps& random) {
  const Result<TensorTypes> results = InferTypes(op, operands);
  if (!results.ok()) return false;
  EXPECT_EQ(results->size(), op.def->result_count);
  const TensorType& result = results->front();
  EXPECT_TRUE(result.is_static());
  EXPECT_TRUE(!op.def->is_view || result.bytes() == operands[0].bytes());
  ExpectDynamicRuleAgrees(op, operands, *results, random);
  if (result.elements() < 10000) ExpectKernelKeepsToItsMemory(op, operands, random);
  return true;
}

// Half of the tries are changes to a worked case, as chance alone rarely suits some ops.
TEST(TensorOpsTest, WhatARuleAcceptsSuitsItsDynamicFormAndItsKernel) {
  constexpr int kWanted = 400;
  std::map<const OpDef*, std::vector<Question>> worked;
  for (const auto& [text, answer] : Cases()) {
    const Question question = ParseQuestion(text);
    if (question.has_values && question.op.from_operands.empty() && !answer.starts_with("error") &&
        question.types[0].elements() != 0)
      worked[question.op.def].push_back(question);
  }
  RandomOps random;
  for (const OpDef& def : AllOps()) {
    SCOPED_TRACE(def.name);
    const std::vector<Question>& seeds = worked.at(&def);
    for (int accepted = 0; accepted < kWanted && !HasFailure();) {
      const std::vector<TensorType> operands = random.Operands(def);
      accepted += ExpectConsistent(random.Attributes(def), operands, random) ? 1 : 0;
      Question question = seeds[random.Between(0, std::ssize(seeds) - 1)];
      for (int64_t changes = random.Between(1, 4); changes != 0; --changes) random.Mutate(question);
      accepted += ExpectConsistent(question.op, question.types, random) ? 1 : 0;
    }
  }
}

std::vector<double> ResultOf(const Op& op, std::initializer_list<ConstantView> operands) {
  const std::vector<Constant> results = *Evaluate(op, operands);
  const auto* first = reinterpret_cast<const double*>(results[0].bytes.data());
  return {first, first + results[0].type.elements()};
}

TEST(TensorOpsTest, ADftOfAnyLengthIsTheSumThatDefinesIt) {
  RandomOps random;
  for (const int64_t length : {1, 2, 3, 5, 6, 8, 31, 64, 100, 257}) {
    std::vector<std::complex<double>> signal(length);
    for (auto& each : signal) each = {random.Between(-9, 9) / 4.0, random.Between(-9, 9) / 4.0};
    for (const bool inverse : {false, true}) {
      const auto found = ResultOf(Op(OpCode::kDft).Set("inverse", inverse),
                                  {{{WEFT_DTYPE_F64, {length, 2}}, signal.data()}});
      for (int64_t k = 0; k < length; ++k) {
        std::complex<double> sum;
        for (int64_t n = 0; n < length; ++n)
          sum += signal[n] * std::polar(inverse ? 1.0 / length : 1,
                                        (inverse ? 2 : -2) * std::numbers::pi * k * n / length);
        ASSERT_LT(std::abs(sum - std::complex(found[2 * k], found[(2 * k) + 1])), 1e-10) << length;
      }
    }
  }
}

TEST(TensorOpsTest, RandomNumbersHaveTheirMomentsAndRepeatOnlyWithASeed) {
  constexpr int64_t kCount = 40'000;
  const double first = 2;
  const double second = 5;
  for (const auto& [code, mean, variance] : {std::tuple(OpCode::kRandomUniform, 3.5, 0.75),
                                             std::tuple(OpCode::kRandomNormal, 2.0, 25.0)}) {
    const auto draw = [&](int64_t seed) {
      return ResultOf(Op(code).Set("seed", seed).Set("shape", std::vector{kCount}),
                      {{{WEFT_DTYPE_F64, {}}, &first}, {{WEFT_DTYPE_F64, {}}, &second}});
    };
    double sum = 0;
    double squares = 0;
    for (const double value : draw(7)) {
      sum += value;
      squares += (value - mean) * (value - mean);
    }
    EXPECT_NEAR(sum / kCount, mean, 4 * std::sqrt(variance / kCount));
    EXPECT_NEAR(squares / kCount, variance, 0.03 * variance);
    EXPECT_TRUE(draw(7) == draw(7));
    EXPECT_FALSE(draw(7) == draw(8));
    EXPECT_FALSE(draw(-1) == draw(-1));
  }
}

std::string Spell(const AttributeDef& attribute) {
  const auto spell = []<typename T>(const T& value) -> std::string {
    if constexpr (std::is_same_v<T, bool>)
      return value ? "true" : "false";
    else if constexpr (std::is_same_v<T, std::string>)
      return '"' + value + '"';
    else if constexpr (std::is_scalar_v<T>)
      return absl::StrCat(value);
    else
      return "[]";
  };
  return absl::StrCat("`", attribute.name,
                      attribute.is_required ? "" : "=" + std::visit(spell, attribute.default_value),
                      attribute.may_be_operand ? "`*" : "`");
}

TEST(TensorOpsTest, TheDocsGiveEachOpsElementTypesAndAttributes) {
  const std::vector<std::string> lines = LinesOf("docs/tensor-ops.md");
  for (const OpDef& def : AllOps()) {
    SCOPED_TRACE(def.name);
    const auto row = std::ranges::find_if(lines, [&](const std::string& line) {
      return line.starts_with("| ") &&
             line.find(absl::StrCat("`", def.name, "`")) < line.find(" | ");
    });
    ASSERT_NE(row, lines.end());
    const std::vector<std::string> cells = absl::StrSplit(*row, " | ");

    const std::string error = ErrorOf(Op(def), {WEFT_DTYPE_COMPLEX64, {1, 1, 1}});
    const std::pair<std::string, std::string> around =
        absl::StrSplit(error, "the elements must be ");
    const std::string& allowed = around.second;
    EXPECT_EQ(cells.at(1), allowed.empty() ? "any" : allowed.substr(0, allowed.find(',')));

    std::vector<std::string> attributes;
    for (const AttributeDef& attribute : def.attributes) attributes.push_back(Spell(attribute));
    EXPECT_EQ(cells.at(2), absl::StrJoin(attributes, ", "));
  }
}

}  // namespace
}  // namespace weft::tensor
