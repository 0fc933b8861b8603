// Walks the blocks of the `onnx` dialect, and calls the lowering of each node that is needed.
#ifndef WEFT_COMPILER_ONNX_DRIVER_H_
#define WEFT_COMPILER_ONNX_DRIVER_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "weft/compiler/onnx/dialect.h"
#include "weft/compiler/onnx/node.h"
#include "weft/compiler/onnx/writer.h"

namespace weft::onnx {

// A node is lowered again for each case of its inputs, and for each attempt at the types of the
// loops around it. A model may take this many lowerings, and so many more for each of its nodes.
inline constexpr size_t kSpareLowerings = 100'000;
inline constexpr size_t kLoweringsPerNode = 64;

class Driver;

struct NodeData {
  Driver& driver;
  Writer& writer;
  NodeOp op;
  const Values& inputs;
};

// Its methods throw StatusError.
class Driver {
 public:
  explicit Driver(Writer& writer) : writer_(writer) {}

  // Finds what the outputs of a model's `graph` need. Fails with every such op that has no
  // lowering.
  void Prepare(mlir::Block& graph);

  // Of a block that has been prepared, or is inside one.
  Values Lower(mlir::Block& block, const Values& arguments);
  Values ExpandFunctionBody(const Node& node);

  bool IsNeeded(mlir::Value value) const { return needed_.contains(value); }

 private:
  bool IsNeeded(mlir::Operation& op) const;
  void MarkNeeded(mlir::Block& block);
  Values LowerOp(mlir::Operation& op);
  Values LowerNode(NodeOp op, const Values& inputs);

  Writer& writer_;
  llvm::DenseSet<mlir::Value> needed_;
  llvm::DenseMap<mlir::Value, Value> lowered_;
  std::vector<std::unique_ptr<mlir::Block>> function_bodies_;
  size_t function_depth_ = 0;
  size_t lowerings_left_ = kSpareLowerings;
};

// The lowerings that need more than a Node offers.
void AddControlLowerings(Lowerings& lowerings);
void AddSequenceLowerings(Lowerings& lowerings);

// The subgraph that is the attribute `name`.
mlir::Block& Subgraph(const Node& node, std::string_view name, size_t input_count,
                      size_t output_count);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_DRIVER_H_
