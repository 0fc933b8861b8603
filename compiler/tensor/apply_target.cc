#include "weft/compiler/tensor/apply_target.h"

#include <string>

#include "weft/mlir_dialects/tensor_ops.h"

namespace weft {

Result<std::string_view> CheckTarget(const CompileOptions& options) {
  if (options.target == "ref") return std::string_view("weft_ref");
  if (SameTarget(options.target, "cpu")) return std::string_view("weft_cpu");
  return Status(StatusCode::kInvalidArgument,
                "there is no back end for the target '" + std::string(options.target) + "'");
}

bool SameTarget(std::string_view a, std::string_view b) {
  return (a == "llvm" ? "cpu" : a) == (b == "llvm" ? "cpu" : b);
}

mlir::LogicalResult ApplyTarget(mlir::ModuleOp module, const CompileOptions& /*options*/) {
  const auto refuse = [](mlir::Operation* op) {
    if (!dialects::IsOp(op, dialects::kDeviceCopyOp) && !dialects::IsOp(op, dialects::kOnDeviceOp))
      return mlir::WalkResult::advance();
    return mlir::WalkResult(op->emitOpError("cannot be placed on this target"));
  };
  return mlir::failure(module.walk(refuse).wasInterrupted());
}

}  // namespace weft
