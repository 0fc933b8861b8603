#include "weft/compiler/graph/kernel_operation.h"

#include <algorithm>
#include <deque>
#include <limits>
#include <map>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "weft/attributes.h"
#include "weft/compiler/graph/errors.h"
#include "weft/compiler/graph/operators.h"
#include "weft/float16.h"

namespace weft::graph {
namespace {

using Kind = AttributeText::Value::Kind;

WeftSlot ReadBits(const AttributeText& text, const AttributeText::Value& value, DType type) {
  switch (type) {
    case WEFT_DTYPE_I1:
      return text.ToBool(value) ? 1 : 0;
    case WEFT_DTYPE_F16:
      return RoundTo<Half>(text.ToFloat(value)).bits;
    case WEFT_DTYPE_BF16:
      return RoundTo<BFloat16>(text.ToFloat(value)).bits;
    case WEFT_DTYPE_F32:
      return internal::ToBits(static_cast<float>(text.ToFloat(value)));
    case WEFT_DTYPE_F64:
      return internal::ToBits(text.ToFloat(value));
    default:
      break;
  }
  const bool is_signed = type < WEFT_DTYPE_UI8;
  const uint64_t mask = ~uint64_t{0} >> (64 - (8 * DTypeSize(type)));
  const uint64_t bits = is_signed ? text.ToInteger(value) : text.ToUnsigned(value);
  if (bits + (is_signed ? (mask / 2) + 1 : 0) > mask) {
    text.FailAt(value.offset, absl::StrCat("this number does not fit in ", DTypeName(type)));
  }
  return bits & mask;
}

// WEFT_DTYPE_NONE for a string.
DType TypeOfText(const AttributeText::Value& value) {
  if (value.kind == Kind::kList) {
    DType type = value.items.empty() ? WEFT_DTYPE_I64 : WEFT_DTYPE_I1;
    for (const AttributeText::Value& item : value.items) type = std::max(type, TypeOfText(item));
    return type;
  }
  if (value.kind == Kind::kQuoted) return WEFT_DTYPE_NONE;
  if (value.text == "true" || value.text == "false") return WEFT_DTYPE_I1;
  if (int64_t number = 0; absl::SimpleAtoi(value.text, &number)) return WEFT_DTYPE_I64;
  double number = 0;
  return absl::SimpleAtod(value.text, &number) ? WEFT_DTYPE_F64 : WEFT_DTYPE_NONE;
}

Ir::Attribute ReadAttribute(const AttributeText& text, const AttributeText::Entry& entry,
                            const WeftAttributeSpec* spec) {
  const auto& [key, value] = entry;
  Ir::Attribute attribute = {key.text, WEFT_ATTRIBUTE_SCALAR, TypeOfText(value)};
  if (spec != nullptr && spec->kind != WEFT_ATTRIBUTE_ANY) {
    attribute.kind = spec->kind;
    if (spec->dtype != WEFT_DTYPE_NONE) attribute.dtype = spec->dtype;
  } else if (value.kind == Kind::kList) {
    attribute.kind = WEFT_ATTRIBUTE_ARRAY;
  } else if (attribute.dtype == WEFT_DTYPE_NONE) {
    attribute.kind = WEFT_ATTRIBUTE_STRING;
  }

  const bool is_number = attribute.dtype >= WEFT_DTYPE_I1 && attribute.dtype <= WEFT_DTYPE_F64;
  if (attribute.kind == WEFT_ATTRIBUTE_STRING) {
    attribute = Ir::Attribute::String(key.text, text.ToString(value));
  } else if (attribute.kind == WEFT_ATTRIBUTE_TYPE) {
    attribute.dtype = text.ToType(value);
  } else if (attribute.kind == WEFT_ATTRIBUTE_SCALAR && is_number) {
    attribute.bits = {ReadBits(text, value, attribute.dtype)};
  } else if (attribute.kind == WEFT_ATTRIBUTE_ARRAY && is_number) {
    for (const AttributeText::Value& item : text.ToList(value)) {
      attribute.bits.push_back(ReadBits(text, item, attribute.dtype));
    }
  } else {
    text.FailAt(value.offset, absl::StrCat("the kernel needs ",
                                           AnyAttribute::Describe(attribute.kind, spec->dtype),
                                           " here, which this text cannot express"));
  }
  return attribute;
}

// In name order, and paired with the kernel's specs as the binder will pair them.
std::vector<Ir::Attribute> ReadAttributes(const WeftKernel& kernel, const AttributeText& text) {
  std::map<std::string_view, const WeftAttributeSpec*> named;
  std::vector<std::string_view> names;
  std::vector<const WeftAttributeSpec*> positional;
  bool takes_any = false;
  for (const WeftAttributeSpec* spec : std::span(kernel.attributes, kernel.attribute_count)) {
    if (spec->kind > WEFT_ATTRIBUTE_ANY) {
      takes_any = true;
    } else if (spec->name == nullptr) {
      positional.push_back(spec);
    } else {
      named.emplace(names.emplace_back(spec->name), spec);
    }
  }
  if (!takes_any && positional.empty()) text.RequireKeysAmong(names);
  for (const std::string_view name : names) {
    if (text.Find(name) == nullptr) Fail(absl::StrCat("it needs the attribute '", name, "'"));
  }
  const size_t wanted = names.size() + positional.size();
  const size_t given = text.entries().size();
  if (given < wanted || (given > wanted && !takes_any)) {
    Fail(absl::StrCat("the number of attributes must be ", wanted, ", not ", given));
  }

  std::map<std::string_view, const AttributeText::Entry*> sorted;
  for (const AttributeText::Entry& entry : text.entries()) sorted.emplace(entry.key.text, &entry);
  std::vector<Ir::Attribute> attributes;
  size_t next = 0;
  for (const auto& [name, entry] : sorted) {
    if (name.empty() || name.starts_with('_') || name.find('.') != std::string_view::npos) {
      text.FailAt(entry->key.offset, "a kernel is never given an attribute with such a name");
    }
    const WeftAttributeSpec* spec = named[name];
    if (spec == nullptr && next < positional.size()) spec = positional[next++];
    attributes.push_back(ReadAttribute(text, *entry, spec));
  }
  return attributes;
}

// Attributes in the form that a kernel's functions read. They refer to the originals.
class AttributeArray {
 public:
  explicit AttributeArray(const std::vector<Ir::Attribute>& attributes) {
    for (const Ir::Attribute& attribute : attributes) top_.push_back(Convert(attribute));
    array_.count = top_.size();
    array_.elements = top_.data();
  }
  const WeftAttribute* get() const { return &array_; }

