// Orders the nodes of a graph, which some exporters do not.
#ifndef WEFT_COMPILER_ONNX_NODE_ORDER_H_
#define WEFT_COMPILER_ONNX_NODE_ORDER_H_

#include <string>
#include <vector>

#include "weft/compiler/onnx/model.h"

namespace weft::onnx {

// Each node comes after those whose outputs it or its subgraphs read. Nodes that are in such an
// order stay in it. Throws StatusError if there is a cycle.
std::vector<const model::Node*> InOrder(const model::Graph& graph);

// For messages: "node 'encoder/add' (Add)". A node with no name goes by its first output.
std::string Describe(const model::Node& node);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_NODE_ORDER_H_
