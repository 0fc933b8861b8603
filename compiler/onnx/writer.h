// Writes the tensor program that a model is lowered to, and owns its values.
#ifndef WEFT_COMPILER_ONNX_WRITER_H_
#define WEFT_COMPILER_ONNX_WRITER_H_

#include <cstddef>
#include <deque>
#include <utility>
#include <vector>

#include "llvm/ADT/DenseMap.h"
#include "mlir/IR/Builders.h"
#include "weft/compiler/onnx/value.h"
#include "weft/compiler/onnx/value_data.h"

namespace weft::onnx {

// Its methods throw StatusError.
class Writer {
 public:
  // It starts at the end of `entry`, a function's block, and puts constants at the start of that.
  Writer(mlir::Block& entry, mlir::Location location, bool folds_large);

  Value New(ValueData data);
  // `ir` is a ranked tensor.
  Value FromIr(mlir::Value ir);
  Value Constant(const Tensor& tensor, mlir::TypedAttr attribute = nullptr);
  // A value is cast.
  Value Constant(DType dtype, const Operand& number);
  // A vector of the numbers and values, end to end.
  Value List(DType dtype, const Operands& items);

  Values EmitAll(OpCode code, const Operands& operands, const Attributes& attributes = {});
  Value Emit(OpCode code, const Operands& operands, const Attributes& attributes = {}) {
    return EmitAll(code, operands, attributes).front();
  }

  // Of a tensor or a kSequence.
  mlir::Value Ir(Value value);
  // Between a tensor of one element and a scalar.
  mlir::Value ToScalar(Value value, DType dtype);
  Value FromScalar(mlir::Value scalar);
  // Writes any op that has one result and no region.
  mlir::Value Call(llvm::StringRef name, mlir::ValueRange operands, mlir::Type result,
                   llvm::ArrayRef<mlir::NamedAttribute> attributes = {});
  mlir::Type IrType(const TensorType& type);

  // Frees the large constants made since `mark` that no op reads, but for `results`.
  size_t mark() const { return values_.size(); }
  void DropConstantsSince(size_t mark, const Values& results);

  mlir::OpBuilder builder;
  mlir::Location location;  // Of the ops to come.
  // The conditions of the branches that are being written, and which way each went.
  std::vector<std::pair<const ValueData*, bool>> assumptions;

 private:
  Values TypedOperands(OpCode code, const Operands& operands);
  void SetAttribute(const Attribute& attribute, tensor::Op& op, Values& operands);

  mlir::Block& entry_;
  const bool folds_large_;
  size_t spare_bytes_;  // For large constants that are worked out.
  std::deque<ValueData> values_;
  llvm::DenseMap<mlir::Attribute, mlir::Value> constants_;
};

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_WRITER_H_
