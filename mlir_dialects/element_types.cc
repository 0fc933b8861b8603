#include "weft/mlir_dialects/element_types.h"

#include <bit>

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"

namespace weft {
namespace {

DType IntegerDType(mlir::IntegerType type) {
  const unsigned width = type.getWidth();
  if (width == 1) return WEFT_DTYPE_I1;
  if (width < 8 || width > 64 || !std::has_single_bit(width)) return WEFT_DTYPE_NONE;
  const int first = type.isUnsigned() ? WEFT_DTYPE_UI8 : WEFT_DTYPE_I8;
  return static_cast<DType>(first + std::countr_zero(width / 8));
}

}  // namespace

DType ToDType(mlir::Type type) {
  if (const auto integer = llvm::dyn_cast<mlir::IntegerType>(type)) return IntegerDType(integer);
  if (type.isIndex()) return WEFT_DTYPE_I64;
  if (type.isF16()) return WEFT_DTYPE_F16;
  if (type.isBF16()) return WEFT_DTYPE_BF16;
  if (type.isF32()) return WEFT_DTYPE_F32;
  if (type.isF64()) return WEFT_DTYPE_F64;
  if (const auto complex = llvm::dyn_cast<mlir::ComplexType>(type)) {
    if (complex.getElementType().isF32()) return WEFT_DTYPE_COMPLEX64;
    if (complex.getElementType().isF64()) return WEFT_DTYPE_COMPLEX128;
  }
  const auto opaque = llvm::dyn_cast<mlir::OpaqueType>(type);
  const bool is_string =
      opaque && opaque.getDialectNamespace() == "tfrt" && opaque.getTypeData() == "string";
  return is_string ? WEFT_DTYPE_STRING : WEFT_DTYPE_NONE;
}

}  // namespace weft
