// The table of ops. docs/tensor-ops.md says what each attribute means.
#include "weft/tensor/ops/op.h"

#include <algorithm>
#include <array>
#include <limits>

#include "weft/tensor/ops/rules.h"

namespace weft::tensor {
namespace rules {
namespace {

constexpr size_t kUnlimited = std::numeric_limits<size_t>::max();

template <TypeSet kAllowed>
TensorTypes Map(const Op& /*op*/, Operands operands) {
  return Elementwise(operands, kAllowed);
}
template <TypeSet kAllowed>
TensorTypes Test(const Op& /*op*/, Operands operands) {
  return Predicate(operands, kAllowed);
}
template <TypeSet kAllowed>
TensorTypes Fold(const Op& op, Operands operands) {
  return Reduce(op, operands, kAllowed);
}

class Table {
 public:
  Table();

  std::array<OpDef, kOpNames.size()> ops;

 private:
  [[gnu::noinline]] void Add(std::initializer_list<OpCode> codes, size_t least, size_t most,
                             Rule* rule, std::initializer_list<AttributeDef> attributes = {}) {
    for (const OpCode code : codes) {
      const auto index = static_cast<size_t>(code);
      ops[index] = {code, kOpNames[index], least, most, 1, attributes, false, rule};
    }
  }
  OpDef& operator[](OpCode code) { return ops[static_cast<size_t>(code)]; }
};

[[gnu::noinline]] AttributeDef Int(std::string_view name, int64_t value) { return {name, value}; }
[[gnu::noinline]] AttributeDef Flag(std::string_view name, bool value) { return {name, value}; }
[[gnu::noinline]] AttributeDef List(std::string_view name) { return {name, Integers()}; }
[[gnu::noinline]] AttributeDef Word(std::string_view name, const char* value) {
  return {name, std::string(value)};
}
[[gnu::noinline]] AttributeDef Required(AttributeDef attribute) {
  attribute.is_required = true;
  return attribute;
}

[[gnu::cold]] Table::Table() {
  using enum OpCode;
  Add({kAbs, kNeg, kSign, kRelu}, 1, 1, Map<kNumbers>);
  Add({kLeakyRelu}, 1, 1, Map<kFloats>, {{"alpha", 0.01}});
  Add({kElu}, 1, 1, Map<kFloats>, {{"alpha", 1.0}});
  Add({kSigmoid, kTanh, kExp, kLog, kSqrt, kRsqrt, kReciprocal, kErf, kFloor, kCeil, kRound, kSin,
       kCos},
      1, 1, Map<kFloats>);
  Add({kNot}, 1, 1, Map<kBool | kIntegers>);
  Add({kIsNan, kIsInf}, 1, 1, Test<kFloats>);
  Add({kCast}, 1, 1, Cast, {Required({"to", WEFT_DTYPE_F32})});

  Add({kAdd, kSub, kMul, kDiv, kPow}, 2, 2, Map<kNumbers>);
  Add({kRem}, 2, 2, Map<kNumbers>, {Flag("fmod", false)});
  Add({kMax, kMin}, 2, 2, Map<kReals>);
  Add({kAnd, kOr, kXor}, 2, 2, Map<kBool | kIntegers>);
  Add({kEqual, kLess, kLessEqual, kGreater, kGreaterEqual}, 2, 2, Test<kReals>);
  Add({kWhere}, 3, 3, Where);
  Add({kClip}, 3, 3, Map<kNumbers>);

  Add({kIdentity, kCopy}, 1, 1, Map<kAnyType>);
  Add({kReshape}, 1, 1, Reshape, {Flag("allow_zero", false), Required(List("shape"))});
  Add({kFlatten}, 1, 1, Flatten, {Int("axis", 1)});
  Add({kSqueeze}, 1, 1, Squeeze, {List("axes")});
  Add({kUnsqueeze}, 1, 1, Unsqueeze, {Required(List("axes"))});
  Add({kMatchDims}, 2, 2, MatchDims, {Int("count", -1)});
  for (const OpCode view : {kIdentity, kReshape, kFlatten, kSqueeze, kUnsqueeze, kMatchDims})
    (*this)[view].is_view = true;

  Add({kBroadcast}, 1, 1, Broadcast, {Required(List("shape"))});
  Add({kBroadcastLike}, 2, 2, BroadcastLike);
  Add({kTranspose}, 1, 1, Transpose, {List("permutation")});
  Add({kSlice}, 1, 1, Slice,
      {List("axes"), Required(List("ends")), Required(List("starts")), List("steps")});
  Add({kConcat}, 1, kUnlimited, Concat, {Int("axis", 0)});
  Add({kGather}, 2, 2, Gather, {Int("axis", 0)});
  Add({kPad}, 1, 2, Pad, {Word("mode", "constant"), Required(List("pads"))});
  Add({kResize}, 1, 1, Resize,
      {List("axes"),
       Word("coordinates", "half_pixel"),
       Word("mode", "nearest"),
       Word("rounding", "round_prefer_floor"),
       {"scales", std::vector<double>()},
       List("sizes")});

  Add({kMatmul}, 2, 2, Matmul);
  Add({kConv}, 2, 3, Conv,
      {List("dilations"), Int("groups", 1), Word("padding", "explicit"), List("pads"),
       List("strides")});
  Add({kPool}, 1, 1, Pool,
      {Flag("ceil_mode", false), Flag("count_include_pad", false), List("dilations"),
       Word("mode", "average"), Int("p", 2), Word("padding", "explicit"), List("pads"),
       List("strides"), Required(List("window"))});

  Add({kSoftmax, kLogSoftmax}, 1, 1, Softmax, {Int("axis", -1)});
  const AttributeDef keep_dims = Flag("keep_dims", true);
  Add({kReduceSum, kReduceMean, kReduceProd}, 1, 1, Fold<kNumbers>, {List("axes"), keep_dims});
  Add({kReduceMax, kReduceMin}, 1, 1, Fold<kReals>, {List("axes"), keep_dims});
  Add({kArgMax, kArgMin}, 1, 1, ArgExtreme,
      {Int("axis", 0), keep_dims, Flag("select_last_index", false)});
  Add({kTopK}, 1, 1, TopK, {Int("axis", -1), Required(Int("k", 1)), Flag("largest", true)});
  (*this)[kTopK].result_count = 2;
}

void CheckAttributeKinds(const Op& op) {
  constexpr std::array<std::string_view, std::variant_size_v<AttributeValue>> kKinds = {
      "an integer",         "a float",         "a boolean", "a string", "an element type",
      "a list of integers", "a list of floats"};
  for (size_t i = 0; i < op.def->attributes.size(); ++i) {
    const AttributeDef& attribute = op.def->attributes[i];
    const size_t wanted = attribute.default_value.index();
    const size_t given = op.attributes.at(i).index();
    if (given != wanted)
      Refuse("'", attribute.name, "' must be ", kKinds[wanted], ", not ", kKinds[given]);
  }
}

void CheckOperandCount(const OpDef& def, size_t count) {
  if (count >= def.least_operands && count <= def.most_operands) return;
  std::string wanted = std::to_string(def.least_operands);
  if (def.most_operands != def.least_operands)
    wanted +=
        def.most_operands == kUnlimited ? " or more" : " or " + std::to_string(def.most_operands);
  Refuse("it takes ", wanted, wanted == "1" ? " operand" : " operands", ", not ", count);
}

// Extents of 0 are left out of the size, so that no stride of an empty tensor overflows either.
void CheckTensor(const TensorType& type) {
  CheckType(type.dtype, kAnyType, "the elements");
  CheckRank(type.rank());
  auto bytes = static_cast<int64_t>(DTypeSize(type.dtype));
  for (const int64_t extent : type.dims) {
    if (extent < kDynamic) Refuse("the extent ", extent, " is negative");
    if (extent > 0 && __builtin_mul_overflow(bytes, extent, &bytes))
      Refuse("the size of a ", type.ToString(), " overflows i64");
  }
}

std::string DescribeOperands(Operands operands) {
  constexpr size_t kShown = 8;
  std::string text;
  for (const TensorType& operand : operands.first(std::min(operands.size(), kShown)))
    text.append(text.empty() ? "; given " : ", ").append(operand.ToString());
  if (operands.size() > kShown) absl::StrAppend(&text, " and ", operands.size() - kShown, " more");
  return text;
}

}  // namespace
}  // namespace rules

std::span<const OpDef> AllOps() {
  static const auto* const table = new rules::Table;
  return table->ops;
}

const OpDef* FindOp(std::string_view name) {
  const auto found = std::ranges::find(kOpNames, name);
  return found == kOpNames.end() ? nullptr : &AllOps()[found - kOpNames.begin()];
}

Op::Op(const OpDef& def) : def(&def) {
  attributes.reserve(def.attributes.size());
  for (const AttributeDef& attribute : def.attributes)
    attributes.push_back(attribute.default_value);
}

size_t Op::IndexOf(std::string_view name) const {
  const auto found = std::ranges::find(def->attributes, name, &AttributeDef::name);
  if (found == def->attributes.end()) rules::Refuse(def->name, " has no attribute '", name, "'");
  return found - def->attributes.begin();
}

Result<TensorTypes> InferTypes(const Op& op, std::span<const TensorType> operands) try {
  rules::CheckOperandCount(*op.def, operands.size());
  rules::CheckAttributeKinds(op);
  for (const TensorType& operand : operands) rules::CheckTensor(operand);
  TensorTypes results = op.def->infer(op, operands);
  for (const TensorType& result : results) rules::CheckTensor(result);
  return results;
} catch (const StatusError& error) {
  return Status(StatusCode::kInvalidArgument,
                std::string(error.status().message()) + rules::DescribeOperands(operands));
}

}  // namespace weft::tensor
