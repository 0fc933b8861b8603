// Test kernels that fail or cancel.
#include <cstdint>
#include <utility>

#include "weft/kernels/test/families.h"

namespace weft::test_kernels {
namespace {

Result<int32_t> Fail() { return Status(StatusCode::kInternal, "something bad happened"); }

Result<Chain> FailChain() { return Status(StatusCode::kInternal, "error chain"); }

std::pair<int32_t, Result<int32_t>> FailSecondResult() { return {1, Fail()}; }

Status AsyncFailure() { return {StatusCode::kInternal, "something bad happened asynchronously"}; }

AsyncValueRef<int32_t> FailLaterUnlessZero(int32_t operand, ExecutionContext context) {
  return context.Async([=] { return operand == 0 ? Result<int32_t>(0) : AsyncFailure(); });
}

AsyncValueRef<int32_t> FailLater(ExecutionContext context) {
  return FailLaterUnlessZero(1, context);
}

// The outcome reaches the result by forwarding.
AsyncValueRef<int32_t> ForwardFailureUnlessZero(int32_t operand, ExecutionContext context) {
  return context.Async([=] { return operand == 0 ? MakeValue<int32_t>(0) : AsyncFailure(); });
}

std::pair<int32_t, Chain> Cancel(ExecutionContext context) {
  context.Cancel();
  return {0, {}};
}

}  // namespace

void AddErrorKernels(KernelAdder& kernels) {
  kernels.Add({
      {"tfrt_test.fail", kKernel<&Fail>},
      {"tfrt_test.error_chain", kKernel<&FailChain>},
      {"tfrt_test.partial_fail", kKernel<&FailSecondResult>},
      {"tfrt_test.report_error_async", kKernel<&FailLater>},
      {"tfrt_test.report_error_concrete_async", kKernel<&FailLaterUnlessZero>},
      {"tfrt_test.report_error_indirect_async", kKernel<&ForwardFailureUnlessZero>},
      {"tfrt_test.cancel", kKernel<&Cancel>},
      {"native_error", kKernel<&Fail>, WEFT_TRAIT_QUIET},
  });
}

}  // namespace weft::test_kernels
