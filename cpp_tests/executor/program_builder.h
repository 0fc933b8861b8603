// Builds programs without MLIR, so that the executor's tests are quick under sanitizers.
#ifndef WEFT_CPP_TESTS_EXECUTOR_PROGRAM_BUILDER_H_
#define WEFT_CPP_TESTS_EXECUTOR_PROGRAM_BUILDER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "weft/executor/program_def.h"
#include "weft/runtime.h"

namespace weft::test {

using Types = std::vector<std::string>;
using Values = std::vector<ValueId>;
using Attributes = std::map<std::string, AttributeId>;

inline const std::string kChain = "!tfrt.chain";

class ProgramBuilder;

// The function being built. Argument i is value i. Each op is on a line of its own in "test.mlir",
// numbered from 1 in the order that ops are added to the program.
class Body {
 public:
  Values Op(const std::string& name, const Values& operands, const Types& results,
            const Attributes& attributes = {}, const std::vector<FunctionId>& regions = {});
  // An op with one result.
  ValueId Op1(const std::string& name, const Values& operands, const std::string& result = "i32",
              const Attributes& attributes = {}) {
    return Op(name, operands, {result}, attributes)[0];
  }
  ValueId Constant(int32_t value);
  Values Call(FunctionId callee, const Values& operands, const Types& results = {"i32"});
  std::string TypeOf(ValueId value) const;

 private:
  friend class ProgramBuilder;
  explicit Body(ProgramBuilder& program) : program_(program) {}

  ProgramBuilder& program_;
  FunctionDef def_;
};

class ProgramBuilder {
 public:
  // Adds the ops, and gives the values to return.
  using Filler = std::function<Values(Body&)>;

  FunctionId Function(const std::string& name, const Types& arguments, const Filler& fill,
                      FunctionKind kind = FunctionKind::kNamed);
  FunctionId Region(const Types& arguments, const Filler& fill) {
    return Function("", arguments, fill, FunctionKind::kRegion);
  }
  FunctionId Native(const std::string& name, const Types& arguments, const Types& results);

  AttributeId Add(AttributeDef attribute);
  template <typename T>
  AttributeId Scalar(T value) {
    return Add({WEFT_ATTRIBUTE_SCALAR, kDTypeOf<T>, internal::ToBits(value)});
  }
  AttributeId Symbol(FunctionId function) {
    return Add({WEFT_ATTRIBUTE_FUNCTION, WEFT_DTYPE_NONE, function});
  }
  AttributeId Array(std::vector<AttributeId> elements) {
    return Add({.kind = WEFT_ATTRIBUTE_ARRAY, .elements = std::move(elements)});
  }

  const ProgramDef& def() const { return def_; }
  // Goes through the file format, as every program does.
  Result<Program> Load(const HostContext& host) const;

 private:
  friend class Body;
  StringId Intern(const std::string& text);

  ProgramDef def_;
  std::map<std::string, StringId> string_ids_;
  uint32_t lines_ = 0;
};

}  // namespace weft::test

#endif  // WEFT_CPP_TESTS_EXECUTOR_PROGRAM_BUILDER_H_
