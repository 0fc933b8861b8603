#include "weft/compiler/onnx/sequences.h"

#include <optional>
#include <utility>

#include "weft/compiler/onnx/errors.h"
#include "weft/mlir_dialects/tensor_ops.h"

namespace weft::onnx {
namespace {

const ValueData& SequenceData(Value value) {
  if (!IsSequence(value))
    Invalid("expected a sequence, found ",
            KindOf(value) == Kind::kTensor ? value.type().ToString() : "an optional with no value");
  return DataOf(value);
}

void Cover(ValueData& sequence, Members members, const TensorType& type) {
  if (members == Members::kNoneYet || sequence.members == Members::kMixed) return;
  const std::optional<TensorType> joined =
      sequence.members == Members::kNoneYet ? type : JoinTypes(sequence.type, type);
  sequence.members = joined && members == Members::kTyped ? Members::kTyped : Members::kMixed;
  sequence.type = sequence.members == Members::kTyped ? *joined : TensorType();
}

// Of the members of all of `values`, which are tensors or sequences.
ValueData Covering(const Values& values) {
  ValueData sequence = {.kind = Kind::kSequence, .members = Members::kNoneYet};
  for (const Value value : values) {
    const ValueData& data = DataOf(value);
    if (data.kind != Kind::kList) Cover(sequence, data.members, data.type);
    for (const Value item : data.items) Cover(sequence, Members::kTyped, item.type());
  }
  return sequence;
}

const TensorType& MemberType(const ValueData& sequence) {
  if (sequence.members == Members::kNoneYet) Invalid("the sequence is empty");
  if (sequence.members == Members::kMixed) {
    Unsupported(
        "the tensors of a sequence that is known only at run time need one element type "
        "and one known rank");
  }
  return sequence.type;
}

// Calls a kernel that gives a sequence of the members of `sources`.
Value Derive(Writer& writer, const Values& sources, llvm::StringRef kernel,
             mlir::ValueRange operands) {
  ValueData sequence = Covering(sources);
  sequence.ir = writer.Call(kernel, operands, SequenceIrType(writer));
  return writer.New(std::move(sequence));
}

// The index in a list that `position` stands for, if both are known.
std::optional<int64_t> KnownIndex(Value sequence, Value position, bool allows_end) {
  const int64_t length = std::ssize(SequenceData(sequence).items);
  const int64_t last = allows_end ? length : length - 1;
  const auto known = position ? position.KnownInts() : std::vector{last};
  if (KindOf(sequence) != Kind::kList || !known || known->size() != 1) return std::nullopt;
  const int64_t index = known->front();
  if (index < -length || index > last)
    Invalid("there is no position ", index, " in a sequence of length ", length);
  return index < 0 ? index + length : index;
}

}  // namespace

std::optional<TensorType> JoinTypes(const TensorType& a, const TensorType& b) {
  if (a.dtype != b.dtype || a.rank() != b.rank()) return std::nullopt;
  TensorType joined = a;
  for (const auto [extent, other] : llvm::zip(joined.dims, b.dims)) {
    if (extent != other) extent = kDynamic;
  }
  return joined;
}

mlir::Type SequenceIrType(Writer& writer) {
  return mlir::OpaqueType::get(writer.builder.getStringAttr("weft_host"), "sequence");
}

Value NewList(Writer& writer, Values tensors) {
  for (const Value tensor : tensors) {
    if (tensor.dtype() != tensors[0].dtype()) {
      Invalid("a sequence cannot hold both ", DTypeName(tensors[0].dtype()), " and ",
              DTypeName(tensor.dtype()));
    }
  }
  return writer.New({.kind = Kind::kList, .items = std::move(tensors)});
}

Value JoinSequences(Value a, Value b) { return WriterOf(a).New(Covering({a, b})); }

Value AtRunTime(Value sequence) {
  if (SequenceData(sequence).kind == Kind::kSequence) return sequence;
  Writer& writer = WriterOf(sequence);
  std::vector<mlir::Value> tensors;
  for (const Value item : DataOf(sequence).items) tensors.push_back(writer.Ir(item));
  return Derive(writer, {sequence}, "weft_host.sequence_of", tensors);
}

Value Length(Value sequence) {
  const ValueData& data = SequenceData(sequence);
  Writer& writer = *data.writer;
  if (data.kind == Kind::kList) return writer.Constant(WEFT_DTYPE_I64, data.items.size());
  return writer.FromScalar(
      writer.Call("weft_host.sequence_length", data.ir, writer.builder.getI64Type()));
}

Value At(Value sequence, Value position) {
  Writer& writer = WriterOf(position);
  if (const auto index = KnownIndex(sequence, position, false))
    return DataOf(sequence).items[*index];
  const ValueData& data = DataOf(AtRunTime(sequence));
  return writer.FromIr(writer.Call("weft_host.sequence_at",
                                   {data.ir, writer.ToScalar(position, WEFT_DTYPE_I64)},
                                   writer.IrType(MemberType(data))));
}

Value Insert(Value sequence, Value tensor, Value position) {
  Writer& writer = WriterOf(tensor);
  if (KindOf(tensor) != Kind::kTensor) Invalid("a sequence holds only tensors");
  const auto index = KnownIndex(sequence, position, true);
  if (index && DataOf(sequence).items.size() < kLongestList) {
    Values items = DataOf(sequence).items;
    items.insert(items.begin() + *index, tensor);
    return NewList(writer, std::move(items));
  }
  llvm::SmallVector<mlir::Value> operands = {writer.Ir(AtRunTime(sequence)), writer.Ir(tensor)};
  if (position) operands.push_back(writer.ToScalar(position, WEFT_DTYPE_I64));
  return Derive(writer, {sequence, tensor},
                position ? "weft_host.sequence_insert" : "weft_host.sequence_append", operands);
}

Value Erase(Value sequence, Value position) {
  Writer& writer = WriterOf(sequence);
  if (!position) position = writer.Constant(WEFT_DTYPE_I64, -1);
  const auto index = KnownIndex(sequence, position, false);
  if (index && DataOf(sequence).items.size() <= kLongestList) {
    Values items = DataOf(sequence).items;
    items.erase(items.begin() + *index);
    return NewList(writer, std::move(items));
  }
  return Derive(writer, {sequence}, "weft_host.sequence_erase",
                {writer.Ir(AtRunTime(sequence)), writer.ToScalar(position, WEFT_DTYPE_I64)});
}

Value Concat(Value sequence, int64_t axis, bool is_new_axis) {
  const ValueData& data = SequenceData(sequence);
  Writer& writer = *data.writer;
  if (!data.items.empty()) {
    Values parts = data.items;
    for (Value& part : parts) {
      if (is_new_axis) part = writer.Emit(kUnsqueeze, {part}, {{"axes", axis}});
    }
    return writer.Emit(kConcat, parts, {{"axis", axis}});
  }
  TensorType type = MemberType(DataOf(AtRunTime(sequence)));
  const int64_t rank = std::ssize(type.dims) + (is_new_axis ? 1 : 0);
  if (axis < -rank || axis >= rank) Invalid("its result has no axis ", axis);
  if (axis < 0) axis += rank;
  if (is_new_axis) type.dims.insert(type.dims.begin() + axis, 1);
  type.dims[axis] = kDynamic;
  mlir::Builder& attributes = writer.builder;
  return writer.FromIr(
      writer.Call("weft_host.sequence_concat", data.ir, writer.IrType(type),
                  {attributes.getNamedAttr("axis", attributes.getI64IntegerAttr(axis)),
                   attributes.getNamedAttr("new_axis", attributes.getBoolAttr(is_new_axis)),
                   attributes.getNamedAttr(dialects::kFreshAttribute, attributes.getUnitAttr())}));
}

}  // namespace weft::onnx
