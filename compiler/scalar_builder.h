// Builds calls of the scalar kernels, which are named tfrt.OPERATION.TYPE.
#ifndef WEFT_COMPILER_SCALAR_BUILDER_H_
#define WEFT_COMPILER_SCALAR_BUILDER_H_

#include <cstdint>
#include <optional>

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

namespace weft {

// The type's part of a kernel's name; empty if there are no kernels for it. `index` is i64.
llvm::StringRef KernelSuffix(mlir::Type type);

// The integer that `value` holds, if a constant kernel gives it.
std::optional<llvm::APInt> ConstantOf(mlir::Value value);

class ScalarBuilder : public mlir::OpBuilder {
 public:
  // New ops go before `op`, and have its location.
  explicit ScalarBuilder(mlir::Operation* op) : OpBuilder(op), location_(op->getLoc()) {}

  mlir::Operation* Create(llvm::StringRef name, mlir::ValueRange operands, mlir::TypeRange results,
                          llvm::ArrayRef<mlir::NamedAttribute> attributes = {},
                          unsigned region_count = 0);

  // The last operand's type picks the kernel.
  mlir::Operation* Kernel(llvm::StringRef operation, mlir::ValueRange operands,
                          mlir::TypeRange results);
  // For a kernel whose result has the type of its last operand.
  mlir::Value Apply(llvm::StringRef operation, mlir::ValueRange operands);
  mlir::Value Compare(llvm::StringRef relation, mlir::Value a, mlir::Value b);

  mlir::Value Constant(mlir::TypedAttr value);
  mlir::Value Integer(mlir::Type type, int64_t value);

  // `operation` is "cast" or "bitcast". A value that has the type already is returned as it is.
  mlir::Value Convert(mlir::Value value, mlir::Type type, llvm::StringRef operation = "cast");

 private:
  mlir::Location location_;
};

}  // namespace weft

#endif  // WEFT_COMPILER_SCALAR_BUILDER_H_
