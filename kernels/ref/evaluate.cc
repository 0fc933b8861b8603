#include "weft/kernels/ref/evaluate.h"

#include <algorithm>

#include <string>
#include <variant>

#include "absl/strings/str_cat.h"
#include "weft/kernels/ref/elements.h"
#include "weft/kernels/tensor/step.h"
#include "weft/tensor/ops/geometry.h"

namespace weft::tensor {
namespace {

std::vector<int64_t> IntegersOf(const ConstantView& operand, int64_t length) {
  std::vector<int64_t> integers(length);
  ref::Load(operand.type.dtype, operand.elements, {0, length}, integers.data());
  if (!ref::IsSigned(operand.type.dtype))
    std::ranges::replace_if(integers, [](int64_t bits) { return bits < 0; }, INT64_MAX);
  return integers;
}

std::vector<double> RealsOf(const ConstantView& operand, int64_t length) {
  std::vector<double> reals(length);
  if (ref::IsFloat(operand.type.dtype)) {
    ref::Load(operand.type.dtype, operand.elements, {0, length}, reals.data());
  } else {
    std::ranges::copy(IntegersOf(operand, length), reals.begin());
  }
  return reals;
}

void CheckAgainstKnown(std::string_view name, std::span<const int64_t> known,
                       std::span<const int64_t> given) {
  for (size_t i = 0; i < known.size(); ++i) {
    if (known[i] == kUnknown || known[i] == given[i]) continue;
    throw StatusError({StatusCode::kInvalidArgument,
                       absl::StrCat("element ", i, " of '", name, "' is written as ", known[i],
                                    ", but its operand gives ", given[i])});
  }
}

void Spend(size_t& bytes_left, size_t bytes) {
  if (bytes > bytes_left)
    throw StatusError({StatusCode::kResourceExhausted, "the tensors are too large to evaluate"});
  bytes_left -= bytes;
}

}  // namespace

Status BindAttribute(Op& op, std::string_view name, const ConstantView& operand) try {
  const auto length = static_cast<int64_t>(AttributeLength(op, name, operand.type));
  AttributeValue& value = op.attributes[op.IndexOf(name)];
  if (auto* list = std::get_if<std::vector<int64_t>>(&value)) {
    std::vector<int64_t> given = IntegersOf(operand, length);
    if (op.IsFromOperand(name)) CheckAgainstKnown(name, *list, given);
    *list = std::move(given);
  } else if (std::holds_alternative<int64_t>(value)) {
    value = IntegersOf(operand, 1)[0];
  } else if (std::holds_alternative<double>(value)) {
    value = RealsOf(operand, 1)[0];
  } else {
    value = RealsOf(operand, length);
  }
  const auto found = std::ranges::find(op.from_operands, name);
  if (found != op.from_operands.end()) op.from_operands.erase(found);
  return {};
} catch (const StatusError& error) {
  return error.status();
}

Result<Op> BindAttributes(Op op, std::span<const ConstantView> operands) {
  for (const ConstantView& operand : operands)
    WEFT_RETURN_IF_ERROR(BindAttribute(op, op.from_operands.at(0), operand));
  return op;
}

Result<std::vector<Constant>> Evaluate(const Op& op, std::span<const ConstantView> operands,
                                       size_t byte_limit) try {
  std::vector<TensorType> types;
  for (const ConstantView& operand : operands) types.push_back(operand.type);
  if (!op.from_operands.empty()) {
    WEFT_RETURN_IF_ERROR(InferTypes(op, types).status());
    const size_t count = op.from_operands.size();
    return Evaluate(*BindAttributes(op, operands.last(count)),
                    operands.first(operands.size() - count), byte_limit);
  }
  const TensorTypes result_types = *InferTypes(op, types);
  std::vector<const void*> tensors;
  for (const ConstantView& operand : operands) tensors.push_back(operand.elements);
  std::vector<Constant> results;
  results.reserve(result_types.size());
  for (const TensorType& type : result_types) {
    Spend(byte_limit, type.bytes());
    tensors.push_back(
        results.emplace_back(type, std::vector<std::byte>(type.bytes())).bytes.data());
  }
  if (NeedsStep(op, result_types)) {
    const std::vector<const void*> no_constants(types.size());
    const Step step = MakeReferenceStep({op, types, result_types, no_constants, 1});
    Spend(byte_limit, step.scratch_bytes);
    step.RunOnce(tensors);
  }
  if (op.def->is_view)
    std::copy_n(static_cast<const std::byte*>(operands[0].elements), results[0].bytes.size(),
                results[0].bytes.data());
  return results;
} catch (const StatusError& error) {
  return error.status();
}

}  // namespace weft::tensor
