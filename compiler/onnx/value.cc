#include "weft/compiler/onnx/value.h"

#include "weft/compiler/onnx/errors.h"
#include "weft/compiler/onnx/folding.h"
#include "weft/compiler/onnx/writer.h"

namespace weft::onnx {
namespace {

template <typename T>
std::optional<std::vector<T>> KnownAs(Value value) {
  if (value.type().dims == Dims{0}) return std::vector<T>();
  if (!DataOf(value).is_constant()) return std::nullopt;
  const Tensor wide = Convert(*DataOf(value).elements, kDTypeOf<T>);
  return std::vector<T>(wide.Elements<T>().begin(), wide.Elements<T>().end());
}

Value Binary(OpCode code, const Operand& a, const Operand& b) {
  const Value* first = std::get_if<Value>(&a.held);
  return WriterOf(first != nullptr ? *first : std::get<Value>(b.held)).Emit(code, {a, b});
}

}  // namespace

ValueData& DataOf(Value value) {
  if (!value) Invalid("an input that it needs was left out");
  return *value.data();
}

void Refuse(std::string_view reason) { Invalid(reason); }

const TensorType& Value::type() const {
  const ValueData& data = DataOf(*this);
  if (data.kind == Kind::kTensor) return data.type;
  Invalid("expected a tensor, found ", data.kind == Kind::kNone ? "an optional with no value"
                                       : data.kind == Kind::kChoice
                                           ? "a value of no one type and rank"
                                           : "a sequence");
}

int64_t Value::Axis(int64_t axis) const {
  if (axis < -rank() || axis >= rank()) Invalid(type().ToString(), " has no axis ", axis);
  return axis < 0 ? axis + rank() : axis;
}

std::optional<std::vector<int64_t>> Value::KnownInts() const { return KnownAs<int64_t>(*this); }
std::optional<std::vector<double>> Value::KnownFloats() const { return KnownAs<double>(*this); }

Value Value::Cast(DType to) const {
  return dtype() == to ? *this : WriterOf(*this).Emit(kCast, {*this}, {{"to", to}});
}

Value Value::Shape() const { return WriterOf(*this).Emit(kShape, {*this}); }

Value Value::Extent(int64_t axis) const {
  Writer& writer = WriterOf(*this);
  if (dim(axis) != kDynamic) return writer.Constant(WEFT_DTYPE_I64, dim(axis));
  return writer.Emit(kGather, {Shape(), Axis(axis)});
}

Value operator+(const Operand& a, const Operand& b) { return Binary(kAdd, a, b); }
Value operator-(const Operand& a, const Operand& b) { return Binary(kSub, a, b); }
Value operator*(const Operand& a, const Operand& b) { return Binary(kMul, a, b); }
Value operator/(const Operand& a, const Operand& b) { return Binary(kDiv, a, b); }
Value operator%(const Operand& a, const Operand& b) { return Binary(kRem, a, b); }
Value operator<(const Operand& a, const Operand& b) { return Binary(kLess, a, b); }
Value operator<=(const Operand& a, const Operand& b) { return Binary(kLessEqual, a, b); }
Value operator>(const Operand& a, const Operand& b) { return Binary(kGreater, a, b); }
Value operator>=(const Operand& a, const Operand& b) { return Binary(kGreaterEqual, a, b); }
Value operator&(const Operand& a, const Operand& b) { return Binary(kAnd, a, b); }
Value operator|(const Operand& a, const Operand& b) { return Binary(kOr, a, b); }
Value operator-(Value x) { return WriterOf(x).Emit(kNeg, {x}); }
Value operator~(Value x) { return WriterOf(x).Emit(kNot, {x}); }
Value Equal(const Operand& a, const Operand& b) { return Binary(kEqual, a, b); }
Value Max(const Operand& a, const Operand& b) { return Binary(kMax, a, b); }
Value Min(const Operand& a, const Operand& b) { return Binary(kMin, a, b); }

Value Where(Value condition, const Operand& if_true, const Operand& if_false) {
  return WriterOf(condition).Emit(kWhere, {condition, if_true, if_false});
}

}  // namespace weft::onnx
