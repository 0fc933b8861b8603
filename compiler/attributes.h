// Between MLIR's attributes and those of a ProgramDef.
#ifndef WEFT_COMPILER_ATTRIBUTES_H_
#define WEFT_COMPILER_ATTRIBUTES_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "mlir/IR/BuiltinAttributes.h"
#include "weft/executor/program_def.h"
#include "weft/types.h"

namespace weft {

// An array is stored again for each array that holds it. This bounds all those copies together.
inline constexpr size_t kMaxNestedArrayBytes = size_t{256} << 20;

// Appends attributes to a program. Their bytes may belong to the MLIR context.
class AttributeEncoder {
 public:
  // `functions` gives the `bits` for each name that an attribute may refer to.
  AttributeEncoder(ProgramDef& program, const llvm::DenseMap<mlir::StringAttr, uint32_t>& functions)
      : program_(program), functions_(functions) {}

  // Reports a failure at `op`.
  std::optional<AttributeId> Encode(mlir::Operation* op, mlir::NamedAttribute attribute);

 private:
  Result<AttributeId> Add(mlir::Attribute attribute, unsigned depth);
  Result<AttributeDef> Describe(mlir::Attribute attribute, unsigned depth);
  Result<AttributeDef> DescribeArray(mlir::ArrayAttr array, unsigned depth);
  Result<AttributeDef> DescribeDense(mlir::DenseIntOrFPElementsAttr dense);

  ProgramDef& program_;
  const llvm::DenseMap<mlir::StringAttr, uint32_t>& functions_;
  llvm::DenseMap<mlir::Attribute, AttributeId> ids_;
  size_t nested_bytes_ = 0;
  uint64_t repeated_bytes_ = 0;
};

// Every attribute of a verified program, by id. One that MLIR cannot spell, which is a complex
// scalar or an array with one, is null.
std::vector<mlir::Attribute> DecodeAttributes(const ProgramDef& program,
                                              mlir::MLIRContext& context);

}  // namespace weft

#endif  // WEFT_COMPILER_ATTRIBUTES_H_
