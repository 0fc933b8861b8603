// Turns the functions of a module into a ProgramDef.
#ifndef WEFT_COMPILER_EMITTER_H_
#define WEFT_COMPILER_EMITTER_H_

#include <optional>
#include <vector>

#include "llvm/ADT/StringMap.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "weft/compiler/attributes.h"
#include "weft/compiler/code_files.h"
#include "weft/executor/program_def.h"

namespace weft {

// It reports errors to the context and goes on, so that one attempt shows several.
class Emitter {
 public:
  // A function or region that is being emitted.
  struct Body {
    FunctionDef def;
    llvm::DenseMap<mlir::Value, ValueId> ids{0};
    unsigned depth = 0;
    bool has_returned = false;
  };

  // `module` must be verified. Each of its functions must then be emitted, in order.
  Emitter(mlir::ModuleOp module, const Source& source);

  // Lowers and emits the whole of `function`, and deletes its ops to save memory.
  void Emit(mlir::func::FuncOp function);

  // The same in steps, for ops that have been lowered.
  Body Begin(mlir::func::FuncOp function);
  void Append(Body& body, mlir::Operation& op);
  void End(Body body);

  // From now on, line N of the file `from` is stored as line N + `offset` of the file `to`.
  void Relocate(mlir::StringAttr from, mlir::StringAttr to, uint32_t offset) {
    relocation_ = {from, to, offset};
  }

  bool has_errors() const { return errors_ != 0; }

  // Nothing if there was an error. The program must not outlive the context.
  std::optional<ProgramDef> Finish() &&;

 private:
  struct Relocation {
    mlir::StringAttr from;
    mlir::StringAttr to;
    uint32_t offset = 0;
  };

  mlir::InFlightDiagnostic Error(mlir::Operation* op);
  bool HasGivenUp() const;

  StringId Intern(llvm::StringRef text);
  StringId Intern(mlir::Type type);
  LocationDef Locate(mlir::Operation& op);

  // `what` is how the default names start.
  void AppendLabels(mlir::func::FuncOp function, llvm::StringRef what, size_t count,
                    mlir::ArrayAttr attributes, std::vector<LabelDef>& labels);
  std::vector<LabelDef> Labels(mlir::func::FuncOp function);

  void Define(Body& body, mlir::ValueRange values);
  Range AppendOperands(const Body& body, mlir::Operation& op, std::vector<ValueId>& pool);
  Range AppendAttributes(Body& body, mlir::Operation& op);
  Range AppendRegions(Body& body, mlir::Operation& op);
  void AppendBlock(Body& body, mlir::Block& block);
  void AppendReturn(Body& body, mlir::Operation& op);

  ProgramDef program_;
  CodeFiles code_files_;
  // An attribute refers to a function by its position in the module until Finish.
  llvm::DenseMap<mlir::StringAttr, uint32_t> positions_;
  std::vector<FunctionId> ids_by_position_;
  AttributeEncoder attributes_{program_, positions_};
  llvm::StringMap<StringId> string_ids_;
  llvm::DenseMap<mlir::Type, StringId> type_ids_;
  Relocation relocation_;
  int errors_ = 0;
};

}  // namespace weft

#endif  // WEFT_COMPILER_EMITTER_H_
