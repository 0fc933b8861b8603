// Parses, prints and verifies the ops of kernel_ops.td.
#ifndef WEFT_MLIR_DIALECTS_KERNEL_OPS_H_
#define WEFT_MLIR_DIALECTS_KERNEL_OPS_H_

#include <cstdint>
#include <optional>

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpImplementation.h"

namespace weft::dialects {

// What follows the operands in the custom form.
enum class AttributeForm : uint8_t {
  kNone,
  kLiteral,         // 7, of the type that the op's name gives.
  kComplexLiteral,  // 1.5, 2.0: the attributes `real` and `imaginary`.
  kExtents,         // [4, 5]
  kUnchecked,       // Any attribute. The binder checks it.
  kNamedString,     // {name = "text"}
};

struct KernelOpDef {
  const char* name;
  const char* type;
  AttributeForm form;
  const char* attribute;
  const char* attribute_type;
  bool is_exact;
};

llvm::ArrayRef<KernelOpDef> KernelOpDefs();

// A KernelOpDef with its types made in one context.
class KernelOp {
 public:
  static std::optional<KernelOp> Find(mlir::OperationName name);

  mlir::ParseResult Parse(mlir::OpAsmParser& parser, mlir::OperationState& state) const;
  // Whether `op` has this signature, which Print needs.
  bool CanPrint(mlir::Operation* op) const;
  void Print(mlir::Operation* op, mlir::OpAsmPrinter& printer) const;
  mlir::LogicalResult Verify(mlir::Operation* op) const;

 private:
  KernelOp(const KernelOpDef& def, mlir::MLIRContext* context);

  llvm::SmallVector<llvm::StringRef, 2> AttributeNames() const;
  bool Accepts(mlir::Attribute attribute) const;
  std::string DescribeAttribute() const;
  // How `op` differs from the signature; empty if it does not.
  std::string FindMismatch(mlir::Operation* op) const;

  const KernelOpDef* def_;
  mlir::FunctionType type_;
  mlir::Type literal_type_;  // Null unless the attributes are literals.
};

}  // namespace weft::dialects

#endif  // WEFT_MLIR_DIALECTS_KERNEL_OPS_H_