 private:
  const WeftAttribute* Convert(const Ir::Attribute& from) {
    WeftAttribute& to = nodes_.emplace_back(sizeof(WeftAttribute), from.kind, from.dtype);
    if (from.kind == WEFT_ATTRIBUTE_SCALAR) to.bits = from.bits[0];
    to.data = from.text.data();
    to.count = from.text.size();
    if (from.kind != WEFT_ATTRIBUTE_ARRAY) return &to;
    std::vector<const WeftAttribute*>& elements = lists_.emplace_back();
    auto* packed = reinterpret_cast<std::byte*>(packed_.emplace_back(from.bits.size()).data());
    to.data = packed;
    for (const WeftSlot bits : from.bits) {
      elements.push_back(
          &nodes_.emplace_back(sizeof(WeftAttribute), WEFT_ATTRIBUTE_SCALAR, from.dtype, bits));
      packed =
          std::copy_n(reinterpret_cast<const std::byte*>(&bits), DTypeSize(from.dtype), packed);
    }
    to.count = elements.size();
    to.elements = elements.data();
    return &to;
  }

  std::deque<WeftAttribute> nodes_;
  std::vector<std::vector<const WeftAttribute*>> lists_;
  std::vector<std::vector<WeftSlot>> packed_;
  std::vector<const WeftAttribute*> top_;
  WeftAttribute array_ = {sizeof(WeftAttribute), WEFT_ATTRIBUTE_ARRAY};
};

bool EndsVariadic(std::span<const WeftValueSpec* const> specs) {
  return !specs.empty() && (specs.back()->flags & WEFT_VALUE_VARIADIC) != 0;
}

void CheckSignature(const WeftKernel& kernel, size_t input_count) {
  if (kernel.infer_shapes == nullptr) {
    Fail("this kernel has no shape function; register it with KernelOptions::infer_shapes");
  }
  const std::span operands(kernel.operands, kernel.operand_count);
  const std::span results(kernel.results, kernel.result_count);
  const auto is_tensor = [](const WeftValueSpec* spec) {
    return spec->type == nullptr || SameType(spec->type, weft::TypeOf<Tensor>());
  };
  if (!std::ranges::all_of(operands, is_tensor) || !std::ranges::all_of(results, is_tensor) ||
      results.empty() || EndsVariadic(results)) {
    Fail("a kernel must take tensors and return a fixed number of them, but this one is " +
         DescribeSignature(kernel));
  }
  if (EndsVariadic(operands)) {
    CheckInputCount(input_count, operands.size() - 1, std::numeric_limits<size_t>::max());
  } else {
    CheckInputCount(input_count, operands.size(), operands.size());
  }
}

}  // namespace

Values AddKernel(Ir& ir, const WeftKernel& kernel, const AttributeText& text,
                 const Values& inputs) {
  CheckSignature(kernel, inputs.size());
  const std::vector<Ir::Attribute> attributes = ReadAttributes(kernel, text);
  std::vector<WeftShape> operands;
  for (const Value& input : inputs) {
    WeftShape& operand = operands.emplace_back(input.shape.type(), input.shape.rank());
    std::ranges::copy(input.shape.lengths(), operand.dimensions);
  }
  std::vector<WeftShape> results(kernel.result_count);
  ThrowIfError(Status::Adopt(kernel.infer_shapes(AttributeArray(attributes).get(), operands.data(),
                                                 operands.size(), results.data(), results.size())));
  std::vector<Shape> shapes;
  for (const WeftShape& result : results) {
    if (result.rank > WEFT_MAX_RANK)
      Fail(absl::StrCat("its shape function gave rank ", result.rank));
    shapes.push_back(ShapeOf({result.dtype, {result.dimensions, result.dimensions + result.rank}}));
  }
  return WithShapes(ir.Add(kernel.name, HandlesOf(inputs), TypesOf(shapes), attributes), shapes);
}

}  // namespace weft::graph
