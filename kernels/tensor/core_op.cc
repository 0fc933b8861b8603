#include "weft/kernels/tensor/core_op.h"

#include <numeric>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "weft/host_context/lazy.h"
#include "weft/kernels/tensor/sequence_runner.h"
#include "weft/shape.h"

namespace weft::tensor {
namespace {

// The attribute as a T.
template <typename T>
AttributeValue Read(AnyAttribute attribute, const T& /*model*/) {
  if constexpr (std::is_same_v<T, std::string>) {
    return std::string(attribute.AsString());
  } else if constexpr (std::is_same_v<T, DType>) {
    return attribute.dtype();
  } else if constexpr (std::is_arithmetic_v<T>) {
    return attribute.As<T>();
  } else {
    const std::span elements = attribute.AsSpan<typename T::value_type>();
    return T(elements.begin(), elements.end());
  }
}

// The binder has checked each of the definition's attributes. Both lists are in name order.
Op ReadOp(const OpDef& def, RemainingAttributes attributes) {
  Op op(def);
  if (attributes.size() != def.attributes.size()) {
    throw StatusError(
        {StatusCode::kInvalidArgument, absl::StrCat("it takes ", def.attributes.size(),
                                                    " attributes, but has ", attributes.size())});
  }
  for (size_t i = 0; i < attributes.size(); ++i) {
    op.attributes[i] = std::visit([&](const auto& model) { return Read(attributes[i], model); },
                                  def.attributes[i].default_value);
  }
  return op;
}

TensorType TypeOfConstant(DenseAttribute constant) {
  const Shape shape(constant.shape());
  return {constant.dtype(), Dims(shape.extents().begin(), shape.extents().end())};
}

}  // namespace

CoreOp::CoreOp(Backend backend, const OpDef& def, RemainingAttributes attributes)
    : backend(backend), op(ReadOp(def, attributes)) {}

CoreOp::CoreOp(DenseAttribute constant)
    : type(TypeOfConstant(constant)), elements(constant.data()) {}

CoreOp::~CoreOp() { delete alone_.load(); }

std::unique_ptr<Replayer> CoreOp::NewReplayer(CoreSequence sequence) const {
  return std::make_unique<SequenceRunner>(std::move(sequence));
}

SequenceRunner& CoreOp::Alone(uint32_t operand_count) const {
  if (SequenceRunner* runner = alone_.load()) return *runner;
  CoreSequence sequence = {
      operand_count, {{this, operand_count}}, std::vector<uint32_t>(operand_count)};
  std::iota(sequence.operands.begin(), sequence.operands.end(), 0);
  for (uint32_t i = 0; i < result_count(); ++i) sequence.outputs.push_back({operand_count + i});
  return GetOrCreate(alone_, sequence);
}

}  // namespace weft::tensor
