// The MLIR that a program is built in, behind handles, so that one file alone includes MLIR.
#ifndef WEFT_COMPILER_GRAPH_IR_H_
#define WEFT_COMPILER_GRAPH_IR_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/compiler/graph/signature.h"
#include "weft/compiler/onnx/import.h"
#include "weft/graph_values.h"
#include "weft/host_context.h"
#include "weft/tensor/ops/op.h"

namespace weft::graph {

// Errors are thrown.
class Ir {
 public:
  using Value = void*;
  using Values = std::vector<Value>;
  // Blocks are numbered as they are added.
  using Block = size_t;
  static constexpr Block kMainBlock = 0;

  // A tensor; a plain scalar of its element type; or, with WEFT_DTYPE_NONE, not known yet.
  struct Type {
    static Type Of(const Shape& shape) { return {TypeOf(shape)}; }
    static Type Plain(DType dtype) { return {{dtype, {}}, true}; }

    tensor::TensorType tensor;
    bool is_plain = false;
  };

  // A scalar, a string, a type, or an array of scalars.
  struct Attribute {
    static Attribute Scalar(std::string name, DType dtype, WeftSlot bits) {
      return {std::move(name), WEFT_ATTRIBUTE_SCALAR, dtype, {bits}};
    }
    static Attribute String(std::string name, std::string text) {
      return {std::move(name), WEFT_ATTRIBUTE_STRING, WEFT_DTYPE_NONE, {}, std::move(text)};
    }

    std::string name;
    WeftAttributeKind kind;
    DType dtype;
    std::vector<WeftSlot> bits;
    std::string text;
  };

  // Starts with an empty main block.
  Ir();
  // Holds a module that was saved or written by hand, to which nothing can be added.
  Ir(std::string_view file, std::string_view text);
  // The same for an ONNX model.
  Ir(onnx::ModelFile file, const onnx::ImportOptions& options);
  ~Ir();

  Block AddBlock();
  Value AddArgument(Block block, const Type& type);
  void SetType(Value value, const Type& type);

  // Later ops go to the end of `block`, and are located at `caller`.
  void Begin(Block block, const Caller& caller);
  // Erases the ops that the block got since then.
  void Undo();
  // Changes the block alone.
  void MoveTo(Block block);

  Value AddConstant(const Tensor& tensor);
  Values AddCoreOp(const tensor::Op& op, const Values& operands);
  // Any other op, unchecked. It takes the blocks of `regions`.
  Values Add(std::string_view name, const Values& operands, const std::vector<Type>& results = {},
             const std::vector<Attribute>& attributes = {}, const std::vector<Block>& regions = {});
  // Moves the ops of `block` here, where they read `arguments` in place of its own.
  void Inline(Block block, const Values& arguments);

  // Says how the main block ends, for the calls below. A loaded module needs none of this.
  void DefineMain(Signature signature, Values results);
  const Signature& signature() const;
  std::string Print(bool with_locations) const;
  // Gives the bytes of a .weft file, and adds the compiler's notes to `notes`.
  std::string Compile(std::string_view target, const HostContext& host,
                      std::vector<std::string>& notes) const;

  static std::string PrintCompiled(std::string_view bytes);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weft::graph

#endif  // WEFT_COMPILER_GRAPH_IR_H_
