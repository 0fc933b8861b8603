// The weft_tensor.* ops: see docs/tensor-programs.md. None has a class. The core ones are the rows
// of tensor/ops/op.h, and the others are named here.
#ifndef WEFT_MLIR_DIALECTS_TENSOR_OPS_H_
#define WEFT_MLIR_DIALECTS_TENSOR_OPS_H_

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "weft/mlir_dialects/element_types.h"
#include "weft/status.h"
#include "weft/tensor/ops/op.h"

namespace weft::dialects {

inline constexpr llvm::StringLiteral kTensorDialect = "weft_tensor";

// () {value = dense<...>} -> tensor
inline constexpr llvm::StringLiteral kConstantOp = "weft_tensor.constant";
inline constexpr llvm::StringLiteral kValueAttribute = "value";
// (tensor) {src_virtual_device = "", dst_virtual_device = ""} -> the same type
inline constexpr llvm::StringLiteral kDeviceCopyOp = "weft_tensor.device_copy";
// (tensor) {virtual_device = "", constrain_result = false, constrain_body = true} -> the same type
inline constexpr llvm::StringLiteral kOnDeviceOp = "weft_tensor.on_device";

// The glue between tensors and control flow. It runs on the host. `index` may stand for i64.

// (tensor of one element, of any rank) -> its element type
inline constexpr llvm::StringLiteral kToScalarOp = "weft_tensor.to_scalar";
// (scalar) -> tensor of rank 0
inline constexpr llvm::StringLiteral kFromScalarOp = "weft_tensor.from_scalar";
// (tensor) {axis = 0} -> i64
inline constexpr llvm::StringLiteral kExtentOp = "weft_tensor.extent";
// (i64...) -> tensor. The operands give the first dynamic extents, and any others are 0.
inline constexpr llvm::StringLiteral kZerosOp = "weft_tensor.zeros";
// (stack, i64, row) -> the stack's type. A stack with no elements first takes the row's extents.
inline constexpr llvm::StringLiteral kSetRowOp = "weft_tensor.set_row";

// Strings on a function's arguments and results.
inline constexpr llvm::StringLiteral kNameAttribute = "weft.name";
inline constexpr llvm::StringLiteral kShapeAttribute = "weft.shape";
// A unit attribute on another kernel: its results share memory with nothing, so need no copy.
inline constexpr llvm::StringLiteral kFreshAttribute = "weft.fresh";
// A string on a module whose tensor ops have been lowered: the target.
inline constexpr llvm::StringLiteral kCompiledForAttribute = "weft.compiled_for";

using weft::ToMlirType;
mlir::RankedTensorType ToMlirType(const tensor::TensorType& type, mlir::MLIRContext* context);
// Fails unless `type` is a ranked tensor of i1, integers or floats, within the limit on rank.
Result<tensor::TensorType> ToTensorType(mlir::Type type);

inline bool IsOp(mlir::Operation* op, llvm::StringRef name) {
  return op->getName().getStringRef() == name;
}
inline bool IsTensorOp(mlir::Operation* op) {
  return op->getName().getDialectNamespace() == kTensorDialect;
}
// Null unless `name` is that of a core op of the dialect.
const tensor::OpDef* FindCoreOp(mlir::OperationName name);

// The result types of `op` on operands of these types. An error does not name the op.
Result<llvm::SmallVector<mlir::Type, 2>> InferMlirTypes(const tensor::Op& op,
                                                        mlir::TypeRange operands);
// Inserts `op` with those types, or else nothing.
Result<mlir::Operation*> CreateCoreOp(mlir::OpBuilder& builder, mlir::Location location,
                                      const tensor::Op& op, mlir::ValueRange operands);
// Of a verified core op, with the defaults filled in.
tensor::Op ReadCoreOp(mlir::Operation* op);
// See tensor::Op::from_operands.
bool HasAttributeOperands(mlir::Operation* op);

// Copies the row-major `elements`, in which an i1 is a byte. `type` is static, and fits them.
mlir::Value CreateConstant(mlir::OpBuilder& builder, mlir::Location location,
                           const tensor::TensorType& type, std::span<const std::byte> elements);

// Inserts any other op of the dialect if it is well formed, and gives its result.
Result<mlir::Value> CreateTensorOp(mlir::OpBuilder& builder, mlir::Location location,
                                   llvm::StringRef name, mlir::ValueRange operands,
                                   mlir::Type result,
                                   llvm::ArrayRef<mlir::NamedAttribute> attributes = {});

// Every attribute that a verified op of the dialect may have, in the form that kernels take, and
// with the defaults filled in. Those that other tools added are kept.
mlir::DictionaryAttr CompleteAttributes(mlir::Operation* op);

// The result types of any op of the dialect. `written` is the first one's, or null.
Result<llvm::SmallVector<mlir::Type, 2>> InferResults(
    mlir::OperationName name, llvm::ArrayRef<mlir::NamedAttribute> attributes,
    mlir::TypeRange operands, mlir::Type written);

// What is wrong with an op of the dialect, without its name.
Status CheckTensorOp(mlir::Operation* op);

// Whether the dialect has this op.
bool IsTensorOpName(mlir::OperationName name);
// With the dialect's prefix.
std::vector<std::string> TensorOpNames();

}  // namespace weft::dialects

#endif  // WEFT_MLIR_DIALECTS_TENSOR_OPS_H_
