// The weft_gpu.* ops: see docs/gpu-ops.md.
#ifndef WEFT_MLIR_DIALECTS_GPU_OPS_H_
#define WEFT_MLIR_DIALECTS_GPU_OPS_H_

#include <string>

#include "mlir/IR/OpImplementation.h"

namespace weft::dialects {

class Clause;

// An op whose operands, attributes and results are those of its clauses, in order.
struct GpuOp {
  // Null if there is none.
  static const GpuOp* Find(llvm::StringRef name);
  static llvm::ArrayRef<GpuOp> All();

  mlir::ParseResult Parse(mlir::OpAsmParser& parser, mlir::OperationState& state) const;
  // What is wrong with `op`. If nothing is, it is empty, and `op` can be printed.
  std::string FindMismatch(mlir::Operation* op) const;
  void Print(mlir::Operation* op, mlir::OpAsmPrinter& printer) const;

  llvm::StringRef name;
  llvm::StringRef usage;
  llvm::ArrayRef<const Clause*> clauses;
};

// Until the compiler has read it, the op names a file in this attribute, in place of `code`,
// `format` and `name`.
inline constexpr llvm::StringLiteral kLoadModuleOp = "weft_gpu.load_module";
inline constexpr llvm::StringLiteral kFileAttribute = "file";

// "cuda", "ptx" or "cubin", by the end of `path`. Empty if it has none of their extensions.
llvm::StringRef FormatOfFile(llvm::StringRef path);

}  // namespace weft::dialects

#endif  // WEFT_MLIR_DIALECTS_GPU_OPS_H_
