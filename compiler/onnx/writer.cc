#include "weft/compiler/onnx/writer.h"

#include <string>
#include <type_traits>

#include "weft/compiler/onnx/dialect.h"
#include "weft/compiler/onnx/errors.h"
#include "weft/compiler/onnx/folding.h"
#include "weft/compiler/onnx/tensor_data.h"
#include "weft/mlir_dialects/tensor_ops.h"

namespace weft::onnx {
namespace {

using tensor::AttributeValue;
using Ints = std::vector<int64_t>;
using Floats = std::vector<double>;

// Folding may make this much, and so much more for each byte of the model's own constants.
constexpr size_t kSpareBytes = size_t{64} << 20;
constexpr size_t kSpareBytesPerByte = 16;

bool IsAbsent(const Operand& operand) {
  const Value* value = std::get_if<Value>(&operand.held);
  return value != nullptr && !*value;
}

bool HoldsFloats(const AttributeValue& kind) {
  return std::holds_alternative<double>(kind) || std::holds_alternative<Floats>(kind);
}

// Numbers, as an attribute of the same kind as `kind`.
AttributeValue Coerce(const Tensor& numbers, const AttributeValue& kind, std::string_view name) {
  const Tensor wide = Convert(numbers, HoldsFloats(kind) ? WEFT_DTYPE_F64 : WEFT_DTYPE_I64);
  const auto list = [&]<typename T>(T /*zero*/) {
    const std::span<const T> elements = wide.Elements<const T>();
    return std::vector<T>(elements.begin(), elements.end());
  };
  if (std::holds_alternative<Ints>(kind)) return list(int64_t{0});
  if (std::holds_alternative<Floats>(kind)) return list(0.0);
  if (wide.size() != 1) Invalid("'", name, "' must be one number, but has ", wide.size());
  if (std::holds_alternative<double>(kind)) return list(0.0)[0];
  if (std::holds_alternative<bool>(kind)) return list(int64_t{0})[0] != 0;
  return list(int64_t{0})[0];
}

Ints WithUnknowns(const ValueData& data) {
  Ints list = std::get<Ints>(Coerce(*data.elements, Ints(), ""));
  for (const auto [element, is_known] : llvm::zip(list, data.is_known)) {
    if (is_known == 0) element = tensor::kUnknown;
  }
  return list;
}

// Whether the op's result is plainly its first operand.
bool DoesNothing(const tensor::Op& op, const Values& operands, const TensorType& result) {
  const OpCode code = op.def->code;
  if (code == kAssert) {
    const std::optional<Ints> holds = operands[1].KnownInts();
    return holds && !llvm::is_contained(*holds, 0);
  }
  return (code == kCast || code == kIdentity || (code == kConcat && operands.size() == 1)) &&
         result == operands[0].type();
}

}  // namespace

Writer::Writer(mlir::Block& entry, mlir::Location location, bool folds_large)
    : builder(location.getContext()),
      location(location),
      entry_(entry),
      folds_large_(folds_large),
      spare_bytes_(folds_large ? kSpareBytes : 0) {
  builder.getContext()->getOrLoadDialect(dialects::kTensorDialect);
  builder.setInsertionPointToEnd(&entry);
}

Value Writer::New(ValueData data) {
  data.writer = this;
  return Value(&values_.emplace_back(std::move(data)));
}

Value Writer::FromIr(mlir::Value ir) {
  return New({.type = *dialects::ToTensorType(ir.getType()), .ir = ir});
}

Value Writer::Constant(const Tensor& tensor, mlir::TypedAttr attribute) {
  if (folds_large_ && attribute) spare_bytes_ += kSpareBytesPerByte * tensor.byte_size();
  return New({.type = TypeOf(tensor), .elements = tensor, .attribute = attribute});
}

Value Writer::Constant(DType dtype, const Operand& number) {
  if (const Value* value = std::get_if<Value>(&number.held)) return value->Cast(dtype);
  const int64_t* integer = std::get_if<int64_t>(&number.held);
  return Constant(Convert(integer != nullptr
                              ? Tensor::Of<int64_t>({}, {*integer})
                              : Tensor::Of<double>({}, {std::get<double>(number.held)}),
                          dtype));
}

Value Writer::List(DType dtype, const Operands& items) {
  if (items.empty()) return Constant(CopyOf({dtype, {0}}, nullptr));
  Values parts;
  for (const Operand& item : items) {
    const Value part = Constant(dtype, item);
    parts.push_back(part.rank() == 0 ? Emit(kUnsqueeze, {part}, {{"axes", Ints{0}}}) : part);
  }
  return Emit(kConcat, parts);
}

Values Writer::TypedOperands(OpCode code, const Operands& operands) {
  std::span<const Operand> given = operands;
  while (!given.empty() && IsAbsent(given.back())) given = given.first(given.size() - 1);
  DType dtype = WEFT_DTYPE_I64;
  if (llvm::any_of(given, [](const Operand& x) { return std::holds_alternative<double>(x.held); }))
    dtype = WEFT_DTYPE_F32;
  for (const Operand& operand : given.subspan(code == kWhere && !given.empty() ? 1 : 0)) {
    if (const Value* value = std::get_if<Value>(&operand.held)) {
      dtype = value->dtype();
      break;
    }
  }
  Values values;
  for (const Operand& operand : given) {
    const Value* value = std::get_if<Value>(&operand.held);
    const bool is_index = code == kGather && values.size() == 1;
    values.push_back(value != nullptr ? *value
                                      : Constant(is_index ? WEFT_DTYPE_I64 : dtype, operand));
  }
  return values;
}

void Writer::SetAttribute(const Attribute& attribute, tensor::Op& op, Values& operands) {
  const size_t index = op.IndexOf(attribute.name);
  const tensor::AttributeDef& def = op.def->attributes[index];
  const auto set = [&](const Tensor& numbers) {
    op.attributes[index] = Coerce(numbers, def.default_value, def.name);
  };
  if (const auto* plain = std::get_if<AttributeValue>(&attribute.held)) {
    if (plain->index() == def.default_value.index()) {
      op.attributes[index] = *plain;
    } else if (const Ints* ints = std::get_if<Ints>(plain)) {
      set(Tensor::Of<int64_t>({std::ssize(*ints)}, *ints));
    } else {
      const auto& floats = std::get<Floats>(*plain);
      set(Tensor::Of<double>({std::ssize(floats)}, floats));
    }
    return;
  }

  const auto& items = std::get<Operands>(attribute.held);
  if (items.size() == 1 && IsAbsent(items[0])) return;
  const DType dtype = HoldsFloats(def.default_value) ? WEFT_DTYPE_F64 : WEFT_DTYPE_I64;
  const Value value = items.size() == 1 ? Constant(dtype, items[0]) : List(dtype, items);
  const ValueData& data = DataOf(value);
  if (value.rank() > 1) Invalid("'", def.name, "' must be a list, but is ", data.type.ToString());
  if (data.is_constant()) return set(*data.elements);
  if (data.type.dims == Dims{0}) return set(Tensor());
  if (!def.may_be_operand) Unsupported("'", def.name, "' must be a constant");
  if (!data.type.is_static())
    Unsupported("the length of '", def.name, "' must be known at import, but it is ",
                data.type.ToString());
  if (data.elements && std::holds_alternative<Ints>(def.default_value))
    op.attributes[index] = WithUnknowns(data);
  op.from_operands.emplace_back(def.name);
  operands.push_back(value);
}

Values Writer::EmitAll(OpCode code, const Operands& operands, const Attributes& attributes) {
  tensor::Op op(code);
  Values values = TypedOperands(code, operands);
  for (const Attribute& attribute : attributes) SetAttribute(attribute, op, values);
  tensor::TensorTypes operand_types;
  for (const Value value : values) operand_types.push_back(value.type());
  const tensor::TensorTypes types =
      About(op.def->name, [&] { return *tensor::InferTypes(op, operand_types); });
  if (DoesNothing(op, values, types[0])) return {values[0]};

  std::vector<Knowledge> known = Fold(op, values, types, spare_bytes_);
  Values results;
  if (!known.empty() && known[0].is_known.empty()) {
    for (const Knowledge& each : known) results.push_back(Constant(each.elements));
    return results;
  }
  llvm::SmallVector<mlir::Value> ir;
  for (const Value value : values) ir.push_back(Ir(value));
  mlir::Operation* created = *dialects::CreateCoreOp(builder, location, op, ir);
  for (const mlir::Value result : created->getResults()) results.push_back(FromIr(result));
  if (!known.empty()) {
    DataOf(results[0]).elements = std::move(known[0].elements);
    DataOf(results[0]).is_known = std::move(known[0].is_known);
  }
  return results;
}

mlir::Value Writer::Ir(Value value) {
  ValueData& data = DataOf(value);
  if (data.ir) return data.ir;
  if (!data.attribute) data.attribute = ToAttribute(data.elements.value(), builder.getContext());
  mlir::Value& constant = constants_[data.attribute];
  if (!constant) {
    const mlir::OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(&entry_);
    constant = Call(dialects::kConstantOp, {}, data.attribute.getType(),
                    builder.getNamedAttr(dialects::kValueAttribute, data.attribute));
  }
  return data.ir = constant;
}

mlir::Value Writer::ToScalar(Value value, DType dtype) {
  return *dialects::CreateTensorOp(builder, location, dialects::kToScalarOp, Ir(value.Cast(dtype)),
                                   ToMlirType(dtype, builder.getContext()));
}

Value Writer::FromScalar(mlir::Value scalar) {
  return FromIr(Call(dialects::kFromScalarOp, scalar, IrType({ToDType(scalar.getType()), {}})));
}

mlir::Value Writer::Call(llvm::StringRef name, mlir::ValueRange operands, mlir::Type result,
                         llvm::ArrayRef<mlir::NamedAttribute> attributes) {
  return builder.create(mlir::OperationState(location, name, operands, result, attributes))
      ->getResult(0);
}

mlir::Type Writer::IrType(const TensorType& type) {
  return dialects::ToMlirType(type, builder.getContext());
}

void Writer::DropConstantsSince(size_t mark, const Values& results) {
  llvm::SmallPtrSet<const ValueData*, 4> kept;
  for (const Value result : results) {
    if (result && KindOf(result) != Kind::kTensor) return;
    kept.insert(result.data());
  }
  for (size_t i = mark; i < values_.size(); ++i) {
    ValueData& data = values_[i];
    if (data.elements && !IsSmall(data.type) && !kept.contains(&data)) data.elements.reset();
  }
}

}  // namespace weft::onnx
