#include "weft/executor/call_graph.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "weft/executor/async_control.h"
#include "weft/executor/op_error.h"
#include "weft/host_context/kernel_table.h"

namespace weft {
namespace {

FunctionId IdOf(const WeftFunction& function) {
  return &function.def - function.program.def.functions.data();
}

bool Suspends(const BoundOp& op) {
  switch (op.kind) {
    case OpKind::kKernel:
      return (op.kernel->traits & WEFT_TRAIT_BLOCKING) != 0 ||
             std::ranges::any_of(
                 ValueSpecs::Results(*op.kernel).all(),
                 [](const WeftValueSpec* spec) { return (spec->flags & WEFT_VALUE_ASYNC) != 0; });
    case OpKind::kNonStrictCall:
    case OpKind::kOnce:
    case OpKind::kOverlappingWhile:
      return true;
    default:
      return std::ranges::any_of(op.callees, &WeftFunction::may_suspend);
  }
}

// By FunctionId, the ops that name each function.
using Callers = std::vector<std::vector<const BoundOp*>>;

void FindSuspendingFunctions(BoundProgram& program, const Callers& callers) {
  std::vector<FunctionId> found;
  const auto mark = [&](FunctionId id) {
    if (!std::exchange(program.functions[id].may_suspend, true)) found.push_back(id);
  };
  for (const WeftFunction& function : program.functions) {
    if (std::ranges::any_of(function.ops, Suspends)) mark(IdOf(function));
  }
  while (!found.empty()) {
    const FunctionId id = found.back();
    found.pop_back();
    for (const BoundOp* caller : callers[id]) {
      if (caller->kind != OpKind::kKernel) mark(IdOf(*caller->function));
    }
  }
}

// Gives functions the same number if each can reach the other, by Kosaraju's algorithm.
std::vector<FunctionId> FindRecursiveGroups(const BoundProgram& program, const Callers& callers) {
  std::vector<FunctionId> finished;
  std::vector<bool> seen(callers.size());
  std::vector<std::pair<FunctionId, size_t>> path;  // With the next caller to follow.
  for (FunctionId start = 0; start < callers.size(); ++start) {
    if (!seen[start]) path.emplace_back(start, 0);
    while (!path.empty()) {
      const auto [id, next] = path.back();
      seen[id] = true;
      if (next == callers[id].size()) {
        finished.push_back(id);
        path.pop_back();
        continue;
      }
      ++path.back().second;
      if (const FunctionId caller = IdOf(*callers[id][next]->function); !seen[caller])
        path.emplace_back(caller, 0);
    }
  }

  std::vector<FunctionId> groups(callers.size(), kNoId);
  std::ranges::reverse(finished);
  for (const FunctionId leader : finished) {
    for (std::vector<FunctionId> open = {leader}; !open.empty();) {
      const FunctionId id = open.back();
      open.pop_back();
      if (groups[id] != kNoId) continue;
      groups[id] = leader;
      for (const BoundOp& op : program.functions[id].ops) {
        for (const WeftFunction* callee : op.callees) open.push_back(IdOf(*callee));
      }
    }
  }
  return groups;
}

}  // namespace

Status AnalyzeCalls(BoundProgram& program) {
  Callers callers(program.functions.size());
  for (const WeftFunction& function : program.functions) {
    for (const BoundOp& op : function.ops) {
      for (const WeftFunction* callee : op.callees) callers[IdOf(*callee)].push_back(&op);
    }
  }
  FindSuspendingFunctions(program, callers);
  const std::vector<FunctionId> groups = FindRecursiveGroups(program, callers);

  for (WeftFunction& function : program.functions) {
    for (BoundOp& op : function.ops) {
      if (!Suspends(op)) continue;
      if (function.def.kind == FunctionKind::kSync) {
        return OpError(op, "may wait, so it cannot be in the tfrt.sync function @",
                       function.name());
      }
      if (op.kind == OpKind::kOnce && groups[IdOf(function)] == groups[IdOf(*op.callees[0])]) {
        return OpError(op, "would wait for itself, because @", op.callees[0]->name(),
                       " leads back to it");
      }
      if (op.kind != OpKind::kKernel) op.kernel = &AsyncControlKernel(op.kind);
    }
  }
  return {};
}

}  // namespace weft
