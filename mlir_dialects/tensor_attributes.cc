#include "weft/mlir_dialects/tensor_attributes.h"

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "llvm/ADT/APSInt.h"
#include "llvm/Support/FormatVariadic.h"
#include "mlir/IR/Builders.h"
#include "weft/host_context/nearest_name.h"
#include "weft/mlir_dialects/element_types.h"

namespace weft::dialects {
namespace {

using mlir::Attribute;

// As a program writes each kind of AttributeValue.
constexpr std::array<std::string_view, std::variant_size_v<tensor::AttributeValue>> kKinds = {
    "an integer",
    "a number",
    "true or false",
    "a string",
    "an element type such as f32",
    "a list of integers such as [1, 2]",
    "a list of numbers such as [0.5, 2.0]"};

// Each Read sets `value`, or returns false if `attribute` is of another kind.

bool Read(Attribute attribute, int64_t& value) {
  const auto integer = llvm::dyn_cast<mlir::IntegerAttr>(attribute);
  if (!integer || llvm::isa<mlir::BoolAttr>(attribute)) return false;
  const std::optional<int64_t> fitted =
      llvm::APSInt(integer.getValue(), integer.getType().isUnsignedInteger()).tryExtValue();
  value = fitted.value_or(0);
  return fitted.has_value();
}

bool Read(Attribute attribute, double& value) {
  if (const auto real = llvm::dyn_cast<mlir::FloatAttr>(attribute)) {
    value = real.getValueAsDouble();
    return true;
  }
  int64_t whole = 0;
  if (!Read(attribute, whole)) return false;
  value = static_cast<double>(whole);
  return true;
}

bool Read(Attribute attribute, bool& value) {
  const auto flag = llvm::dyn_cast<mlir::BoolAttr>(attribute);
  value = !flag || flag.getValue();
  return flag || llvm::isa<mlir::UnitAttr>(attribute);
}

bool Read(Attribute attribute, std::string& value) {
  const auto text = llvm::dyn_cast<mlir::StringAttr>(attribute);
  if (text) value = text.str();
  return text != nullptr;
}

bool Read(Attribute attribute, DType& value) {
  const auto type = llvm::dyn_cast<mlir::TypeAttr>(attribute);
  value = type ? ToDType(type.getValue()) : WEFT_DTYPE_NONE;
  return value != WEFT_DTYPE_NONE;
}

template <typename T>
bool Read(Attribute attribute, std::vector<T>& values) {
  values.clear();
  if (const auto packed = llvm::dyn_cast<mlir::detail::DenseArrayAttrImpl<T>>(attribute)) {
    values = packed.asArrayRef().vec();
    return true;
  }
  const auto array = llvm::dyn_cast<mlir::ArrayAttr>(attribute);
  return array &&
         llvm::all_of(array, [&](Attribute each) { return Read(each, values.emplace_back()); });
}

struct Writer {
  Attribute operator()(int64_t value) { return builder.getI64IntegerAttr(value); }
  Attribute operator()(double value) { return builder.getF64FloatAttr(value); }
  Attribute operator()(bool value) { return builder.getBoolAttr(value); }
  Attribute operator()(const std::string& value) { return builder.getStringAttr(value); }
  Attribute operator()(DType value) {
    return mlir::TypeAttr::get(ToMlirType(value, builder.getContext()));
  }
  Attribute operator()(const std::vector<int64_t>& list) { return builder.getI64ArrayAttr(list); }
  Attribute operator()(const std::vector<double>& list) { return builder.getF64ArrayAttr(list); }

