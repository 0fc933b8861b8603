// What follows from which functions call which.
#ifndef WEFT_EXECUTOR_CALL_GRAPH_H_
#define WEFT_EXECUTOR_CALL_GRAPH_H_

#include "weft/executor/bound_program.h"
#include "weft/status.h"

namespace weft {

// Finds the functions that may suspend, and gives a kernel to each control-flow op that calls one.
// Refuses a tfrt.sync function that may, and a tfrt.once that may wait for itself.
Status AnalyzeCalls(BoundProgram& program);

}  // namespace weft

#endif  // WEFT_EXECUTOR_CALL_GRAPH_H_
