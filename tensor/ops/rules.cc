#include "weft/tensor/ops/rules.h"

#include <string>

#include "absl/strings/str_join.h"

namespace weft::tensor::rules {

void RefuseWith(std::initializer_list<absl::AlphaNum> parts) {
  std::string message;
  for (const absl::AlphaNum& part : parts) message.append(part.Piece());
  throw StatusError({StatusCode::kInvalidArgument, message});
}

void CheckType(DType dtype, TypeSet allowed, std::string_view what) {
  if ((allowed >> dtype & 1) != 0) return;
  std::vector<std::string_view> kinds;
  if ((allowed & kBool) != 0) kinds.emplace_back("i1");
  if ((allowed & kIntegers) != 0) kinds.emplace_back("integers");
  if ((allowed & kFloats) != 0) kinds.emplace_back("floats");
  if ((allowed & kComplex) != 0) kinds.emplace_back("complex numbers");
  Refuse(what, " must be ", absl::StrJoin(kinds, " or "), ", not ", DTypeName(dtype));
}

DType CommonType(Operands operands, TypeSet allowed) {
  const DType dtype = operands[0].dtype;
  for (const TensorType& operand : operands) {
    if (operand.dtype != dtype)
      Refuse("the element types ", DTypeName(dtype), " and ", DTypeName(operand.dtype), " differ");
  }
  CheckType(dtype, allowed, "the elements");
  return dtype;
}

std::string_view Choice(const Op& op, std::string_view name,
                        std::initializer_list<std::string_view> choices) {
  const std::string_view value = op.Get<std::string>(name);
  if (std::ranges::count(choices, value) == 0)
    Refuse("'", name, "' is \"", value, "\", but must be one of ", absl::StrJoin(choices, ", "));
  return value;
}

void CheckLength(std::string_view name, size_t length, size_t wanted) {
  if (length != wanted) Refuse("'", name, "' must have length ", wanted, ", not ", length);
}

void CheckRank(size_t rank) {
  if (rank > WEFT_MAX_RANK) Refuse("the rank ", rank, " is above the limit of ", WEFT_MAX_RANK);
}

int64_t AtLeast(const Op& op, std::string_view name, int64_t least) {
  if (op.IsFromOperand(name)) return kDynamic;
  const int64_t value = op.Get<int64_t>(name);
  if (value < least)
    Refuse("'", name, least == 1 ? "' must be positive, not " : "' must not be negative, but is ",
           value);
  return value;
}

bool IsKnown(const Op& op, std::string_view name, size_t index) {
  return op.Get<Integers>(name)[index] != kUnknown || !op.IsFromOperand(name);
}

bool IsKnown(const Op& op, std::string_view name) {
  return !op.IsFromOperand(name) || std::ranges::count(op.Get<Integers>(name), kUnknown) == 0;
}

Dims ExtentsIn(const Op& op, std::string_view name) {
  const auto& listed = op.Get<Integers>(name);
  CheckRank(listed.size());
  Dims extents(listed.size(), kDynamic);
  for (size_t i = 0; i < listed.size(); ++i) {
    if (!IsKnown(op, name, i)) continue;
    if (listed[i] < 0) Refuse("'", name, "' holds the extent ", listed[i]);
    extents[i] = listed[i];
  }
  return extents;
}

void CheckDims(const TensorType& type, const Dims& wanted, std::string_view what) {
  if (!std::ranges::equal(type.dims, wanted, MayEqual))
    Refuse(what, " must be a ", TensorType{type.dtype, wanted}.ToString());
}

void CheckHasSpatialAxis(const TensorType& input) {
  if (input.rank() < 3) Refuse("the input needs a batch axis, a channel axis and a spatial axis");
}

void CheckOneElement(const TensorType& type, std::string_view what) {
  if (!MayEqual(Product(type.dims), 1)) Refuse(what, " must have one element");
}

size_t FromFront(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) Refuse("axis ", axis, " is out of range for rank ", rank);
  return axis < 0 ? axis + count : axis;
}

Dims DistinctAxes(const Integers& axes, size_t rank) {
  CheckRank(rank);
  AxisSet seen;
  Dims result;
  for (const int64_t given : axes) {
    const size_t axis = FromFront(given, rank);
    if (seen[axis]) Refuse("axis ", axis, " is named twice");
    seen[axis] = true;
    result.push_back(axis);
  }
  return result;
}

size_t AxisCount(const Op& op, size_t rank) {
  const size_t count = op.Get<Integers>("axes").size();
  if (count > rank) Refuse("'axes' has ", count, " elements, but the rank is ", rank);
  return count;
}

int64_t Plus(int64_t a, int64_t b) {
  int64_t sum = kDynamic;
  if (a != kDynamic && b != kDynamic && __builtin_add_overflow(a, b, &sum))
    Refuse("the extent ", a, " + ", b, " overflows i64");
  return sum;
}

int64_t Times(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  int64_t product = kDynamic;
  if (a != kDynamic && b != kDynamic && __builtin_mul_overflow(a, b, &product))
    Refuse("the extent ", a, " * ", b, " overflows i64");
  return product;
}

int64_t Product(std::span<const int64_t> extents) {
  int64_t product = 1;
  for (const int64_t extent : extents) product = Times(product, extent);
  return product;
}

void BroadcastInto(Dims& dims, std::span<const int64_t> other) {
  if (dims.size() < other.size()) dims.insert(dims.begin(), other.size() - dims.size(), 1);
  int64_t* extent = dims.data() + (dims.size() - other.size());
  for (const int64_t theirs : other) {
    int64_t& ours = *extent++;
    if (theirs == 1) continue;
    if (ours == 1 || ours == kDynamic) {
      ours = theirs;
    } else if (!MayEqual(ours, theirs)) {
      Refuse("the extents ", ours, " and ", theirs, " do not broadcast");
    }
  }
}

}  // namespace weft::tensor::rules
