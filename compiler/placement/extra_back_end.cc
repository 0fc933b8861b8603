#include "weft/compiler/placement/extra_back_end.h"

#include <deque>
#include <variant>
#include <vector>

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "weft/back_end.h"
#include "weft/host_context.h"
#include "weft/mlir_dialects/tensor_ops.h"

namespace weft::placement {
namespace {

using mlir::Attribute;
using mlir::Operation;
using mlir::Value;

// Lays attributes out as a loaded program has them. It takes the kinds that describe a subgraph.
class AttributeViews {
 public:
  const WeftAttribute* Add(Attribute attribute) {
    Entry& entry = entries_.emplace_back();
    WeftAttribute& view = entry.view;
    if (const auto integer = llvm::dyn_cast<mlir::IntegerAttr>(attribute)) {
      view.dtype = ToDType(integer.getType());
      view.bits = integer.getValue().getZExtValue();
    } else if (const auto real = llvm::dyn_cast<mlir::FloatAttr>(attribute)) {
      view.dtype = ToDType(real.getType());
      view.bits = real.getValue().bitcastToAPInt().getZExtValue();
    } else if (const auto type = llvm::dyn_cast<mlir::TypeAttr>(attribute)) {
      view.kind = WEFT_ATTRIBUTE_TYPE;
      view.dtype = ToDType(type.getValue());
    } else if (const auto text = llvm::dyn_cast<mlir::StringAttr>(attribute)) {
      view.kind = WEFT_ATTRIBUTE_STRING;
      view.data = text.data();
      view.count = text.size();
    } else {
      FillArray(entry, llvm::cast<mlir::ArrayAttr>(attribute).getValue());
    }
    return &view;
  }

 private:
  struct Entry {
    WeftAttribute view = {.struct_size = sizeof(WeftAttribute), .kind = WEFT_ATTRIBUTE_SCALAR};
    std::vector<const WeftAttribute*> elements;
    std::vector<WeftSlot> packed;  // The arrays of numbers here are of i64 or of f64.
  };

  void FillArray(Entry& entry, llvm::ArrayRef<Attribute> elements) {
    for (const Attribute element : elements) {
      entry.elements.push_back(Add(element));
      if (entry.elements.back()->kind == WEFT_ATTRIBUTE_SCALAR)
        entry.packed.push_back(entry.elements.back()->bits);
    }
    entry.view.kind = WEFT_ATTRIBUTE_ARRAY;
    entry.view.count = elements.size();
    entry.view.elements = entry.elements.data();
    if (elements.empty() || entry.packed.size() != elements.size()) return;
    entry.view.dtype = entry.elements.front()->dtype;
    entry.view.data = entry.packed.data();
  }

  std::deque<Entry> entries_;
};

// The attributes that internal::ReadSubgraph reads.
class Description {
 public:
  Description(llvm::ArrayRef<Operation*> ops, const TargetOptions& options,
              mlir::MLIRContext* context)
      : builder_(context) {
    const llvm::SmallPtrSet<Operation*, 8> members(ops.begin(), ops.end());
    for (Operation* op : ops) {
      for (const Value operand : op->getOperands()) {
        if (!members.contains(operand.getDefiningOp()) && Define(operand))
          inputs.push_back(operand);
      }
    }
    for (Operation* op : ops) {
      for (const Value result : op->getResults()) {
        Define(result);
        if (llvm::any_of(result.getUsers(),
                         [&](Operation* user) { return !members.contains(user); }))
          outputs.push_back(result);
      }
      ops_.push_back(Describe(op));
    }
    for (const auto& [key, value] : options) {
      const auto* text = std::get_if<std::string>(&value);
      options_.push_back(
          builder_.getStrArrayAttr({key, text != nullptr ? llvm::StringRef(*text) : "true"}));
    }
  }

  // In name order.
  llvm::SmallVector<mlir::NamedAttribute> Attributes() {
    return {builder_.getNamedAttr("inputs", builder_.getI64IntegerAttr(std::ssize(inputs))),
            builder_.getNamedAttr("ops", builder_.getArrayAttr(ops_)),
            builder_.getNamedAttr("options", builder_.getArrayAttr(options_)),
            builder_.getNamedAttr("outputs", Positions(outputs)),
            builder_.getNamedAttr("types", builder_.getArrayAttr(types_))};
  }

