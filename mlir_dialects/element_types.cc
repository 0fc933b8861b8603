#include "weft/mlir_dialects/element_types.h"

#include <bit>

#include "mlir/AsmParser/AsmParser.h"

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

mlir::Type ToMlirType(DType dtype, mlir::MLIRContext* context) {
  if (dtype == WEFT_DTYPE_I1) return mlir::IntegerType::get(context, 1);
  if (dtype >= WEFT_DTYPE_I8 && dtype <= WEFT_DTYPE_UI64) {
    return mlir::IntegerType::get(
        context, 8 * DTypeSize(dtype),
        dtype >= WEFT_DTYPE_UI8 ? mlir::IntegerType::Unsigned : mlir::IntegerType::Signless);
  }
  if (dtype == WEFT_DTYPE_F16) return mlir::Float16Type::get(context);
  if (dtype == WEFT_DTYPE_BF16) return mlir::BFloat16Type::get(context);
  if (dtype == WEFT_DTYPE_F32) return mlir::Float32Type::get(context);
  if (dtype == WEFT_DTYPE_F64) return mlir::Float64Type::get(context);
  return mlir::parseType(DTypeName(dtype), context);
}

mlir::DenseElementsAttr ToDenseAttribute(mlir::RankedTensorType type, llvm::ArrayRef<char> bytes) {
  if (type.getNumElements() == 0) bytes = {};
  if (!type.getElementType().isInteger(1) || bytes.empty()) {
    return mlir::DenseElementsAttr::getFromRawBuffer(type, bytes);
  }
  return mlir::DenseElementsAttr::get(type, llvm::SmallVector<bool>(bytes.begin(), bytes.end()));
}

}  // namespace weft
