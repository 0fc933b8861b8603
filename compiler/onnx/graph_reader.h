// Writes the nodes of a graph as ops of the `onnx` dialect. Local functions are inlined.
#ifndef WEFT_COMPILER_ONNX_GRAPH_READER_H_
#define WEFT_COMPILER_ONNX_GRAPH_READER_H_

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "llvm/ADT/DenseMap.h"
#include "mlir/IR/Builders.h"
#include "weft/compiler/onnx/model.h"
#include "weft/compiler/onnx/tensor_data.h"

namespace weft::onnx {

// Of subgraphs and calls of local functions, together.
inline constexpr size_t kMaxGraphDepth = 30;
// Of the nodes that calls of local functions stand for.
inline constexpr size_t kMaxInlinedNodes = 1'000'000;

// The names that a graph or a function's body can read.
struct Scope {
  // An attribute of a call. If it is a graph, that reads the names of `scope`.
  struct Argument {
    const model::Attribute* attribute;
    const Scope* scope;
  };
  using Arguments = std::map<std::string_view, Argument>;

  // Null if there is none.
  mlir::Value Find(std::string_view name) const;
  // Throws StatusError if this scope has the name already.
  void Define(std::string_view name, mlir::Value value);

  const model::Opsets* opsets;
  const Scope* outer = nullptr;
  const Arguments* arguments = nullptr;  // Inside a function.
  llvm::DenseMap<llvm::StringRef, mlir::Value> values{0};
};

// Its methods throw StatusError.
class GraphReader {
 public:
  using Values = llvm::SmallVector<mlir::Value>;

  GraphReader(mlir::OpBuilder& builder, TensorReader tensors,
              std::span<const model::Function> functions = {});

  // Gives the outputs. `scope` has the inputs, which hide initializers of their names.
  Values Read(const model::Graph& graph, Scope& scope);

  // Gives a value for each output of `call`, which is null where that has no name.
  Values Inline(const model::Function& function, const model::Node& call, mlir::ValueRange inputs,
                const Scope& caller);

 private:
  struct NamedArgument {
    std::string_view name;
    Scope::Argument argument;
  };

  static std::vector<NamedArgument> AttributesOf(const model::Node& node, const Scope& scope);
  const model::Function* FindFunction(const model::Node& node) const;
  size_t CountInlined(const model::Graph& graph, size_t depth);

  Values ReadNode(const model::Node& node, const Scope& scope);
  Values CreateNode(const model::Node& node, mlir::ValueRange inputs, const Scope& scope);
  void ReadSubgraph(const model::Graph& graph, const Scope& outer, mlir::Region& region);
  mlir::Attribute ReadAttribute(const model::Attribute& attribute);
  mlir::Value ReadConstantNode(const model::Node& node, const Scope& scope);
  mlir::Value ReadConstant(const model::Data& data, mlir::Location location);
  mlir::TypedAttr ReadTensor(const model::Data& data);
  mlir::Location Locate(const std::string& subject);

  mlir::OpBuilder& builder_;
  TensorReader tensors_;
  // By domain, name and overload.
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const model::Function*>
      functions_;
  llvm::DenseMap<const model::Function*, size_t> inlined_sizes_;
  llvm::DenseMap<const model::Data*, mlir::TypedAttr> read_;
  size_t inlined_nodes_ = 0;
  size_t depth_ = 0;
  size_t calls_ = 0;  // Of that depth.
};

// Of a subgraph's onnx.yield: the types that the model declares for its outputs, which may be
// wrong.
inline constexpr llvm::StringLiteral kDeclaredAttribute = "declared";

// As dialect.h describes it.
mlir::Type ToMlirType(const model::Type& type, mlir::MLIRContext* context);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_GRAPH_READER_H_
