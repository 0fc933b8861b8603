#include "weft/executor/format/verifier.h"

#include <algorithm>
#include <numeric>
#include <sstream>
#include <string_view>
#include <vector>

#include "weft/types.h"

namespace weft {
namespace {

template <typename... Parts>
[[gnu::cold, gnu::noinline]] Status Invalid(Parts... parts) {
  std::ostringstream message;
  (message << ... << parts);
  return {StatusCode::kInvalidArgument, message.str()};
}

// Says in which part of the program `error` was found.
Status Within(const char* part, size_t index, const Status& error) {
  return error.ok() ? error : Invalid(part, ' ', index, ": ", error.message());
}

Status CheckId(const char* what, uint64_t id, size_t count) {
  return id < count ? Status() : Invalid(what, " is ", id, ", but must be below ", count);
}

// Ranges may not cover more elements than their pool has, which keeps a walk of them linear.
class PoolBudget {
 public:
  PoolBudget(const char* name, size_t size) : name_(name), size_(size), left_(size) {}

  Status Take(Range range) {
    if (uint64_t{range.begin} + range.size > size_) {
      return Invalid("its ", range.size, ' ', name_, " start at ", range.begin,
                     ", but the function has ", size_);
    }
    if (range.size > left_) return Invalid("its ", name_, " overlap those of another op");
    left_ -= range.size;
    return {};
  }

 private:
  const char* name_;
  size_t size_;
  size_t left_;
};

// Numbers the strings in sorted order, equal ones alike, so that long ones are compared only here.
std::vector<uint32_t> RankStrings(const std::vector<std::string>& strings) {
  std::vector<StringId> order(strings.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](StringId a, StringId b) { return strings[a] < strings[b]; });
  std::vector<uint32_t> ranks(strings.size());
  for (size_t i = 1; i < order.size(); ++i) {
    const bool same = strings[order[i]] == strings[order[i - 1]];
    ranks[order[i]] = ranks[order[i - 1]] + (same ? 0 : 1);
  }
  return ranks;
}

Status CheckScalar(const AttributeDef& scalar) {
  const size_t size = DTypeSize(scalar.dtype);
  if (size == 0 || size > sizeof(scalar.bits)) {
    return Invalid("a scalar cannot have the type ", DTypeName(scalar.dtype));
  }
  const size_t width = scalar.dtype == WEFT_DTYPE_I1 ? 1 : 8 * size;
  if (width < 64 && scalar.bits >> width != 0) {
    return Invalid("the bits ", scalar.bits, " do not fit ", DTypeName(scalar.dtype));
  }
  return {};
}

class Verifier {
 public:
  explicit Verifier(const ProgramDef& program)
      : program_(program),
        string_ranks_(RankStrings(program.strings)),
        name_is_taken_(program.strings.size()),
        array_depths_(program.attributes.size()),
        array_is_nested_(program.attributes.size()),
        region_depths_(program.functions.size()),
        region_is_owned_(program.functions.size()) {}

  Status Run() {
    WEFT_RETURN_IF_ERROR(CheckOptionalString("the target", program_.target));
    for (AttributeId id = 0; id < program_.attributes.size(); ++id) {
      WEFT_RETURN_IF_ERROR(Within("attribute", id, CheckAttribute(id)));
    }
    for (FunctionId id = 0; id < program_.functions.size(); ++id) {
      WEFT_RETURN_IF_ERROR(Within("function", id, CheckFunction(id)));
    }
    for (FunctionId id = 0; id < program_.functions.size(); ++id) {
      if (IsRegion(id) && !region_is_owned_[id]) {
        return Invalid("function ", id, " is a region that belongs to no op");
      }
    }
    return {};
  }

 private:
  bool IsRegion(uint64_t id) const { return program_.functions[id].kind == FunctionKind::kRegion; }

  Status CheckString(const char* what, StringId id) const {
    return CheckId(what, id, program_.strings.size());
  }

  Status CheckOptionalString(const char* what, StringId id) const {
    return id == kNoId ? Status() : CheckString(what, id);
  }

  Status CheckLocation(const LocationDef& location) const {
    WEFT_RETURN_IF_ERROR(CheckOptionalString("a file name", location.file));
    return CheckOptionalString("a debug name", location.debug_name);
  }

  Status CheckLabels(const FunctionDef& function) const {
    const size_t wanted = function.argument_count + function.result_types.size();
    if (!function.labels.empty() && function.labels.size() != wanted) {
      return Invalid("it has ", function.labels.size(), " labels for ", wanted,
                     " arguments and results");
    }
    for (const auto [name, shape] : function.labels) {
      WEFT_RETURN_IF_ERROR(CheckOptionalString("a label's name", name));
      WEFT_RETURN_IF_ERROR(CheckOptionalString("a label's shape", shape));
    }
    return {};
  }

