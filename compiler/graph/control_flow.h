// `if` and `loop` as scf ops. Each checks everything first, and only then uses its modules up.
#ifndef WEFT_COMPILER_GRAPH_CONTROL_FLOW_H_
#define WEFT_COMPILER_GRAPH_CONTROL_FLOW_H_

#include <span>
#include <string>
#include <vector>

#include "weft/compiler/graph/ir.h"
#include "weft/compiler/graph/operators.h"
#include "weft/compiler/graph/values.h"

namespace weft::graph {

// A complete submodule.
struct Body {
  std::string name;
  Ir::Block block;
  std::vector<std::pair<std::string, Shape>> parameters;
  Values results;
};

// These add to `parent`, which is the current block before and after.
Values AddIf(Ir& ir, Ir::Block parent, const Values& inputs, std::span<const Body> branches);
Values AddLoop(Ir& ir, Ir::Block parent, const OperationDef& operation, const Values& inputs,
               const Body& body);

}  // namespace weft::graph

#endif  // WEFT_COMPILER_GRAPH_CONTROL_FLOW_H_
