// Moves ops and values to the GPUs, as ops of the stream layer.
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "llvm/ADT/MapVector.h"
#include "weft/compiler/placement/flow.h"
#include "weft/compiler/placement/notes.h"
#include "weft/compiler/placement/placement.h"
#include "weft/mlir_dialects/clause.h"
#include "weft/mlir_dialects/tensor_ops.h"

namespace weft::placement {
namespace {

using mlir::Operation;
using mlir::Value;
using tensor::OpCode;

// Any other label is a GPU's number.
constexpr Label kHost = -1;

class GpuBuilder : public mlir::OpBuilder {
 public:
  explicit GpuBuilder(mlir::MLIRContext* context)
      : OpBuilder(context), tensor_type_(dialects::TypeNamed("!weft_gpu.tensor", context)) {}

  mlir::Type tensor_type() const { return tensor_type_; }

  // The result is a GPU tensor, unless it has a `host_type`.
  Value Emit(mlir::Location location, llvm::StringRef name, mlir::ValueRange operands,
             llvm::ArrayRef<mlir::NamedAttribute> attributes = {}, mlir::Type host_type = {}) {
    const mlir::Type type = host_type ? host_type : tensor_type_;
    return create(mlir::OperationState(location, ("weft_gpu." + name).str(), operands, type,
                                       attributes))
        ->getResult(0);
  }

  // `value` still has its type on the host.
  Value Copy(Value value, Label from, Label to) {
    const mlir::Location location = value.getLoc();
    if (to == kHost) return Emit(location, "download", value, {}, value.getType());
    const auto device = getNamedAttr("device", getI32IntegerAttr(static_cast<int32_t>(to)));
    if (from == kHost) return Emit(location, "upload", value, device);
    return Emit(location, "copy", {value, Emit(location, "allocate_like", value, device)});
  }

 private:
  mlir::Type tensor_type_;
};

// A core op of one result that a GPU can run.
struct GpuOp {
  OpCode code;
  // Sees the op's types on the host.
  bool (*admits)(Operation* op);
  // Gives what replaces the result, from operands that are on the GPU.
  Value (*lower)(GpuBuilder& builder, Operation* op);
  // Whether it does no work, and so goes wherever it saves copies.
  bool is_free = false;
};

// weft_gpu.matmul broadcasts only a single right matrix.
bool AdmitsMatmul(Operation* op) {
  const auto a = llvm::cast<mlir::RankedTensorType>(op->getOperand(0).getType());
  const auto b = llvm::cast<mlir::RankedTensorType>(op->getOperand(1).getType());
  if (!llvm::isa<mlir::FloatType>(a.getElementType()) || a.getRank() < 2 || b.getRank() < 2)
    return false;
  const llvm::ArrayRef<int64_t> batch = b.getShape().drop_back(2);
  return batch.empty() ||
         (batch == a.getShape().drop_back(2) && !mlir::ShapedType::isDynamicShape(batch));
}

Value LowerMatmul(GpuBuilder& builder, Operation* op) {
  const mlir::BoolAttr no = builder.getBoolAttr(false);
  return builder.Emit(
      op->getLoc(), "matmul", op->getOperands(),
      {builder.getNamedAttr("transpose_a", no), builder.getNamedAttr("transpose_b", no)});
}

constexpr auto kGpuOps = std::to_array<GpuOp>({
    {OpCode::kIdentity, [](Operation*) { return true; },
     [](GpuBuilder&, Operation* op) { return op->getOperand(0); }, /*is_free=*/true},
    {OpCode::kMatmul, &AdmitsMatmul, &LowerMatmul},
});

// Null if a GPU cannot run it.
const GpuOp* FindGpuOp(Operation* op) {
  const OpCode code = dialects::FindCoreOp(op->getName())->code;
  const auto* found = std::ranges::find(kGpuOps, code, &GpuOp::code);
  return found != kGpuOps.end() && found->admits(op) ? found : nullptr;
}

// `ops` have one name.
void NoteLacking(llvm::ArrayRef<Operation*> ops, const CompileOptions& options) {
  std::string message;
  llvm::raw_string_ostream out(message);
  out << "cuda has no kernel for '" << ops.front()->getName() << "' on ";
  llvm::interleaveComma(ops.front()->getOperandTypes(), out);
  out << ", so it runs on the host";
  if (ops.size() > 1) out << ", with " << ops.size() - 1 << " more of that name";
  AddNote(options, message, ops.front());
}

// Where each node really runs.
std::vector<Label> ChooseHomes(const Flow& flow, const GpuNumbers& gpus,
                               const CompileOptions& options) {
  std::vector<Label> homes(flow.node_count(), kFree);
  homes[Flow::kOutside] = kHost;
  llvm::MapVector<mlir::OperationName, llvm::SmallVector<Operation*>> lacking;
  for (Operation* op : flow.core_ops()) {
    const GpuOp* row = FindGpuOp(op);
    if (row != nullptr && row->is_free) continue;
    const auto gpu = gpus.find(op);
    if (gpu != gpus.end() && row == nullptr) lacking[op->getName()].push_back(op);
    homes[flow.Maker(op->getResult(0))] = gpu != gpus.end() && row != nullptr ? gpu->second : kHost;
  }
  for (const auto& entry : lacking) NoteLacking(entry.second, options);
  std::vector<Net> nets;
  for (const Value value : flow.tensors()) nets.push_back(flow.NetOf(value));
  ChooseLabels(homes, nets, kHost);
  return homes;
}

// One copy for each destination, beside the definition, so that no loop repeats it needlessly.
void CopyToReaders(Value value, const Flow& flow, std::span<const Label> homes,
                   GpuBuilder& builder) {
  const Label home = homes[flow.Maker(value)];
  llvm::SmallDenseMap<Label, Value> copies;
  builder.setInsertionPointAfterValue(value);
  for (mlir::OpOperand* use : llvm::to_vector(llvm::make_pointer_range(value.getUses()))) {
    const Label wanted = homes[flow.Reader(*use)];
    if (wanted == home) continue;
    Value& copy = copies[wanted];
    if (!copy) copy = builder.Copy(value, home, wanted);
    use->set(copy);
  }
  if (home != kHost) value.setType(builder.tensor_type());
}

}  // namespace

void LowerToGpu(mlir::ModuleOp module, const GpuNumbers& gpus, const CompileOptions& options) {
  const Flow flow(module);
  const std::vector<Label> homes = ChooseHomes(flow, gpus, options);
  std::vector<std::pair<Operation*, const GpuOp*>> moved;
  for (Operation* op : flow.core_ops()) {
    if (homes[flow.Maker(op->getResult(0))] != kHost) moved.emplace_back(op, FindGpuOp(op));
  }

  GpuBuilder builder(module.getContext());
  for (const Value value : flow.tensors()) CopyToReaders(value, flow, homes, builder);
  for (const auto& [op, row] : moved) {
    builder.setInsertionPoint(op);
    op->getResult(0).replaceAllUsesWith(row->lower(builder, op));
    op->erase();
  }
  for (mlir::func::FuncOp function : flow.inner_functions()) {
    mlir::Block& body = function.front();
    function.setType(
        builder.getFunctionType(body.getArgumentTypes(), body.back().getOperandTypes()));
  }
}

}  // namespace weft::placement