  Status CheckAttribute(AttributeId id) {
    const AttributeDef& attribute = program_.attributes[id];
    const WeftAttributeKind kind = attribute.kind;
    if (kind > WEFT_ATTRIBUTE_FUNCTION) return Invalid("its kind is unknown");
    if (attribute.dtype > WEFT_DTYPE_STRING) return Invalid("its element type is unknown");

    const bool is_dense = kind == WEFT_ATTRIBUTE_DENSE;
    const bool is_scalar = kind == WEFT_ATTRIBUTE_SCALAR;
    const bool is_typed = is_dense || is_scalar || kind == WEFT_ATTRIBUTE_TYPE;
    if (is_typed && attribute.dtype == WEFT_DTYPE_NONE) return Invalid("it has no element type");
    if ((!is_typed && attribute.dtype != WEFT_DTYPE_NONE) ||
        (!is_scalar && kind != WEFT_ATTRIBUTE_FUNCTION && attribute.bits != 0) ||
        (!is_dense && kind != WEFT_ATTRIBUTE_STRING && !attribute.bytes.empty()) ||
        (!is_dense && !attribute.shape.empty()) ||
        (kind != WEFT_ATTRIBUTE_ARRAY && !attribute.elements.empty())) {
      return Invalid("it sets a field that its kind does not have");
    }

    if (is_scalar) return CheckScalar(attribute);
    if (is_dense) return CheckDense(attribute);
    if (kind == WEFT_ATTRIBUTE_ARRAY) return CheckArray(id);
    if (kind == WEFT_ATTRIBUTE_FUNCTION) {
      WEFT_RETURN_IF_ERROR(CheckId("its function", attribute.bits, program_.functions.size()));
      if (IsRegion(attribute.bits)) return Invalid("it names a region, not a function");
    }
    return {};
  }

  Status CheckDense(const AttributeDef& dense) {
    const size_t element_size = DTypeSize(dense.dtype);
    if (element_size == 0) {
      return Invalid("a dense value cannot have the type ", DTypeName(dense.dtype));
    }
    // Zero extents are left out of the product, so that it cannot overflow in any order.
    auto product = static_cast<int64_t>(element_size);
    bool is_empty = false;
    for (const int64_t extent : dense.shape) {
      if (extent < 0) return Invalid("a dense value has the negative extent ", extent);
      is_empty |= extent == 0;
      if (extent != 0 && __builtin_mul_overflow(product, extent, &product)) {
        return Invalid("the size of a dense value overflows 64 bits");
      }
    }
    const uint64_t size = is_empty ? 0 : product;
    if (dense.bytes.size() != size) {
      if (dense.bytes.size() != element_size) {
        return Invalid("a dense value needs ", size, " bytes, but has ", dense.bytes.size());
      }
      repeated_bytes_ += size;
      WEFT_RETURN_IF_ERROR(CheckRepeatedBytes(repeated_bytes_));
    }
    const size_t alignment = dense.dtype >= WEFT_DTYPE_COMPLEX64 ? element_size / 2 : element_size;
    if (!dense.bytes.empty() && reinterpret_cast<uintptr_t>(dense.bytes.data()) % alignment != 0) {
      return Invalid("a dense value is not aligned to ", alignment, " bytes");
    }
    if (dense.dtype == WEFT_DTYPE_I1 &&
        std::ranges::any_of(dense.bytes, [](char byte) { return (byte & ~1) != 0; })) {
      return Invalid("a dense i1 value has an element other than 0 or 1");
    }
    return {};
  }

  Status CheckArray(AttributeId id) {
    uint32_t depth = 0;
    for (const AttributeId element : program_.attributes[id].elements) {
      WEFT_RETURN_IF_ERROR(CheckId("an element", element, id));
      if (program_.attributes[element].kind != WEFT_ATTRIBUTE_ARRAY) continue;
      if (array_is_nested_[element]) return Invalid("array ", element, " is nested twice");
      array_is_nested_[element] = true;
      depth = std::max(depth, array_depths_[element]);
    }
    if (depth >= kMaxAttributeDepth) {
      return Invalid("arrays nest more than ", kMaxAttributeDepth, " deep");
    }
    array_depths_[id] = depth + 1;
    return {};
  }

  Status CheckFunction(FunctionId id) {
    const FunctionDef& function = program_.functions[id];
    if (function.kind > FunctionKind::kSync) return Invalid("its kind is unknown");
    WEFT_RETURN_IF_ERROR(CheckFunctionName(function));
    WEFT_RETURN_IF_ERROR(CheckLocation(function.location));
    WEFT_RETURN_IF_ERROR(CheckLocation(function.return_location));
    for (const auto* types : {&function.value_types, &function.result_types}) {
      for (const StringId type : *types) WEFT_RETURN_IF_ERROR(CheckString("a type", type));
    }
    WEFT_RETURN_IF_ERROR(CheckOps(id));
    WEFT_RETURN_IF_ERROR(CheckLabels(function));
    if (function.kind != FunctionKind::kNative) return CheckReturn(function);
    if (function.ops.empty() && function.returned.empty()) return {};
    return Invalid("it is native, but has a body");
  }

