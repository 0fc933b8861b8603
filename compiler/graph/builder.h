// What a Program's handles refer to: its modules and instructions, and which may use which.
#ifndef WEFT_COMPILER_GRAPH_BUILDER_H_
#define WEFT_COMPILER_GRAPH_BUILDER_H_

#include <array>
#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "weft/compiler/graph/control_flow.h"
#include "weft/compiler/graph/ir.h"
#include "weft/compiler/graph/values.h"
#include "weft/graph.h"

namespace weft::graph {

// Errors are thrown, before anything has changed.
class Builder : public std::enable_shared_from_this<Builder> {
 public:
  struct Node {
    std::string name;
    size_t module;
    std::vector<size_t> operands;
    Values values;
    bool is_tuple = false;
    std::vector<std::string> devices;  // As its attributes spell them.
    // Until it has a shape: the parameter that it is, or is a copy of.
    std::optional<size_t> untyped_source;
  };

  // For a program that is built by calls.
  explicit Builder(std::shared_ptr<const HostContext> host);
  // For one that was loaded, with null if it is compiled.
  Builder(std::shared_ptr<const HostContext> host, std::unique_ptr<Ir> loaded);

  static std::shared_ptr<Builder> Of(const Instruction& instruction);
  static std::shared_ptr<Builder> Of(const Module& module);
  const std::shared_ptr<const HostContext>& host() const { return host_; }

  const Node& NodeOf(const Instruction& instruction) const { return nodes_[instruction.index_]; }
  Shape ShapeOfNode(const Node& node) const;
  Instruction HandleOf(size_t node);
  Module MainModule();
  Module CreateModule(std::string_view name);

  Instruction AddParameter(const Module& to, std::string_view name, const Shape* shape);
  void SetParameterShape(const Module& in, std::string_view name, const Shape& shape);
  Instruction AddLiteral(const Module& to, const Argument& value, const Caller& caller);
  Instruction AddInstruction(const Module& to, const OperationDef& operation,
                             const std::vector<Instruction>& inputs,
                             const std::vector<Module>& modules, const Caller& caller);
  // Adds the op of the dialect `name`, whose result is like its input. Its string attributes are
  // devices, the source first.
  Instruction AddDeviceOp(const Module& to, std::string_view name, const Instruction& input,
                          const std::vector<Ir::Attribute>& attributes, const Caller& caller);
  void AddReturn(const Module& to, const std::vector<Instruction>& values);

  // The IR with its main function as it stands, which may lack shapes or results.
  const Ir& Draft();
  // The same, if it lacks neither.
  const Ir& Whole();
  // Makes a new program one that was loaded.
  void Hold(std::unique_ptr<Ir> loaded) {
    modules_.clear();
    ir_ = std::move(loaded);
  }
  // Frees the IR, now that it is compiled. Instructions can still be asked about.
  void Seal() { ir_.reset(); }

 private:
  static constexpr size_t kMain = 0;
  static constexpr size_t kDeepestNesting = 64;

  struct ModuleState {
    std::string name;
    Ir::Block block;
    std::vector<std::pair<std::string, size_t>> parameters;
    std::map<std::string, size_t, std::less<>> parameter_by_name;
    std::vector<size_t> results;  // The last instruction, unless it has a return.
    bool has_return = false;
    bool is_used = false;
    size_t nesting = 0;
    // The modules whose values it or its submodules read, which must come to enclose it.
    std::set<size_t> enclosing;
  };

  bool Owns(const std::weak_ptr<Builder>& owner) const;
  Module ModuleAt(size_t index);
  void RequireChangeable() const;
  ModuleState& Open(const Module& module);
  [[noreturn]] void FailToSee(size_t module, size_t owner) const;
  std::vector<size_t> Resolve(size_t module, const std::vector<Instruction>& inputs) const;
  void RequireShape(const Node& node) const;
  void NoteReads(size_t module, const std::vector<size_t>& operands);
  Instruction Append(Node node);

  Body BodyOf(size_t module) const;
  std::vector<Body> CheckSubmodules(size_t parent, const std::vector<Module>& modules) const;
  void Adopt(size_t parent, const std::vector<Module>& modules);
  Values Emit(const Node& node, const OperationDef& operation, const std::vector<Module>& modules);
  Values SelectFromTuple(const Node& node, const OperationDef& operation) const;
  const WeftKernel& FindKernel(const std::string& name) const;

  std::shared_ptr<const HostContext> host_;
  std::unique_ptr<Ir> ir_;
  std::deque<ModuleState> modules_;  // None if it was loaded.
  std::deque<Node> nodes_;
  // By parameter with no shape: it and its copies.
  std::map<size_t, std::vector<size_t>> untyped_;
};

}  // namespace weft::graph

#endif  // WEFT_COMPILER_GRAPH_BUILDER_H_
