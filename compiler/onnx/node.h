// What the lowering of an ONNX op is written against. No MLIR and no protobuf.
//
//   Values Softsign(Node& n) { return {n.input(0) / (n.Emit(kAbs, {n.input(0)}) + 1)}; }
//   lowerings.Add("Softsign", Softsign);
#ifndef WEFT_COMPILER_ONNX_NODE_H_
#define WEFT_COMPILER_ONNX_NODE_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "weft/compiler/onnx/value.h"

namespace weft::onnx {

struct NodeData;

// One node of a model. Whatever is wrong, such as an attribute of another kind or operands that a
// core op rejects, refuses the node with a message; so a lowering checks only what it relies on.
class Node {
 public:
  explicit Node(NodeData& data) : data_(data) {}

  std::string_view op_type() const;
  // The version of its domain that the model imports.
  int opset() const;

  // Absent if it was left out, or is past the last.
  Value input(size_t index) const;
  const Values& inputs() const;
  // With those that were left out before the last.
  size_t output_count() const;
  // Whether the node has that output, and something reads it.
  bool Wants(size_t output) const;

  // Whether the node itself gives the attribute.
  bool Has(std::string_view name) const;
  // The node's attribute, or else the default in the op's schema at this opset, or else `fallback`.
  // With none of these, the node is refused.
  int64_t Int(std::string_view name, std::optional<int64_t> fallback = {}) const;
  double Float(std::string_view name, std::optional<double> fallback = {}) const;
  std::string String(std::string_view name, std::optional<std::string_view> fallback = {}) const;
  // Likewise, but the last resort is an empty list, or an absent value.
  std::vector<int64_t> Ints(std::string_view name) const;
  std::vector<double> Floats(std::string_view name) const;
  std::vector<std::string> Strings(std::string_view name) const;
  Value Tensor(std::string_view name) const;
  // For what was an attribute in early opsets and is an input in later ones: whichever the node
  // has, or absent. An attribute gives an i64 or f32 constant of rank 0 or 1.
  Value InputOrAttribute(size_t index, std::string_view name) const;

  // Writes a core op, or works it out if it is small and its operands are known. Gives its first
  // result, or all of them.
  Value Emit(OpCode code, const Operands& operands, const Attributes& attributes = {}) const;
  Values EmitAll(OpCode code, const Operands& operands, const Attributes& attributes = {}) const;

  // Of rank 0. A value is cast, and keeps its shape.
  Value Constant(DType dtype, const Operand& number) const;
  // The elements are converted as by `cast`. With no `dims`, it is a vector.
  Value Constant(DType dtype, const std::vector<int64_t>& elements,
                 const std::optional<Dims>& dims = {}) const;
  Value Constant(DType dtype, const std::vector<double>& elements,
                 const std::optional<Dims>& dims = {}) const;
  // An i64 vector: the numbers, and the values of rank 0 or 1, joined end to end.
  Value List(const Operands& items) const;

  // Runs `body` as many times as `count` says, which is an integer tensor of one element. It gets
  // the number of the pass, an i64 of rank 0, and the carried values. It gives the next carried
  // values, and then any rows. The results are the last carried values, and then each row's stack
  // along a new first axis. `body` is called again if a carried extent turns out to change, and
  // what it makes may not be used outside it.
  using LoopBody = absl::FunctionRef<Values(Value pass, const Values& carried)>;
  Values Loop(Value count, const Values& carried, LoopBody body) const;

  // The results of the function body in the op's schema, for the cases that a lowering leaves.
  Values ExpandFunctionBody() const;
  // The one result of the subgraph that is the attribute `name`.
  Value Apply(std::string_view name, const Values& arguments) const;

  NodeData& data() const { return data_; }

 private:
  NodeData& data_;
};

// Gives the node's outputs in order. Those that it does not want may be absent, or left off.
using Lowering = std::function<Values(Node&)>;

// An op with no lowering here uses the function body of its schema, if it has one.
class Lowerings {
 public:
  // It serves from the opset `since`, until another for the op takes over.
  void Add(std::string_view domain, std::string_view op_type, Lowering lowering, int since = 1);
  // In ONNX's own domain.
  void Add(std::string_view op_type, Lowering lowering, int since = 1) {
    Add("", op_type, std::move(lowering), since);
  }

  // Null if there is none.
  const Lowering* Find(std::string_view domain, std::string_view op_type, int opset) const;

 private:
  // By domain and op type, and then by first opset.
  std::map<std::pair<std::string, std::string>, std::map<int, Lowering>> table_;
};

// Defined in lowerings/: every op but Constant, Identity, control flow, sequences and optionals.
void AddOpLowerings(Lowerings& lowerings);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_NODE_H_
