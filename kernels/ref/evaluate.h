// Runs one core op on tensors whose elements are known, with the reference steps.
#ifndef WEFT_KERNELS_REF_EVALUATE_H_
#define WEFT_KERNELS_REF_EVALUATE_H_

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "weft/status.h"
#include "weft/tensor/ops/op.h"

namespace weft::tensor {

// A static type, and row-major elements that are aligned to it. An i1 is a byte.
struct ConstantView {
  TensorType type;
  const void* elements;
};

struct Constant {
  ConstantView view() const { return {type, bytes.data()}; }

  TensorType type;
  std::vector<std::byte> bytes;
};

// Gives the attribute `name` the elements of `operand` as its value, and takes it out of
// `op.from_operands` if it is there. Fails if they do not suit it, or are not what was known of it.
Status BindAttribute(Op& op, std::string_view name, const ConstantView& operand);

// The same for all that `op` takes from operands. There is one of `operands` for each.
Result<Op> BindAttributes(Op op, std::span<const ConstantView> operands);

// Any op will do: also a view, or one with attributes from operands. `shape` reads no elements.
// Fails as the op would at run time, in a message that does not name it; or with kResourceExhausted
// if its results and scratch memory need more than `byte_limit`.
Result<std::vector<Constant>> Evaluate(const Op& op, std::span<const ConstantView> operands,
                                       size_t byte_limit = size_t{1} << 30);

}  // namespace weft::tensor

#endif  // WEFT_KERNELS_REF_EVALUATE_H_
