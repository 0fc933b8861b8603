// What a program means, as plain data. The compiler and KernelRunner fill one in, a .weft file
// stores one, and the binder reads one. Everything refers to everything else by index.
#ifndef WEFT_EXECUTOR_PROGRAM_DEF_H_
#define WEFT_EXECUTOR_PROGRAM_DEF_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/abi.h"
#include "weft/status.h"

namespace weft {

using StringId = uint32_t;     // Into ProgramDef::strings.
using AttributeId = uint32_t;  // Into ProgramDef::attributes.
using FunctionId = uint32_t;   // Into ProgramDef::functions.
// A function's arguments come first, then the results of its ops in order.
using ValueId = uint32_t;

inline constexpr uint32_t kNoId = UINT32_MAX;

// Consecutive elements of a vector that several owners share.
struct Range {
  uint32_t begin = 0;
  uint32_t size = 0;

  template <typename T>
  std::span<const T> In(const std::vector<T>& pool) const {
    return std::span(pool).subspan(begin, size);
  }
};

struct LocationDef {
  StringId file = kNoId;  // kNoId if nothing is known. If `line` is 0, it may be the op's name.
  uint32_t line = 0;
  uint32_t column = 0;
  StringId debug_name = kNoId;
  bool is_plain = true;  // Whether the source's location was this position and nothing else.
};

struct AttributeDef {
  WeftAttributeKind kind = WEFT_ATTRIBUTE_UNIT;
  WeftDType dtype = WEFT_DTYPE_NONE;  // Of a scalar, type or dense value.
  uint64_t bits = 0;                  // A scalar, zero-extended; or a FunctionId.
  // A string's characters, or a dense value's elements: row-major, a byte for each i1, and aligned
  // to their type. A dense value with one element's bytes repeats it. ProgramDef::storage owns
  // them.
  std::string_view bytes;
  std::vector<int64_t> shape;         // Of a dense value.
  std::vector<AttributeId> elements;  // Of an array. Each is smaller than the array's own id.
};

struct NamedAttribute {
  StringId name = kNoId;
  AttributeId value = kNoId;
};

// A kernel, or a control-flow op such as "tfrt.call", which the binder knows by name.
struct OpDef {
  StringId name = kNoId;
  LocationDef location;
  Range operands;    // In FunctionDef::operands. Each is defined before this op.
  Range results;     // The ValueIds that it defines, so also a range of FunctionDef::value_types.
  Range attributes;  // In FunctionDef::attributes, sorted by name.
  Range regions;     // In FunctionDef::regions. An empty region is left out.
};

// The attributes `weft.name` and `weft.shape` of an argument or result, or else kNoId.
struct LabelDef {
  StringId name = kNoId;
  StringId shape = kNoId;
};

enum class FunctionKind : uint8_t {
  kNamed = 0,
  kRegion = 1,  // Has no name, and belongs to exactly one op of a later function.
  kNative = 2,  // Has no ops and no `returned`: it is the kernel of the same name.
  kSync = 3,    // Runs its ops in order, up to the first error.
};

struct FunctionDef {
  StringId name = kNoId;
  FunctionKind kind = FunctionKind::kNamed;
  LocationDef location;
  uint32_t argument_count = 0;
  std::vector<StringId> value_types;   // By ValueId, as written: "i32", "!my.point".
  std::vector<StringId> result_types;  // Equal to the types of `returned`.
  std::vector<OpDef> ops;
  std::vector<ValueId> returned;
  LocationDef return_location;

  std::vector<ValueId> operands;
  std::vector<NamedAttribute> attributes;
  std::vector<FunctionId> regions;
  std::vector<LabelDef> labels;  // None, or one for each argument and then each result.
};

struct ProgramDef {
  std::vector<std::string> strings;
  std::vector<AttributeDef> attributes;
  // Named functions are in text order, each after its own regions.
  std::vector<FunctionDef> functions;
  std::vector<std::shared_ptr<const void>> storage;
  StringId target = kNoId;  // What its tensor ops were compiled for, if it has any.

  Location Locate(const LocationDef& location) const {
    if (location.file == kNoId) return {};
    return {strings[location.file], location.line, location.column};
  }
};

}  // namespace weft

#endif  // WEFT_EXECUTOR_PROGRAM_DEF_H_