  mlir::Builder builder;
};

Status Refuse(const std::string& message) { return {StatusCode::kInvalidArgument, message}; }

Status Unknown(llvm::StringRef name, std::span<const tensor::AttributeDef> defs) {
  std::vector<std::string_view> names;
  for (const tensor::AttributeDef& def : defs) names.push_back(def.name);
  return Refuse(llvm::formatv("it has no attribute '{0}'{1}", name, SuggestNearest(name, names)));
}

constexpr llvm::StringLiteral kUnknownText = "?";

// `list` with each element that is `from` changed to `to`, if it is a list.
Attribute Replaced(Attribute list, Attribute from, Attribute to) {
  const auto array = llvm::dyn_cast<mlir::ArrayAttr>(list);
  if (!array) return list;
  llvm::SmallVector<Attribute> elements(array.getValue());
  std::ranges::replace(elements, from, to);
  return mlir::ArrayAttr::get(list.getContext(), elements);
}

}  // namespace

Result<std::vector<tensor::AttributeValue>> ReadAttributes(
    std::span<const tensor::AttributeDef> defs, llvm::ArrayRef<mlir::NamedAttribute> given) {
  llvm::SmallVector<Attribute, 12> found(defs.size());
  for (const mlir::NamedAttribute attribute : given) {
    if (IsForeign(attribute)) continue;
    const std::string_view name = attribute.getName().getValue();
    const auto def = std::ranges::find(defs, name, &tensor::AttributeDef::name);
    if (def == defs.end()) return Unknown(name, defs);
    found[def - defs.begin()] = attribute.getValue();
  }
  std::vector<tensor::AttributeValue> values;
  for (size_t i = 0; i < defs.size(); ++i) {
    tensor::AttributeValue& value = values.emplace_back(defs[i].default_value);
    const std::string_view kind = kKinds[value.index()];
    if (!found[i]) {
      if (!defs[i].is_required) continue;
      return Refuse(
          llvm::formatv("it needs the attribute '{0}', which is {1}", defs[i].name, kind));
    }
    if (!std::visit([&](auto& held) { return Read(found[i], held); }, value))
      return Refuse(llvm::formatv("'{0}' must be {1}, not {2}", defs[i].name, kind, found[i]));
  }
  return values;
}

Result<tensor::Op> ReadOp(const tensor::OpDef& def, llvm::ArrayRef<mlir::NamedAttribute> given) {
  tensor::Op op(def);
  mlir::NamedAttrList plain(given);
  if (const Attribute listed = plain.erase(kFromOperandsAttribute)) {
    const auto names = llvm::dyn_cast<mlir::ArrayAttr>(listed);
    if (!names || !llvm::all_of(names, [&](Attribute name) {
          return Read(name, op.from_operands.emplace_back());
        }))
      return Refuse(llvm::formatv("'from_operands' must be a list of strings, not {0}", listed));
    mlir::Builder builder(listed.getContext());
    for (const std::string& name : op.from_operands) {
      const auto found = std::ranges::find(def.attributes, name, &tensor::AttributeDef::name);
      if (found == def.attributes.end()) return Unknown(name, def.attributes);
      const Attribute known = plain.get(name);
      plain.set(name, known ? Replaced(known, builder.getStringAttr(kUnknownText),
                                       builder.getI64IntegerAttr(tensor::kUnknown))
                            : ToMlirAttribute(found->default_value, builder.getContext()));
    }
  }
  WEFT_ASSIGN_OR_RETURN(op.attributes, ReadAttributes(def.attributes, plain));
  return op;
}

llvm::SmallVector<mlir::NamedAttribute> WriteOp(const tensor::Op& op, mlir::MLIRContext* context) {
  mlir::Builder builder(context);
  llvm::SmallVector<mlir::NamedAttribute> written;
  for (const auto [def, value] : llvm::zip(op.def->attributes, op.attributes)) {
    const bool is_from_operand = op.IsFromOperand(def.name);
    if (value == def.default_value && (is_from_operand || !def.is_required)) continue;
    Attribute attribute = ToMlirAttribute(value, context);
    if (is_from_operand)
      attribute = Replaced(attribute, builder.getI64IntegerAttr(tensor::kUnknown),
                           builder.getStringAttr(kUnknownText));
    written.push_back(builder.getNamedAttr(def.name, attribute));
  }
  if (!op.from_operands.empty()) {
    const llvm::SmallVector<llvm::StringRef> names(op.from_operands.begin(),
                                                   op.from_operands.end());
    written.push_back(builder.getNamedAttr(kFromOperandsAttribute, builder.getStrArrayAttr(names)));
  }
  return written;
}

Attribute ToMlirAttribute(const tensor::AttributeValue& value, mlir::MLIRContext* context) {
  return std::visit(Writer{mlir::Builder(context)}, value);
}

}  // namespace weft::dialects
