#include "weft/compiler/locations.h"

#include <string>

namespace weft {

mlir::FileLineColRange InnermostPosition(mlir::Location location) {
  if (const auto plain = llvm::dyn_cast<mlir::FileLineColRange>(location)) return plain;
  return location->findInstanceOf<mlir::FileLineColRange>();
}

mlir::StringAttr DebugName(mlir::Location location) {
  if (const auto fused = llvm::dyn_cast<mlir::FusedLoc>(location)) {
    std::string joined;
    for (const mlir::Location member : fused.getLocations()) {
      if (const auto named = llvm::dyn_cast<mlir::NameLoc>(member)) joined += named.getName().str();
    }
    return mlir::StringAttr::get(location.getContext(), joined);
  }
  if (const auto call = llvm::dyn_cast<mlir::CallSiteLoc>(location)) location = call.getCallee();
  if (const auto named = llvm::dyn_cast<mlir::NameLoc>(location)) return named.getName();
  return nullptr;
}

mlir::Location WrapPosition(mlir::Location position, mlir::StringAttr debug_name) {
  if (debug_name) return mlir::NameLoc::get(debug_name, position);
  return mlir::CallSiteLoc::get(position, mlir::UnknownLoc::get(position.getContext()));
}

bool HasUnplacedOp(mlir::Operation* root) {
  const auto stop_if_unplaced = [&](mlir::Operation* op) {
    return op == root || InnermostPosition(op->getLoc()) ? mlir::WalkResult::advance()
                                                         : mlir::WalkResult::interrupt();
  };
  return root->walk(stop_if_unplaced).wasInterrupted();
}

void PlaceOps(mlir::Operation* root, const llvm::SourceMgr& text,
              const mlir::AsmParserState& state) {
  const unsigned buffer = text.getMainFileID();
  const auto file = mlir::StringAttr::get(root->getContext(),
                                          text.getMemoryBuffer(buffer)->getBufferIdentifier());
  root->walk([&](mlir::Operation* op) {
    if (InnermostPosition(op->getLoc())) return;
    const mlir::AsmParserState::OperationDefinition* definition = state.getOpDef(op);
    if (definition == nullptr) return;
    // getLineAndColumn would search back to the start of the line for each op.
    const unsigned line = text.FindLineNumber(definition->loc.Start, buffer);
    const char* line_start = text.getBufferInfo(buffer).getPointerForLineNumber(line);
    const auto column = static_cast<unsigned>(definition->loc.Start.getPointer() - line_start + 1);
    op->setLoc(
        WrapPosition(mlir::FileLineColLoc::get(file, line, column), DebugName(op->getLoc())));
  });
}

}  // namespace weft
