#include "weft/executor/value_instructions.h"

#include "weft/async_value.h"
#include "weft/executor/frame.h"
#include "weft/executor/op_error.h"
#include "weft/host_context/value.h"
#include "weft/types.h"

namespace weft {
namespace {

using internal::AddressToSlot;
using UnwrapFields = Fields<1, 1, 2>;

[[gnu::cold, gnu::noinline]] WeftNext Fail(const WeftOp* op, WeftFrame* frame, Status error) {
  FailResults(op, frame, 0, internal::kAllResults, error.Release(), 1);
  return {internal::FieldAt<WeftOp>(op, frame->plan->SiteOf(op).size), frame};
}

[[gnu::cold, gnu::noinline]] WeftNext FailToUnwrap(const WeftOp* op, WeftFrame* frame) {
  const UnwrapFields fields{op};
  const Site& site = frame->plan->SiteOf(op);
  const bool is_argument = site.op == &site.op->function->boundary;
  const char* what = site.role != Role::kAwait ? "operand" : is_argument ? "argument" : "result";
  const auto* wanted = fields.address<WeftType>();
  Status error;
  try {
    const AsyncValue value = AsyncValue::Adopt(frame->handle(fields.operand()));
    if (value) error = value.status();
    if (error.ok()) {
      error = UnlocatedMismatch(*site.op, what, fields.word(1),
                                wanted != nullptr ? wanted->name : "a value",
                                value ? value.type()->name : "not set");
    } else if (is_argument && error.get()->reported == 0) {
      error = AsReported(error,
                         error.location().value_or(
                             Location()));  // The caller's error, not a failure of this function.
    }
  } catch (...) {
    error = CurrentExceptionStatus();
  }
  return Fail(op, frame, std::move(error));
}

template <bool kUnbox>
WeftNext Unwrap(const WeftOp* op, WeftFrame* frame, const uint32_t* stop) {
  const UnwrapFields fields{op};
  WeftValue* value = frame->handle(fields.operand());
  const auto* type = fields.address<WeftType>();
  if (value == nullptr || value->error != nullptr ||
      (type != nullptr && !SameType(type, value->type))) [[unlikely]] {
    return FailToUnwrap(op, frame);
  }
  frame->slot(fields.result()) = kUnbox ? value->word : AddressToSlot(value);
  if (kUnbox) ReleaseValue(value);
  WEFT_INTERNAL_CONTINUE(fields.end(), frame, stop);
}

}  // namespace

WeftNext RetainInstruction(const WeftOp* op, WeftFrame* frame, const uint32_t* stop) {
  const Fields<1, 0, 1> fields{op};
  if (WeftValue* value = frame->handle(fields.operand())) internal::Retain(value, fields.word());
  WEFT_INTERNAL_CONTINUE(fields.end(), frame, stop);
}

WeftNext ReleaseInstruction(const WeftOp* op, WeftFrame* frame, const uint32_t* stop) {
  const Fields<1> fields{op};
  if (WeftValue* value = frame->handle(fields.operand())) ReleaseValue(value);
  WEFT_INTERNAL_CONTINUE(fields.end(), frame, stop);
}

WeftNext BoxInstruction(const WeftOp* op, WeftFrame* frame, const uint32_t* stop) {
  const Fields<1, 1, 1> fields{op};
  WeftValue* value = BoxBits(fields.address<WeftType>(), frame->slot(fields.operand()));
  if (value == nullptr) return Fail(op, frame, Status::OutOfMemory());
  frame->slot(fields.result()) = AddressToSlot(value);
  WEFT_INTERNAL_CONTINUE(fields.end(), frame, stop);
}

WeftKernelFn UnwrapInstruction(bool unbox) { return unbox ? &Unwrap<true> : &Unwrap<false>; }

WeftNext PromiseInstruction(const WeftOp* op, WeftFrame* frame, const uint32_t* stop) {
  const Fields<0, 2> fields{op};
  WeftValue* value = NewValue(nullptr);
  if (value == nullptr) return Fail(op, frame, Status::OutOfMemory());
  value->references = 2;
  frame->slot(fields.result(0)) = frame->slot(fields.result(1)) = AddressToSlot(value);
  WEFT_INTERNAL_CONTINUE(fields.end(), frame, stop);
}

WeftNext PublishInstruction(const WeftOp* op, WeftFrame* frame, const uint32_t* stop) {
  const Fields<2, 0, 1> fields{op};
  WeftValue* promise = frame->handle(fields.operand(0));
  const auto* scalar_type = fields.address<WeftType>();
  WeftValue* handle = scalar_type == nullptr ? frame->handle(fields.operand(1)) : nullptr;
  WeftError* error = frame->ResultError(fields.operand(1));
  if (promise == nullptr || error != nullptr) [[unlikely]] {
    if (handle != nullptr) ReleaseValue(handle);
    if (promise != nullptr) FailValue(promise, Status::Share(error).Release());
  } else if (scalar_type != nullptr) {
    promise->type = scalar_type;
    promise->word = frame->slot(fields.operand(1));
    CompleteValue(promise);
  } else {
    ForwardValue(promise, handle);
  }
  WEFT_INTERNAL_CONTINUE(fields.end(), frame, stop);
}

}  // namespace weft
