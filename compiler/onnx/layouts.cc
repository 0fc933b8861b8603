#include "weft/compiler/onnx/layouts.h"

#include "weft/compiler/onnx/sequences.h"
#include "weft/mlir_dialects/tensor_ops.h"

namespace weft::onnx {

Value Join(Value a, Value b) {
  const ValueData& first = DataOf(a);
  const ValueData& second = DataOf(b);
  Writer& writer = *first.writer;
  if (first.kind == Kind::kList && second.kind == Kind::kList &&
      first.items.size() == second.items.size()) {
    Values items;
    for (const auto [x, y] : llvm::zip(first.items, second.items)) items.push_back(Join(x, y));
    if (llvm::all_of(items, [](Value item) { return bool{item}; })) return NewList(writer, items);
  }
  if (IsSequence(a) && IsSequence(b)) return JoinSequences(a, b);
  if (first.kind != second.kind || first.kind == Kind::kChoice) return {};
  if (first.kind == Kind::kNone) return a;
  const std::optional<TensorType> type = JoinTypes(first.type, second.type);
  return type ? writer.New({.type = *type}) : Value();
}

bool IsSameLayout(Value a, Value b) {
  const ValueData& first = DataOf(a);
  const ValueData& second = DataOf(b);
  return first.kind == second.kind && first.type == second.type &&
         first.members == second.members &&
         std::ranges::equal(first.items, second.items, IsSameLayout);
}

void AppendSlots(Value layout, std::vector<ValueData*>& slots) {
  ValueData& data = DataOf(layout);
  if (data.kind == Kind::kTensor || data.kind == Kind::kSequence) slots.push_back(&data);
  for (const Value item : data.items) AppendSlots(item, slots);
}

mlir::Type SlotType(const ValueData& slot) {
  return slot.kind == Kind::kTensor ? slot.writer->IrType(slot.type) : SequenceIrType(*slot.writer);
}

void Pack(Value value, Value layout, std::vector<mlir::Value>& packed) {
  const ValueData& slot = DataOf(layout);
  Writer& writer = *slot.writer;
  if (slot.kind == Kind::kSequence) {
    packed.push_back(writer.Ir(AtRunTime(value)));
  } else if (slot.kind == Kind::kTensor) {
    packed.push_back(value.type() == slot.type
                         ? writer.Ir(value)
                         : writer.Call("weft_tensor.identity", writer.Ir(value), SlotType(slot)));
  }
  for (const auto [item, part] : llvm::zip(DataOf(value).items, slot.items))
    Pack(item, part, packed);
}

Value Placeholder(Value layout, std::string_view failure) {
  Writer& writer = WriterOf(layout);
  const auto tensor = [&](const TensorType& type) {
    if (failure.empty()) return writer.Call(dialects::kZerosOp, {}, writer.IrType(type));
    return writer.Call(
        "weft_host.fail", {}, writer.IrType(type),
        {writer.builder.getNamedAttr("message", writer.builder.getStringAttr(failure)),
         writer.builder.getNamedAttr(dialects::kFreshAttribute, writer.builder.getUnitAttr())});
  };
  const Value value = LayoutOf(layout);
  std::vector<ValueData*> slots;
  AppendSlots(value, slots);
  for (ValueData* slot : slots) {
    if (slot->kind == Kind::kTensor) {
      slot->ir = tensor(slot->type);
    } else {
      const Values members = failure.empty() ? Values() : Values{writer.FromIr(tensor({}))};
      slot->ir = writer.Ir(AtRunTime(NewList(writer, members)));
    }
  }
  return value;
}

}  // namespace weft::onnx
