// The shape rules and the reference kernels.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <limits>
#include <random>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cpp_tests/tensor_ops/evaluate.h"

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

// Each line is "QUESTION -> ANSWER", in the notation of EvaluateText. An error need only begin with
// its answer.
TEST(TensorOpsTest, EveryOpGivesItsHandWorkedAnswers) {
  std::set<std::string> computed;
  for (const auto& file : std::filesystem::directory_iterator("cpp_tests/tensor_ops/cases")) {
    for (const std::string& line : LinesOf(file)) {
      if (line.empty() || line[0] == '#') continue;
      SCOPED_TRACE(line);
      const std::pair<std::string, std::string> sides = absl::StrSplit(line, " -> ");
      std::string answer = EvaluateText(sides.first);
      if (sides.second.starts_with("error: ")) answer.resize(sides.second.size());
      EXPECT_EQ(answer, sides.second);
      if (absl::StrContains(answer, "] ")) computed.insert(line.substr(0, line.find(' ')));
    }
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
    const auto count = Between(def.least_operands, std::min<size_t>(def.most_operands, 3));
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
    std::vector<std::string> words = {"max", "lp", "reflect", "edge", "wrap", "linear"};
    if (name_ == "padding") words = {"same_upper", "same_lower"};
    if (name_ == "rounding") words = {"floor", "ceil", "round_prefer_ceil"};
    if (name_ == "coordinates") words = {"align_corners", "asymmetric", "half_pixel_symmetric"};
    value = words[Between(0, std::ssize(words) - 1)];
  }
  template <typename T>
  void Fill(std::vector<T>& list) {
    const std::array<int64_t, 3> lengths = {1, rank_, std::max<int64_t>(rank_ - 2, 0)};
    list.resize(lengths[Between(0, 2)] * (name_ == "pads" ? 2 : 1));
    for (T& item : list) Fill(item);
  }

  std::mt19937_64 engine_{5};
  int64_t rank_ = 0;
  std::string_view name_;
};

void ExpectDynamicRuleAgrees(const Op& op, std::vector<TensorType> operands,
                             const TensorTypes& exact, RandomOps& random) {
  // Its rank would depend on the extents.
  if (op.def->code == OpCode::kSqueeze && op.Get<std::vector<int64_t>>("axes").empty()) return;
  for (TensorType& operand : operands) {
    for (int64_t& extent : operand.dims) extent = random.Between(0, 2) == 0 ? kDynamic : extent;
  }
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

void ExpectKernelKeepsToItsMemory(const Op& op, const std::vector<TensorType>& types,
                                  RandomOps& random) {
  std::vector<std::string> operands;
  for (const TensorType& type : types) {
    for (char& byte : operands.emplace_back(type.bytes(), 0)) byte = random.Between(0, 255);
  }
  if (op.def->code == OpCode::kGather) std::ranges::fill(operands[1], -1);
  try {
    EXPECT_EQ(Evaluate(op, types, operands, 'U'), Evaluate(op, types, operands, '\xff'));
  } catch (const StatusError& error) {
    const std::string_view message = error.status().message();
    EXPECT_TRUE(message == "division by zero" || message.starts_with("the index")) << message;
  }
}

TEST(TensorOpsTest, WhatARuleAcceptsSuitsItsDynamicFormAndItsKernel) {
  constexpr int kWanted = 150;
  RandomOps random;
  for (const OpDef& def : AllOps()) {
    SCOPED_TRACE(def.name);
    int accepted = 0;
    for (int tries = 0; accepted < kWanted && tries < 1000 * kWanted; ++tries) {
      const std::vector<TensorType> operands = random.Operands(def);
      const Op op = random.Attributes(def);
      const Result<TensorTypes> results = InferTypes(op, operands);
      if (!results.ok()) continue;
      ++accepted;
      ASSERT_EQ(results->size(), def.result_count);
      const TensorType& result = results->front();
      ASSERT_TRUE(result.is_static());
      ASSERT_TRUE(!def.is_view || result.bytes() == operands[0].bytes());
      ExpectDynamicRuleAgrees(op, operands, *results, random);
      if (result.elements() < 10000) ExpectKernelKeepsToItsMemory(op, operands, random);
    }
    EXPECT_EQ(accepted, kWanted);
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
                      "`");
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
