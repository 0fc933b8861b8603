#include "weft/compiler/onnx/folding.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"
#include "weft/compiler/onnx/tensor_data.h"
#include "weft/compiler/onnx/value_data.h"
#include "weft/kernels/ref/evaluate.h"

namespace weft::onnx {
namespace {

using tensor::Op;
using Tensors = std::vector<Tensor>;

// Enough to dequantise 8-bit weights.
constexpr size_t kMostGrowth = 4;
// The reference steps are slow.
constexpr size_t kMostProductBytes = 256 << 10;

Result<Tensors> Run(const Op& op, const Tensors& operands) {
  std::vector<tensor::ConstantView> views;
  for (const Tensor& operand : operands) views.push_back({TypeOf(operand), operand.data()});
  WEFT_ASSIGN_OR_RETURN(std::vector<tensor::Constant> constants, tensor::Evaluate(op, views));
  Tensors results;
  for (auto& [type, bytes] : constants) {
    const auto owner = std::make_shared<std::vector<std::byte>>(std::move(bytes));
    results.push_back(*Tensor::Wrap(type.dtype, Shape(type.dims), {owner, owner->data()}));
  }
  return results;
}

std::vector<Knowledge> Known(Tensor elements, std::vector<uint8_t> is_known) {
  if (!is_known.empty() && !llvm::is_contained(is_known, 1)) return {};
  if (!llvm::is_contained(is_known, 0)) is_known.clear();
  return {{std::move(elements), std::move(is_known)}};
}

std::vector<Knowledge> FoldShape(const Dims& dims) {
  std::vector<uint8_t> is_known;
  for (const int64_t extent : dims) is_known.push_back(extent != kDynamic ? 1 : 0);
  return Known(Tensor::Of<int64_t>({std::ssize(dims)}, dims), is_known);
}

bool AreSmall(const Values& operands, std::span<const TensorType> results) {
  return llvm::all_of(results, IsSmall) &&
         llvm::all_of(operands, [](Value operand) { return IsSmall(operand.type()); });
}

// The time that it takes grows faster than its tensors.
bool IsProduct(OpCode code) {
  return llvm::is_contained(
      {kMatmul, kMatmulInteger, kConv, kConvTranspose, kDeformConv, kPool, kMaxPoolIndices, kDet},
      code);
}

// Whether a large op on constants is worth working out. If so, it takes from `spare_bytes`.
bool Afford(OpCode code, const Tensors& operands, std::span<const TensorType> results,
            size_t& spare_bytes) {
  size_t read = 0;
  size_t written = 0;
  for (const Tensor& operand : operands) read += operand.byte_size();
  for (const TensorType& type : results) written = llvm::SaturatingAdd(written, type.bytes());
  if (written > std::min(kMostGrowth * read, spare_bytes) ||
      (IsProduct(code) && read > kMostProductBytes))
    return false;
  spare_bytes -= written;
  return true;
}

// Each element of its result is one of the first operand's, or of any operand's for `concat`.
bool OnlyMoves(OpCode code) {
  return llvm::is_contained({kIdentity, kReshape, kFlatten, kSqueeze, kUnsqueeze, kCopy, kBroadcast,
                             kExpand, kTranspose, kSlice, kConcat, kGather},
                            code);
}

bool IsElementWise(OpCode code) {
  return llvm::is_contained({kAbs, kNeg,   kFloor, kCeil,      kSqrt,    kNot,          kCast, kAdd,
                             kSub, kMul,   kDiv,   kRem,       kMax,     kMin,          kAnd,  kOr,
                             kXor, kEqual, kLess,  kLessEqual, kGreater, kGreaterEqual, kWhere},
                            code);
}

// An i1 for each element: whether it is known.
Tensor MaskOf(const ValueData& data) {
  Tensor mask = CopyOf({WEFT_DTYPE_I1, data.type.dims},
                       data.is_known.empty() ? nullptr : data.is_known.data());
  if (data.is_constant()) std::ranges::fill(mask.Elements<bool>(), true);
  return mask;
}

// The known elements, and for each other one a stand-in that is safe to divide by.
Tensor StandIn(const ValueData& data, const Tensor& mask) {
  Tensor tensor = CopyOf(data.type, data.elements ? data.elements->data() : nullptr);
  const size_t size = DTypeSize(tensor.dtype());
  for (const auto [i, is_known] : llvm::enumerate(mask.Elements<bool>())) {
    if (!is_known) std::memset(static_cast<char*>(tensor.data()) + (i * size), 1, size);
  }
  return tensor;
}

// Runs the op twice: on the elements, and on the masks that say which are known.
std::vector<Knowledge> FoldInPart(const Op& op, const Values& operands) {
  const OpCode code = op.def->code;
  if (!OnlyMoves(code) && !IsElementWise(code)) return {};
  if (code == kGather && !DataOf(operands[1]).is_constant()) return {};
  Tensors elements;
  Tensors masks;
  for (const Value operand : operands) {
    masks.push_back(MaskOf(DataOf(operand)));
    elements.push_back(StandIn(DataOf(operand), masks.back()));
  }
  const Result<Tensors> results = Run(op, elements);
  if (!results.ok()) return {};

  if (code == kGather) masks[1] = elements[1];
  if (code == kWhere) masks = {masks[0], Run(op, {elements[0], masks[1], masks[2]})->front()};
  const Tensor mask =
      OnlyMoves(code) ? Run(op, masks)->front() : Run(Op(kAnd), {masks[0], masks.back()})->front();
  const std::span<const bool> is_known = mask.Elements<const bool>();
  return Known(results->front(), {is_known.begin(), is_known.end()});
}

}  // namespace

bool IsSmall(const TensorType& type) {
  // A declared type may be too large to count.
  double elements = 1;
  for (const int64_t extent : type.dims) elements *= static_cast<double>(extent);
  return type.is_static() && elements <= kMostSmallElements;
}

std::vector<Knowledge> Fold(const Op& op, const Values& operands,
                            std::span<const TensorType> results, size_t& spare_bytes) {
  if (op.def->code == kShape) return FoldShape(operands[0].dims());
  if (op.def->is_random || !op.from_operands.empty() ||
      !llvm::all_of(results, [](const TensorType& type) { return type.is_static(); })) {
    return {};
  }
  if (!llvm::all_of(operands, [](Value operand) { return DataOf(operand).is_constant(); })) {
    const bool knows_some =
        llvm::any_of(operands, [](Value operand) { return DataOf(operand).elements.has_value(); });
    return knows_some && AreSmall(operands, results) ? FoldInPart(op, operands)
                                                     : std::vector<Knowledge>();
  }

  Tensors elements;
  for (const Value operand : operands) elements.push_back(*DataOf(operand).elements);
  if (op.def->is_view && op.def->code != kAssert)
    return {{*Tensor::Wrap(results[0].dtype, Shape(results[0].dims), elements[0].storage())}};
  if (!AreSmall(operands, results) && !Afford(op.def->code, elements, results, spare_bytes))
    return {};
  std::vector<Knowledge> known;
  if (const Result<Tensors> folded = Run(op, elements); folded.ok()) {
    for (const Tensor& result : *folded) known.push_back({result});
  }
  return known;
}

Tensor Convert(const Tensor& tensor, DType to) {
  return tensor.dtype() == to ? tensor : Run(Op(kCast).Set("to", to), {tensor})->front();
}

}  // namespace weft::onnx
