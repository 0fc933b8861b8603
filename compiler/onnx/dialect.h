// The `onnx` dialect, which holds a model between reading and lowering. Its module has one
// function, `main`, with an argument for each input, named by `weft.name`. One that weft cannot
// take has a `reason` too.
//
//   onnx.node      (inputs) {domain, op_type, opset, attributes}, with a region for each subgraph
//   onnx.constant  () {value}
//   onnx.absent    (), which stands for an optional input that was left out
//   onnx.refused   () {reason}, for a constant that weft cannot hold; it is an error only if read
//   onnx.yield     (outputs), which ends every block; that of `main` has their {names}
//
// A region reads outer values freely. Constants, and arguments whose type the model declares, have
// that type: a tensor, tuple<T> for a sequence or tuple<T, none> for an optional. Every other value
// is an !onnx.value. Nothing verifies types, so any value may replace any other. An op's location
// is a name, which says what node it came from.
#ifndef WEFT_COMPILER_ONNX_DIALECT_H_
#define WEFT_COMPILER_ONNX_DIALECT_H_

#include <optional>
#include <string>
#include <string_view>

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "weft/compiler/onnx/model.h"
#include "weft/tensor.h"

namespace weft::onnx {

inline constexpr llvm::StringLiteral kNodeOp = "onnx.node";
inline constexpr llvm::StringLiteral kConstantOp = "onnx.constant";
inline constexpr llvm::StringLiteral kAbsentOp = "onnx.absent";
inline constexpr llvm::StringLiteral kRefusedOp = "onnx.refused";
inline constexpr llvm::StringLiteral kYieldOp = "onnx.yield";
inline constexpr llvm::StringLiteral kNamesAttribute = "names";
inline constexpr llvm::StringLiteral kReasonAttribute = "reason";

mlir::Type ValueType(mlir::MLIRContext* context);

// An op of ONNX as a model imports it.
struct OpId {
  // "Conv", or "ai.onnx.ml.Scaler".
  std::string name() const;

  std::string_view domain;  // Empty for ONNX's own.
  std::string_view op_type;
  int opset;
};

// A handle to an onnx.node. Attributes are an i64, an f32, a string, array<i64>, array<f32>, an
// array of strings or a tensor. That of a subgraph is its region's number.
class NodeOp {
 public:
  // Null unless `op` is a node. `op` may be null.
  explicit NodeOp(mlir::Operation* op);

  static NodeOp Create(mlir::OpBuilder& builder, mlir::Location location, const OpId& id,
                       mlir::ValueRange inputs, size_t output_count,
                       llvm::ArrayRef<mlir::NamedAttribute> attributes = {}, size_t regions = 0);

  explicit operator bool() const { return op_ != nullptr; }
  mlir::Operation* operator->() const { return op_; }
  mlir::Operation* get() const { return op_; }

  OpId id() const;
  // Null if ONNX has none.
  const model::Schema* schema() const;
  // Null if it was left out, or is past the last.
  mlir::Value input(size_t index) const;

  // Those that the node itself gives.
  mlir::DictionaryAttr attributes() const;
  // The node's, or else its schema's default, or else null.
  mlir::Attribute attribute(std::string_view name) const;

 private:
  mlir::Operation* op_;
};

// Of a number, a string or a list of those. Null for any other.
mlir::Attribute ToPlainAttribute(const model::Attribute& attribute, mlir::MLIRContext* context);

// A large tensor is not copied: the attribute is a resource, and the context shares its elements.
mlir::TypedAttr ToAttribute(const Tensor& tensor, mlir::MLIRContext* context);
// Nothing unless `attribute`, which may be null, is from ToAttribute.
std::optional<Tensor> ToTensor(mlir::Attribute attribute);
// The attributes that may hold tensors: those that a node gives, or all of any other op's.
mlir::DictionaryAttr OwnAttributes(mlir::Operation* op);
// Lets go of a large tensor that no op has any more.
void ReleaseTensor(mlir::DenseResourceElementsAttr resource);
// Lets go of every large tensor of the context that no op in `root` has.
void ReleaseTensorsOutside(mlir::Operation* root);

mlir::Value CreateConstant(mlir::OpBuilder& builder, mlir::Location location,
                           mlir::TypedAttr value);
mlir::Value CreateAbsent(mlir::OpBuilder& builder);
// The attribute of the onnx.constant that gives `value`. Null if none does, or `value` is null.
mlir::TypedAttr ConstantOf(mlir::Value value);

// For messages: "node 'encoder/add' (Add)".
std::string_view Subject(mlir::Operation* op);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_DIALECT_H_
