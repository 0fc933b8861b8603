// Builds a tensor program, compiles it for a target and evaluates it: see docs/builder.md.
// It is in libweft_compiler. A call that throws StatusError leaves the program as it was.
#ifndef WEFT_GRAPH_H_
#define WEFT_GRAPH_H_

#include <cstddef>
#include <filesystem>
#include <functional>
#include <future>
#include <initializer_list>
#include <iosfwd>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/abi.h"
#include "weft/graph_values.h"  // IWYU pragma: export
#include "weft/host_context.h"
#include "weft/request_context.h"
#include "weft/target.h"  // IWYU pragma: export

namespace weft::graph {

class Builder;
class Evaluator;
struct OperationDef;

// An operator or a registered kernel, with attributes in JSON whose keys and words need no quotes:
// Operation("pad", "{pads: [1, 1], mode: edge}").
class WEFT_EXPORT Operation {
 public:
  explicit Operation(std::string_view name, std::string_view attributes = {},
                     Caller caller = Caller::current());
  Operation(const char* name, std::string_view attributes = {},  // NOLINT(*-explicit-*)
            Caller caller = Caller::current())
      : Operation(std::string_view(name), attributes, caller) {}

  Operation(const Operation&) = default;
  Operation& operator=(const Operation&) = default;

  const std::string& name() const;

 private:
  friend class Module;
  std::shared_ptr<const OperationDef> def_;
};

// A parameter, a literal, or an operation applied to others. It is a handle into its program, and
// throws if that is gone.
class WEFT_EXPORT Instruction {
 public:
  // Refers to nothing.
  Instruction() = default;

  // Of its operation; or "parameter" or "literal".
  std::string name(Caller caller = Caller::current()) const;
  Shape shape(Caller caller = Caller::current()) const;
  std::vector<Instruction> operands(Caller caller = Caller::current()) const;
  // The ends of a device_copy. Both give the device of an on_device.
  VirtualDevice source_device(Caller caller = Caller::current()) const;
  VirtualDevice destination_device(Caller caller = Caller::current()) const;

  bool operator==(const Instruction& other) const;

 private:
  friend class Builder;
  std::weak_ptr<Builder> builder_;
  size_t index_ = 0;
};

struct OnDeviceOptions {
  bool constrain_result = false;
  bool constrain_body = true;
};

// A list of instructions: the main one, a branch or a loop's body. It is a handle too.
class WEFT_EXPORT Module {
 public:
  Instruction AddParameter(std::string_view name, const Shape& shape,
                           Caller caller = Caller::current()) const;
  // Until SetParameterShape, only DeviceCopy and OnDevice take it.
  Instruction AddParameter(std::string_view name, Caller caller = Caller::current()) const;
  void SetParameterShape(std::string_view name, const Shape& shape,
                         Caller caller = Caller::current()) const;

  // These copy the elements.
  Instruction AddLiteral(const Shape& shape, const void* data,
                         Caller caller = Caller::current()) const;
  Instruction AddLiteral(const Argument& value, Caller caller = Caller::current()) const;

  // `if` and `loop` take modules, which are complete from then on.
  Instruction AddInstruction(const Operation& operation, const std::vector<Instruction>& inputs,
                             const std::vector<Module>& modules = {},
                             Caller caller = Caller::current()) const;

  Instruction DeviceCopy(const Instruction& input, const VirtualDevice& source,
                         const VirtualDevice& destination, Caller caller = Caller::current()) const;
  Instruction OnDevice(const Instruction& input, const VirtualDevice& device,
                       OnDeviceOptions options = {}, Caller caller = Caller::current()) const;

  // Completes the module. Without it, the last instruction is returned. A tuple counts as its
  // members.
  void AddReturn(const std::vector<Instruction>& values, Caller caller = Caller::current()) const;

 private:
  friend class Builder;
  Module() = default;

  std::weak_ptr<Builder> builder_;
  size_t index_ = 0;
};

struct CompileOptions {
  // Whether parameters and results are in host memory whatever the target, with copies added.
  // An Argument is always there, so a target with its own memory refuses false.
  bool offload_copy = true;
};

// Arguments by parameter name.
using Parameters = std::map<std::string, Argument, std::less<>>;
// The same, written in the call, which allocates nothing: Eval({{"x", x}, {"y", y}}).
struct NamedArgument {
  std::string_view name;
  const Argument& argument;
};

// A host context with every built-in kernel, to which you can add your own or load plugins.
// Unless the options say otherwise, it prints no diagnostics, since Eval throws them.
WEFT_EXPORT std::shared_ptr<HostContext> NewHost(HostOptions options = {});

// Thread safety: one thread builds and compiles. After that, any may call the const methods.
class WEFT_EXPORT Program {
 public:
  // Runs on `host`, and keeps it alive. Programs without one share a NewHost().
  explicit Program(std::shared_ptr<const HostContext> host = nullptr);
  Program(Program&&) noexcept = default;
  Program& operator=(Program&&) noexcept = default;

  Module main_module(Caller caller = Caller::current());
  // It may use the values of whichever modules turn out to enclose it.
  Module CreateModule(std::string_view name, Caller caller = Caller::current());

  // Once. Nothing can be added afterwards.
  void Compile(std::string_view target = "cpu", const CompileOptions& options = {},
               Caller caller = Caller::current());
  bool is_compiled() const { return evaluator_ != nullptr; }
  // From Compile: the target's options that have no effect, and the ops that their device lacks.
  const std::vector<std::string>& notes() const { return notes_; }

  // In the order of their declaration.
  std::vector<std::pair<std::string, Shape>> parameter_shapes(
      Caller caller = Caller::current()) const;
  std::vector<Shape> output_shapes(Caller caller = Caller::current()) const;

  // The results own their memory.
  std::vector<Argument> Eval(std::initializer_list<NamedArgument> parameters = {},
                             Caller caller = Caller::current()) const;
  std::vector<Argument> Eval(const Parameters& parameters, Caller caller = Caller::current()) const;

  // Writes the results into `outputs`, which may have any strides that keep elements apart. Warm
  // calls with static shapes need no new memory for tensors: docs/builder.md has the exceptions.
  void EvalInto(std::initializer_list<NamedArgument> parameters, std::span<Argument> outputs,
                Caller caller = Caller::current()) const;
  void EvalInto(const Parameters& parameters, std::span<Argument> outputs,
                Caller caller = Caller::current()) const;

  // Checks the parameters, then evaluates on another thread; `request` can cancel that. Borrowed
  // memory must last until the future is ready or destroyed, which waits. The program need not.
  std::future<std::vector<Argument>> EvalAsync(Parameters parameters,
                                               const RequestContext& request = {},
                                               Caller caller = Caller::current()) const;

  // Writes a .weft file if it is compiled, and else MLIR text. The file appears whole or not at
  // all.
  void Save(const std::filesystem::path& path, Caller caller = Caller::current()) const;
  // Reads either, or an ONNX model. The program can be compiled if it was not, but nothing can be
  // added to it.
  static Program Load(const std::filesystem::path& path,
                      std::shared_ptr<const HostContext> host = nullptr,
                      Caller caller = Caller::current());

  // As MLIR text, without locations.
  std::string Print(Caller caller = Caller::current()) const;
  // Compares that text.
  bool operator==(const Program& other) const { return Print() == other.Print(); }

 private:
  std::shared_ptr<Builder> builder_;
  std::shared_ptr<const Evaluator> evaluator_;
  std::vector<std::string> notes_;
};

WEFT_EXPORT std::ostream& operator<<(std::ostream& out, const Program& program);

}  // namespace weft::graph

#endif  // WEFT_GRAPH_H_