  Status CheckFunctionName(const FunctionDef& function) {
    if (function.kind == FunctionKind::kRegion) {
      return function.name == kNoId ? Status() : Invalid("it is a region, but has a name");
    }
    WEFT_RETURN_IF_ERROR(CheckString("its name", function.name));
    const uint32_t rank = string_ranks_[function.name];
    if (name_is_taken_[rank]) {
      return Invalid("an earlier function is also named '", program_.strings[function.name], "'");
    }
    name_is_taken_[rank] = true;
    return {};
  }

  Status CheckOps(FunctionId id) {
    const FunctionDef& function = program_.functions[id];
    PoolBudget operands("operands", function.operands.size());
    PoolBudget attributes("attributes", function.attributes.size());
    PoolBudget regions("regions", function.regions.size());
    uint64_t defined = function.argument_count;

    const auto check_op = [&](const OpDef& op) -> Status {
      WEFT_RETURN_IF_ERROR(CheckString("its name", op.name));
      WEFT_RETURN_IF_ERROR(CheckLocation(op.location));
      WEFT_RETURN_IF_ERROR(operands.Take(op.operands));
      WEFT_RETURN_IF_ERROR(attributes.Take(op.attributes));
      WEFT_RETURN_IF_ERROR(regions.Take(op.regions));
      for (const ValueId operand : op.operands.In(function.operands)) {
        if (operand >= defined) return Invalid("it uses value ", operand, " before its definition");
      }
      if (op.results.begin != defined) {
        return Invalid("its results start at value ", op.results.begin, ", not at ", defined);
      }
      defined += op.results.size;
      WEFT_RETURN_IF_ERROR(CheckOpAttributes(op.attributes.In(function.attributes)));
      for (const FunctionId region : op.regions.In(function.regions)) {
        WEFT_RETURN_IF_ERROR(ClaimRegion(id, region));
      }
      return {};
    };
    for (size_t i = 0; i < function.ops.size(); ++i) {
      if (Status status = check_op(function.ops[i]); !status.ok()) return Within("op", i, status);
    }
    if (defined == function.value_types.size()) return {};
    return Invalid("it defines ", defined, " values, but has types for ",
                   function.value_types.size());
  }

  Status CheckOpAttributes(std::span<const NamedAttribute> attributes) const {
    StringId previous = kNoId;
    for (const auto [name, value] : attributes) {
      WEFT_RETURN_IF_ERROR(CheckString("an attribute's name", name));
      WEFT_RETURN_IF_ERROR(CheckId("an attribute", value, program_.attributes.size()));
      // Attributes that are bound by position may all have the empty name.
      if (previous != kNoId && !program_.strings[previous].empty() &&
          string_ranks_[name] <= string_ranks_[previous]) {
        return Invalid("its attributes are not sorted by name, or repeat one");
      }
      previous = name;
    }
    return {};
  }

  Status ClaimRegion(FunctionId owner, FunctionId region) {
    WEFT_RETURN_IF_ERROR(CheckId("a region", region, owner));
    if (!IsRegion(region)) return Invalid("function ", region, " is not a region");
    if (region_is_owned_[region]) return Invalid("region ", region, " is used twice");
    region_is_owned_[region] = true;
    if (region_depths_[region] >= kMaxRegionDepth) {
      return Invalid("regions nest more than ", kMaxRegionDepth, " deep");
    }
    region_depths_[owner] = std::max(region_depths_[owner], region_depths_[region] + 1);
    return {};
  }

  Status CheckReturn(const FunctionDef& function) const {
    if (function.returned.size() != function.result_types.size()) {
      return Invalid("it returns ", function.returned.size(), " values, but has ",
                     function.result_types.size(), " result types");
    }
    for (size_t i = 0; i < function.returned.size(); ++i) {
      const ValueId value = function.returned[i];
      WEFT_RETURN_IF_ERROR(CheckId("a returned value", value, function.value_types.size()));
      const StringId found = function.value_types[value];
      const StringId wanted = function.result_types[i];
      if (string_ranks_[found] != string_ranks_[wanted]) {
        return Invalid("result ", i, " must be ", program_.strings[wanted], ", but is ",
                       program_.strings[found]);
      }
    }
    return {};
  }

  const ProgramDef& program_;
  const std::vector<uint32_t> string_ranks_;
  std::vector<bool> name_is_taken_;  // By rank.
  std::vector<uint32_t> array_depths_;
  std::vector<bool> array_is_nested_;
  std::vector<uint32_t> region_depths_;  // How deep regions nest below each function.
  std::vector<bool> region_is_owned_;
  uint64_t repeated_bytes_ = 0;
};

}  // namespace

Status CheckRepeatedBytes(uint64_t bytes) {
  if (bytes <= kMaxRepeatedBytes) return {};
  return Invalid("dense values that repeat one element stand for ", bytes,
                 " bytes, but the limit is ", kMaxRepeatedBytes);
}

Status VerifyProgram(const ProgramDef& program) {
  const Status status = Verifier(program).Run();
  return status.ok() ? status : Invalid("invalid program: ", status.message());
}

}  // namespace weft
