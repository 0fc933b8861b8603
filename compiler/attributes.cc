#include "weft/compiler/attributes.h"

#include <memory>

#include "llvm/Support/MathExtras.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Operation.h"
#include "weft/executor/format/verifier.h"
#include "weft/mlir_dialects/element_types.h"

namespace weft {
namespace {

Result<DType> StorableDType(mlir::Type type) {
  const DType dtype = ToDType(type);
  if (dtype != WEFT_DTYPE_NONE) return dtype;
  return Status(StatusCode::kInvalidArgument, "it has a type that is not an element type");
}

Status TooLarge(const llvm::Twine& message) {
  return {StatusCode::kResourceExhausted, message.str()};
}

Result<AttributeDef> DescribeScalar(mlir::Type type, const llvm::APInt& bits) {
  WEFT_ASSIGN_OR_RETURN(const DType dtype, StorableDType(type));
  return AttributeDef{.kind = WEFT_ATTRIBUTE_SCALAR, .dtype = dtype, .bits = bits.getZExtValue()};
}

uint64_t DenseBytes(const AttributeDef& def) {
  uint64_t size = DTypeSize(def.dtype);
  for (const int64_t extent : def.shape) size = llvm::SaturatingMultiply<uint64_t>(size, extent);
  return size;
}

mlir::Attribute DecodeScalar(mlir::Type type, uint64_t bits) {
  const llvm::APInt value(type.getIntOrFloatBitWidth(), bits);
  if (auto real = llvm::dyn_cast<mlir::FloatType>(type)) {
    return mlir::FloatAttr::get(type, llvm::APFloat(real.getFloatSemantics(), value));
  }
  return mlir::IntegerAttr::get(type, value);
}

// An i1 is a byte.
Result<AttributeDef> DescribeResource(mlir::DenseResourceElementsAttr resource) {
  WEFT_ASSIGN_OR_RETURN(const DType dtype, StorableDType(resource.getType().getElementType()));
  const llvm::ArrayRef<char> bytes = resource.getData();
  AttributeDef def = {
      .kind = WEFT_ATTRIBUTE_DENSE, .dtype = dtype, .shape = resource.getType().getShape().vec()};
  def.bytes = {bytes.data(), bytes.size()};
  if (bytes.size() == DenseBytes(def)) return def;
  return Status(StatusCode::kInvalidArgument, "its resource is missing, or is not of its size");
}

// The same elements as an ordinary array: `array<i32: 1, 2>` is `[1 : i32, 2 : i32]`.
Result<mlir::ArrayAttr> Unpack(mlir::DenseArrayAttr array) {
  WEFT_ASSIGN_OR_RETURN(const DType dtype, StorableDType(array.getElementType()));
  const size_t size = DTypeSize(dtype);
  llvm::SmallVector<mlir::Attribute> elements;
  for (size_t offset = 0; offset + size <= array.getRawData().size(); offset += size) {
    uint64_t bits = 0;
    std::memcpy(&bits, &array.getRawData()[offset], size);
    elements.push_back(DecodeScalar(array.getElementType(), bits));
  }
  return mlir::ArrayAttr::get(array.getContext(), elements);
}

}  // namespace

std::optional<AttributeId> AttributeEncoder::Encode(mlir::Operation* op,
                                                    mlir::NamedAttribute attribute) {
  const Result<AttributeId> id = Add(attribute.getValue(), 0);
  if (id.ok()) return *id;
  mlir::InFlightDiagnostic error = op->emitError();
  if (id.status().code() != StatusCode::kNotFound) {
    error << "BEF files cannot encode the '" << attribute.getName().getValue() << "' attribute: ";
  }
  error << llvm::Twine(id.status().message());
  return std::nullopt;
}

Result<AttributeId> AttributeEncoder::Add(mlir::Attribute attribute, unsigned depth) {
  // The format wants an array to be an element of at most one other.
  const bool is_shared = depth == 0 || !llvm::isa<mlir::ArrayAttr, mlir::DenseArrayAttr>(attribute);
  if (const auto known = ids_.find(attribute); is_shared && known != ids_.end()) {
    return known->second;
  }
  WEFT_ASSIGN_OR_RETURN(AttributeDef def, Describe(attribute, depth));
  const auto id = static_cast<AttributeId>(program_.attributes.size());
  program_.attributes.push_back(std::move(def));
  if (is_shared) ids_[attribute] = id;
  return id;
}

Result<AttributeDef> AttributeEncoder::Describe(mlir::Attribute attribute, unsigned depth) {
  if (const auto integer = llvm::dyn_cast<mlir::IntegerAttr>(attribute)) {
    return DescribeScalar(integer.getType(), integer.getValue());
  }
  if (const auto real = llvm::dyn_cast<mlir::FloatAttr>(attribute)) {
    return DescribeScalar(real.getType(), real.getValue().bitcastToAPInt());
  }
  if (const auto text = llvm::dyn_cast<mlir::StringAttr>(attribute)) {
    return AttributeDef{.kind = WEFT_ATTRIBUTE_STRING, .bytes = text.getValue()};
  }
  if (llvm::isa<mlir::UnitAttr>(attribute)) return AttributeDef{.kind = WEFT_ATTRIBUTE_UNIT};
  if (const auto type = llvm::dyn_cast<mlir::TypeAttr>(attribute)) {
    WEFT_ASSIGN_OR_RETURN(const DType dtype, StorableDType(type.getValue()));
    return AttributeDef{.kind = WEFT_ATTRIBUTE_TYPE, .dtype = dtype};
  }
  if (const auto symbol = llvm::dyn_cast<mlir::FlatSymbolRefAttr>(attribute)) {
    const auto function = functions_.find(symbol.getAttr());
    if (function == functions_.end()) {
      return Status(StatusCode::kNotFound, "function @" + symbol.getValue().str() + " not defined");
    }
    return AttributeDef{.kind = WEFT_ATTRIBUTE_FUNCTION, .bits = function->second};
  }
  if (const auto dense = llvm::dyn_cast<mlir::DenseIntOrFPElementsAttr>(attribute)) {
    return DescribeDense(dense);
  }
  if (const auto resource = llvm::dyn_cast<mlir::DenseResourceElementsAttr>(attribute)) {
    return DescribeResource(resource);
  }
  if (const auto array = llvm::dyn_cast<mlir::ArrayAttr>(attribute)) {
    return DescribeArray(array, depth);
  }
  if (const auto packed = llvm::dyn_cast<mlir::DenseArrayAttr>(attribute)) {
    WEFT_ASSIGN_OR_RETURN(const mlir::ArrayAttr array, Unpack(packed));
    return DescribeArray(array, depth);
  }
  return Status(StatusCode::kInvalidArgument,
                "expected a number, string, element type, dense value, function or array of these");
}

Result<AttributeDef> AttributeEncoder::DescribeArray(mlir::ArrayAttr array, unsigned depth) {
  if (depth >= kMaxAttributeDepth) {
    return TooLarge("arrays nest more than " + llvm::Twine(kMaxAttributeDepth) + " deep");
  }
  if (depth != 0) {
    nested_bytes_ += sizeof(AttributeDef) + (array.size() * sizeof(AttributeId));
    if (nested_bytes_ > kMaxNestedArrayBytes) {
      return TooLarge("the program's nested arrays take more than " +
                      llvm::Twine(kMaxNestedArrayBytes) + " bytes");
    }
  }
  AttributeDef def = {.kind = WEFT_ATTRIBUTE_ARRAY};
  def.elements.reserve(array.size());
  for (const mlir::Attribute element : array) {
    WEFT_ASSIGN_OR_RETURN(def.elements.emplace_back(), Add(element, depth + 1));
  }
  return def;
}

Result<AttributeDef> AttributeEncoder::DescribeDense(mlir::DenseIntOrFPElementsAttr dense) {
  WEFT_ASSIGN_OR_RETURN(const DType dtype, StorableDType(dense.getElementType()));
  AttributeDef def = {
      .kind = WEFT_ATTRIBUTE_DENSE, .dtype = dtype, .shape = dense.getType().getShape().vec()};
  if (llvm::is_contained(def.shape, 0)) return def;
  const uint64_t size = DenseBytes(def);
  if (dense.isSplat() && size != DTypeSize(dtype)) {
    repeated_bytes_ = llvm::SaturatingAdd(repeated_bytes_, size);
    WEFT_RETURN_IF_ERROR(CheckRepeatedBytes(repeated_bytes_));
  }
  if (dtype != WEFT_DTYPE_I1) {
    def.bytes = {dense.getRawData().data(), dense.getRawData().size()};
    return def;
  }
  // MLIR packs these eight to a byte.
  auto bytes = std::make_shared<std::string>();
  std::copy_n(dense.value_begin<bool>(), dense.isSplat() ? 1 : dense.size(),
              std::back_inserter(*bytes));
  def.bytes = *bytes;
  program_.storage.push_back(std::move(bytes));
  return def;
}

std::vector<mlir::Attribute> DecodeAttributes(const ProgramDef& program,
                                              mlir::MLIRContext& context) {
  std::array<mlir::Type, WEFT_DTYPE_STRING + 1> types;
  for (size_t dtype = 0; dtype < types.size(); ++dtype) {
    types[dtype] = ToMlirType(static_cast<DType>(dtype), &context);
  }
  std::vector<mlir::Attribute> decoded;
  const auto decode = [&](const AttributeDef& def) -> mlir::Attribute {
    const mlir::Type type = types[def.dtype];
    switch (def.kind) {
      case WEFT_ATTRIBUTE_SCALAR:
        if (def.dtype == WEFT_DTYPE_COMPLEX64) return nullptr;
        return DecodeScalar(type, def.bits);
      case WEFT_ATTRIBUTE_STRING:
        return mlir::StringAttr::get(&context, def.bytes);
      case WEFT_ATTRIBUTE_TYPE:
        return mlir::TypeAttr::get(type);
      case WEFT_ATTRIBUTE_DENSE:
        return ToDenseAttribute(mlir::RankedTensorType::get(def.shape, type),
                                {def.bytes.data(), def.bytes.size()});
      case WEFT_ATTRIBUTE_FUNCTION:
        return mlir::FlatSymbolRefAttr::get(&context,
                                            program.strings[program.functions[def.bits].name]);
      case WEFT_ATTRIBUTE_ARRAY: {
        llvm::SmallVector<mlir::Attribute> elements;
        for (const AttributeId element : def.elements) elements.push_back(decoded[element]);
        if (llvm::is_contained(elements, nullptr)) return nullptr;
        return mlir::ArrayAttr::get(&context, elements);
      }
      default:
        return mlir::UnitAttr::get(&context);
    }
  };
  for (const AttributeDef& def : program.attributes) decoded.push_back(decode(def));
  return decoded;
}

}  // namespace weft
