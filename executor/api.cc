// The table through which kernels reach the runtime.
#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "weft/abi.h"
#include "weft/executor/frame.h"
#include "weft/executor/jobs.h"
#include "weft/executor/publishing_call.h"
#include "weft/host_context/kernel_table.h"
#include "weft/host_context/value.h"

namespace weft {
namespace {

const BoundOp& OpOf(const WeftContext* context) {
  return *static_cast<const BoundOp*>(context->op);
}

void GetContext(const WeftOp* op, WeftFrame* frame, WeftContext* context) {
  Run* run = frame->run;
  *context = CallSite{run, frame->plan->SiteOf(op).op, frame->depth,
                      run->tracer != nullptr ? frame->activation : 0}
                 .ToContext();
}

void ListOperands(const WeftOp* op, WeftFrame* frame, WeftOperands* operands) {
  const std::span slots = frame->plan->Operands(frame->plan->SiteOf(op));
  operands->slots = slots.data();
  operands->count = slots.size();
  GetContext(op, frame, &operands->context);
}

void DescribeOp(const WeftContext* context, WeftOpInfo* info) {
  const BoundOp& op = OpOf(context);
  const auto text = [&](StringId id, const char* otherwise) {
    return id != kNoId ? op.function->program.def.strings[id].c_str() : otherwise;
  };
  const Location location = op.location();
  *info = {sizeof(WeftOpInfo), text(op.def->name, ""), text(op.def->location.file, ""),
           location.line,      location.column,        text(op.def->location.debug_name, nullptr)};
}

WeftValue* Supply(const WeftOp* op, WeftFrame* frame, uint32_t index) {
  return NewValue(ValueSpecs::Results(*frame->plan->SiteOf(op).op->kernel).At(index)->type);
}

void Report(const WeftContext* context, WeftError* error) {
  context->run->host().Report(Status::Adopt(error).At(OpOf(context).location()));
}

WeftValue* FindResource(const WeftContext* context, WeftScope scope, const char* name,
                        size_t name_size, WeftValue* (*create)(void*), void* argument) {
  try {
    return context->run->resources(scope).Find(std::string_view(name, name_size), create, argument);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void* Allocate(const WeftContext* context, size_t size, size_t alignment, void** allocator) {
  try {
    MemoryBudget& budget = context->run->memory();
    *allocator = &budget;
    return budget.Allocate(size, alignment);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

WeftError* QueueCall(const WeftContext* context, const WeftFunction* function,
                     WeftValue* const* arguments, WeftValue** results, WeftValue** joined) {
  const std::span argument_values(reinterpret_cast<const AsyncValue*>(arguments),
                                  function->argument_count());
  const std::span result_values(reinterpret_cast<AsyncValue*>(results), function->result_count());
  std::fill_n(results, result_values.size(), nullptr);
  if (std::ranges::count(std::span(arguments, argument_values.size()), nullptr) != 0) {
    return Status(StatusCode::kInvalidArgument, "a function was given an empty async value")
        .Release();
  }
  try {
    AsyncValue end;
    WeftTask* task = PrepareCall(CallSite::Of(*context), *function, argument_values, result_values,
                                 joined != nullptr ? &end : nullptr);
    if (joined != nullptr) *joined = end.Release();
    if (task != nullptr) context->run->scheduler().Enqueue(task);
    return nullptr;
  } catch (...) {
    std::ranges::fill(result_values, AsyncValue());
    return CurrentExceptionStatus().Release();
  }
}

WeftError* AddKernel(WeftRegistry* registry, const WeftKernel* kernel) {
  try {
    return registry->Add(*kernel).Release();
  } catch (...) {
    return CurrentExceptionStatus().Release();
  }
}

}  // namespace
}  // namespace weft

constinit const WeftApi weft_api = {
    .struct_size = sizeof(WeftApi),
    .version = WEFT_ABI_VERSION,
    .new_value = &weft::NewValue,
    .destroy_value = &weft::DestroyValue,
    .complete_value = &weft::CompleteValue,
    .forward_value = &weft::ForwardValue,
    .on_ready = &weft::OnReady,
    .fail = &weft::FailResults,
    .get_context = &weft::GetContext,
    .describe_op = &weft::DescribeOp,
    .supply = &weft::Supply,
    .scratch = [](size_t size) { return weft::ThreadState::Get().Scratch(size); },
    .new_job = &weft::NewJob,
    .enqueue = &weft::EnqueueJob,
    .discard_job = &weft::DiscardJob,
    .report = &weft::Report,
    .cancel = [](const WeftContext* context) { context->run->Cancel(weft::CancelledError()); },
    .cancellation =
        [](const WeftContext* context) {
          context->run->CancelIfHostClosed();
          return context->run->cancellation();
        },
    .resource = &weft::FindResource,
    .allocate = &weft::Allocate,
    .deallocate =
        [](void* allocator, void* memory, size_t size, size_t alignment) {
          static_cast<weft::MemoryBudget*>(allocator)->Deallocate(memory, size, alignment);
        },
    .function_arity =
        [](const WeftFunction* function, size_t* arguments, size_t* results) {
          *arguments = function->argument_count();
          *results = function->result_count();
        },
    .call = &weft::QueueCall,
    .add_kernel = &weft::AddKernel,
    .list_operands = &weft::ListOperands,
    .operand_type =
        [](const WeftContext* context, size_t index) {
          const weft::BoundOp& op = weft::OpOf(context);
          return op.function->DeclaredType(op.operands()[index]);
        },
    .gpu =
        [](WeftFrame* frame) {
          const weft::DeviceBackend* backend = frame->run->host().kernels().device_backend();
          return backend != nullptr ? backend->api : nullptr;
        },
};