  // Has the back end prepare the subgraph with no outputs.
  Status Ask(const WeftKernel& kernel) {
    outputs.clear();
    llvm::SmallVector<Attribute> values;
    for (const mlir::NamedAttribute attribute : Attributes())
      values.push_back(attribute.getValue());
    AttributeViews views;
    WeftValue* prepared = nullptr;
    Status status =
        Status::Adopt(kernel.prepare(views.Add(builder_.getArrayAttr(values)), &prepared));
    const AsyncValue released = AsyncValue::Adopt(prepared);
    return status;
  }

  llvm::SmallVector<Value> inputs;
  llvm::SmallVector<Value> outputs;

 private:
  // Returns whether it is new.
  bool Define(Value value) {
    if (!positions_.try_emplace(value, std::ssize(types_)).second) return false;
    const tensor::TensorType type = *dialects::ToTensorType(value.getType());
    types_.push_back(
        builder_.getArrayAttr({mlir::TypeAttr::get(ToMlirType(type.dtype, builder_.getContext())),
                               builder_.getI64ArrayAttr({type.dims.data(), type.rank()})}));
    return true;
  }

  Attribute Positions(mlir::ValueRange values) {
    llvm::SmallVector<int64_t> positions;
    for (const Value value : values) positions.push_back(positions_.lookup(value));
    return builder_.getI64ArrayAttr(positions);
  }

  Attribute Describe(Operation* op) {
    const tensor::OpDef& def = *dialects::FindCoreOp(op->getName());
    const mlir::DictionaryAttr all = dialects::CompleteAttributes(op);
    llvm::SmallVector<Attribute> pairs;
    for (const tensor::AttributeDef& attribute : def.attributes) {
      const mlir::StringAttr key = builder_.getStringAttr(attribute.name);
      pairs.push_back(builder_.getArrayAttr({key, all.get(key)}));
    }
    return builder_.getArrayAttr({builder_.getStringAttr(def.name), Positions(op->getOperands()),
                                  builder_.getI64IntegerAttr(op->getNumResults()),
                                  builder_.getArrayAttr(pairs)});
  }

  mlir::Builder builder_;
  llvm::DenseMap<Value, int64_t> positions_;
  llvm::SmallVector<Attribute> ops_;
  llvm::SmallVector<Attribute> options_;
  llvm::SmallVector<Attribute> types_;
};

}  // namespace

Result<ExtraBackEnd> ExtraBackEnd::Find(const HostContext* host, const ExtraTarget& target) {
  const WeftKernel* kernel =
      host != nullptr ? host->FindKernel(std::string(kBackEndKernelPrefix) + target.name) : nullptr;
  if (kernel == nullptr || kernel->prepare == nullptr) {
    return Status(StatusCode::kUnimplemented,
                  "weft has no back end for '" + target.name + "': no loaded plugin registers one");
  }
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  const Status status = Description({}, target.options, &context).Ask(*kernel);
  if (status.ok()) return ExtraBackEnd(kernel, target);
  return Status(status.code(), "the back end '" + target.name +
                                   "' refuses its options: " + std::string(status.message()));
}

Result<bool> ExtraBackEnd::Claims(Operation* op) const {
  const Status status = Description(op, target_.options, op->getContext()).Ask(*kernel_);
  if (status.ok() || status.code() == StatusCode::kUnimplemented) return status.ok();
  return status;
}

void ExtraBackEnd::Replace(llvm::ArrayRef<Operation*> ops) const {
  mlir::OpBuilder builder(ops.front());
  Description description(ops, target_.options, builder.getContext());
  mlir::OperationState state(ops.front()->getLoc(), kernel_->name, description.inputs,
                             mlir::ValueRange(description.outputs).getTypes(),
                             description.Attributes());
  state.addAttribute(dialects::kFreshAttribute, builder.getUnitAttr());
  Operation* kernel = builder.create(state);
  for (auto [output, result] : llvm::zip(description.outputs, kernel->getResults()))
    output.replaceAllUsesWith(result);
  for (Operation* op : llvm::reverse(ops)) op->erase();
}

}  // namespace weft::placement
