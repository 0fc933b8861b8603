#include "weft/host_context/kernel_table.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <type_traits>

#include "absl/strings/str_cat.h"
#include "weft/attributes.h"
#include "weft/host_context.h"
#include "weft/types.h"

using weft::Status;
using weft::StatusCode;
using weft::ValueSpecs;

namespace {

// What is wrong with a descriptor that was written by hand, or null.
const char* FindFault(const WeftKernel& kernel) {
  if (kernel.run == nullptr) return "it has no function";
  for (const ValueSpecs specs : {ValueSpecs::Operands(kernel), ValueSpecs::Results(kernel)}) {
    for (const WeftValueSpec* spec : specs.all().first(specs.fixed_count())) {
      if ((spec->flags & WEFT_VALUE_VARIADIC) != 0) return "only the last value may be variadic";
    }
  }
  for (const WeftValueSpec* spec : std::span(kernel.results, kernel.result_count)) {
    const bool async = (spec->flags & WEFT_VALUE_ASYNC) != 0;
    if (spec->type == nullptr && !async) return "a result of any type must be async";
    if ((spec->flags & WEFT_VALUE_SUPPLIED) != 0 &&
        (async || (spec->type->flags & WEFT_TYPE_UNBOXED) != 0)) {
      return "a supplied result cannot be async or a scalar";
    }
  }
  for (const WeftAttributeSpec* spec : std::span(kernel.attributes, kernel.attribute_count)) {
    if (spec->kind == WEFT_ATTRIBUTE_PREPARED && kernel.prepare == nullptr) {
      return "it reads prepared state but has no prepare step";
    }
  }
  constexpr uint32_t kExclusive = WEFT_TRAIT_BLOCKING | WEFT_TRAIT_NON_STRICT;
  if ((kernel.traits & kExclusive) == kExclusive)
    return "it cannot be both blocking and non-strict";
  return nullptr;
}

std::string DescribeValues(ValueSpecs specs) {
  std::string text;
  for (const WeftValueSpec* spec : specs.all()) {
    absl::StrAppend(&text, text.empty() ? "" : ", ",
                    (spec->flags & WEFT_VALUE_ASYNC) != 0 ? "async " : "",
                    spec->type != nullptr ? spec->type->name : "any",
                    (spec->flags & WEFT_VALUE_VARIADIC) != 0 ? "..." : "");
  }
  return text;
}

}  // namespace

// A descriptor from an older version is shorter; the fields that it lacks are zero.
template <typename T>
T* WeftRegistry::Copy(const T& original) {
  T* copy = new (arena_.allocate(sizeof(T), alignof(T))) T{};
  std::memcpy(copy, &original, std::min(sizeof(T), original.struct_size));
  copy->struct_size = sizeof(T);
  if constexpr (!std::is_same_v<T, WeftValueSpec>) {
    if (copy->name != nullptr) copy->name = CopyText(copy->name);
  }
  return copy;
}

template <typename Spec>
const Spec* const* WeftRegistry::CopyAll(const Spec* const* specs, size_t count) {
  auto* copies = std::pmr::polymorphic_allocator<const Spec*>(&arena_).allocate(count);
  for (size_t i = 0; i < count; ++i) copies[i] = Copy(*specs[i]);
  return copies;
}

const char* WeftRegistry::CopyText(std::string_view text) {
  auto* copy = static_cast<char*>(arena_.allocate(text.size() + 1, 1));
  *std::ranges::copy(text, copy).out = '\0';
  return copy;
}

Status WeftRegistry::CheckTypes(std::span<const WeftValueSpec* const> specs) const {
  for (const WeftValueSpec* spec : specs) {
    const WeftType* type = spec->type;
    if (type == nullptr || (type->flags & WEFT_TYPE_LOCAL) != 0) continue;
    const auto found = types_.find(type->name);
    if (found != types_.end() && !weft::SameType(found->second, type)) {
      const WeftType* known = found->second;
      return {StatusCode::kInvalidArgument,
              absl::StrCat("its type '", type->name, "' has size ", type->size, " and alignment ",
                           type->alignment, ", but another kernel's has ", known->size, " and ",
                           known->alignment)};
    }
  }
  return {};
}

Status WeftRegistry::Add(const WeftKernel& kernel) {
  const std::lock_guard lock(mutex_);
  WeftKernel* copy = Copy(kernel);
  if (copy->name == nullptr || *copy->name == '\0')
    return {StatusCode::kInvalidArgument, "a kernel needs a name"};
  copy->operands = CopyAll(copy->operands, copy->operand_count);
  copy->results = CopyAll(copy->results, copy->result_count);
  copy->attributes = CopyAll(copy->attributes, copy->attribute_count);

  const char* fault = FindFault(*copy);
  Status status = fault != nullptr ? Status(StatusCode::kInvalidArgument, fault)
                                   : CheckTypes(ValueSpecs::Operands(*copy).all());
  if (status.ok()) status = CheckTypes(ValueSpecs::Results(*copy).all());
  if (!status.ok())
    return {status.code(),
            absl::StrCat("cannot add kernel '", copy->name, "': ", status.message())};
  if (!kernels_.try_emplace(copy->name, copy).second) {
    return {StatusCode::kAlreadyExists,
            absl::StrCat("a kernel named '", copy->name, "' is already registered")};
  }
  for (const ValueSpecs specs : {ValueSpecs::Operands(*copy), ValueSpecs::Results(*copy)}) {
    for (const WeftValueSpec* spec : specs.all()) {
      if (spec->type != nullptr && (spec->type->flags & WEFT_TYPE_LOCAL) == 0)
        types_.try_emplace(spec->type->name, spec->type);
    }
  }
  return {};
}

const WeftKernel* WeftRegistry::Find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = kernels_.find(name);
  return found != kernels_.end() ? found->second : nullptr;
}

std::vector<const WeftKernel*> WeftRegistry::List() const {
  const std::lock_guard lock(mutex_);
  std::vector<const WeftKernel*> kernels;
  kernels.reserve(kernels_.size());
  for (const auto& [name, kernel] : kernels_) kernels.push_back(kernel);
  std::ranges::sort(kernels, {},
                    [](const WeftKernel* kernel) { return std::string_view(kernel->name); });
  return kernels;
}

std::string weft::DescribeSignature(const WeftKernel& kernel) {
  std::string operands = DescribeValues(ValueSpecs::Operands(kernel));
  if ((kernel.traits & WEFT_TRAIT_ANY_OPERANDS) != 0)
    absl::StrAppend(&operands, operands.empty() ? "" : ", ", "any...");
  std::string attributes;
  for (const WeftAttributeSpec* spec : std::span(kernel.attributes, kernel.attribute_count)) {
    absl::StrAppend(&attributes, attributes.empty() ? "" : ", ");
    if (spec->name != nullptr) absl::StrAppend(&attributes, spec->name, ": ");
    const bool prepared = spec->kind == WEFT_ATTRIBUTE_PREPARED;
    attributes +=
        AnyAttribute::Describe(prepared ? WEFT_ATTRIBUTE_REMAINING : spec->kind, spec->dtype);
  }
  return absl::StrCat("(", operands, ")", attributes.empty() ? "" : " {" + attributes + "}",
                      " -> (", DescribeValues(ValueSpecs::Results(kernel)), ")");
}
