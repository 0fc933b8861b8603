#include "weft/compiler/tensor/apply_target.h"

#include <memory>
#include <string>

#include "weft/compiler/target/back_ends.h"
#include "weft/mlir_dialects/tensor_ops.h"
#include "weft/target.h"

namespace weft {

namespace {

// Both spellings of the CPU become one.
Target Respelled(Target target) {
  if (target.kind == "llvm") target.kind = "cpu";
  if (target.host != nullptr) target.host = std::make_shared<const Target>(Respelled(*target.host));
  return target;
}

}  // namespace

Result<std::string_view> CheckTarget(const CompileOptions& options) {
  WEFT_ASSIGN_OR_RETURN(const TargetList list, ParseTarget(options.target));
  WEFT_ASSIGN_OR_RETURN(const target::BackEnds back_ends, target::ChooseBackEnds(list.target));
  if (back_ends.has_gpu || !list.extra.empty()) {
    return Status(StatusCode::kUnimplemented,
                  "weft has no back end for '" +
                      (list.extra.empty() ? list.target.kind : list.extra.front().name) + "'");
  }
  return std::string_view(back_ends.is_reference ? "weft_ref" : "weft_cpu");
}

bool SameTarget(std::string_view a, std::string_view b) {
  const Result<TargetList> first = ParseTarget(a, {.accepts_any_back_end = true});
  const Result<TargetList> second = ParseTarget(b, {.accepts_any_back_end = true});
  return first.ok() && second.ok() && first->extra == second->extra &&
         Respelled(first->target) == Respelled(second->target);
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
