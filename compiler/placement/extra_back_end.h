// The compiler's side of weft/back_end.h.
#ifndef WEFT_COMPILER_PLACEMENT_EXTRA_BACK_END_H_
#define WEFT_COMPILER_PLACEMENT_EXTRA_BACK_END_H_

#include <string>
#include <utility>

#include "mlir/IR/Operation.h"
#include "weft/abi.h"
#include "weft/status.h"
#include "weft/target.h"

namespace weft {
class HostContext;
}

namespace weft::placement {

class ExtraBackEnd {
 public:
  // Fails unless `host`, which may be null, has that back end, and it accepts the options.
  static Result<ExtraBackEnd> Find(const HostContext* host, const ExtraTarget& target);

  const std::string& name() const { return target_.name; }

  // `op` is a core op.
  Result<bool> Claims(mlir::Operation* op) const;

  // Puts one kernel where the first of `ops` is, and erases them. They are claimed ops of one
  // block, in order; what they read comes before them all, and what reads them after the first.
  void Replace(llvm::ArrayRef<mlir::Operation*> ops) const;

 private:
  ExtraBackEnd(const WeftKernel* kernel, ExtraTarget target)
      : kernel_(kernel), target_(std::move(target)) {}

  const WeftKernel* kernel_;
  ExtraTarget target_;
};

}  // namespace weft::placement

#endif  // WEFT_COMPILER_PLACEMENT_EXTRA_BACK_END_H_
