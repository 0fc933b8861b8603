#include "weft/mlir_dialects/clause.h"

#include "llvm/ADT/StringExtras.h"
#include "mlir/IR/Builders.h"

namespace weft::dialects {

// Nearly every name here is MLIR's.
using namespace mlir;  // NOLINT(google-build-using-namespace)

Type TypeNamed(StringRef name, MLIRContext* context) {
  if (!name.consume_front("!")) return IntegerType::get(context, 64);
  const auto [dialect, rest] = name.split('.');
  context->getOrLoadDialect(dialect);
  return OpaqueType::get(StringAttr::get(context, dialect), rest);
}

bool Is(Type type, StringRef name) { return type == TypeNamed(name, type.getContext()); }

ParseResult ParseOperand(OpAsmParser& parser, OperationState& state, StringRef usual) {
  OpAsmParser::UnresolvedOperand operand;
  if (parser.parseOperand(operand)) return failure();
  Type type;
  if (succeeded(parser.parseOptionalColon())) {
    if (parser.parseType(type)) return failure();
  } else if (usual.empty()) {
    return parser.emitError(operand.location, "expected a type after ")
           << operand.name << ", as in '" << operand.name << " : f32'";
  } else {
    type = TypeNamed(usual, parser.getContext());
  }
  return parser.resolveOperand(operand, type, state.operands);
}

void PrintOperand(OpAsmPrinter& printer, Value value, StringRef usual) {
  printer << value;
  if (usual.empty() || !Is(value.getType(), usual)) printer << " : " << value.getType();
}

Value ReadOperand(OpReader& reader, StringRef type) {
  return reader.Operand(type, [&](Type found) { return Is(found, type); });
}

ParseResult ParseSizes(OpAsmParser& parser, OperationState& state, OpAsmParser::Delimiter delimiter,
                       Integers& sizes) {
  return parser.parseCommaSeparatedList(delimiter, [&]() -> ParseResult {
    const llvm::SMLoc place = parser.getCurrentLocation();
    llvm::APInt size;
    const OptionalParseResult number = parser.parseOptionalInteger(size);
    sizes.push_back(kDynamic);
    if (!number.has_value()) return ParseOperand(parser, state, "i64");
    if (failed(*number)) return failure();
    if (size.isNegative() || !size.isSignedIntN(64))
      return parser.emitError(place, "expected a size from 0 to 2^63 - 1");
    sizes.back() = size.getSExtValue();
    return success();
  });
}

void ReadSizes(OpReader& reader, llvm::ArrayRef<int64_t> sizes, StringRef wanted,
               OpReader::TypeTest test, OpAsmPrinter* printer) {
  llvm::ListSeparator comma;
  for (const int64_t size : sizes) {
    const Value value = size == kDynamic ? reader.Operand(wanted, test) : nullptr;
    if (printer == nullptr) continue;
    *printer << StringRef(comma);
    if (value) {
      PrintOperand(*printer, value, "i64");
    } else {
      *printer << size;
    }
  }
}

bool IsInteger(Attribute attribute, unsigned width, int64_t least) {
  const auto integer = llvm::dyn_cast<IntegerAttr>(attribute);
  return integer && integer.getType().isSignlessInteger(width) && integer.getInt() >= least;
}

Integers ReadIntegers(OpReader& reader, StringRef name, unsigned width, int64_t least) {
  const std::string wanted = llvm::formatv("an array of i{0}, each {1} or more", width, least);
  const auto array = reader.Attribute<ArrayAttr>(name, wanted, [&](ArrayAttr found) {
    return llvm::all_of(found, [&](Attribute each) { return IsInteger(each, width, least); });
  });
  if (!array) return {};
  return llvm::map_to_vector(array.getAsRange<IntegerAttr>(),
                             [](IntegerAttr each) { return each.getInt(); });
}

StringRef ReadString(OpReader& reader, StringRef name) {
  const auto text = reader.Attribute<StringAttr>(name, "a string", [](StringAttr) { return true; });
  return text ? text.getValue() : "";
}

void AddString(OperationState& state, StringRef name, StringRef text) {
  state.addAttribute(name, StringAttr::get(state.getContext(), text));
}

ParseResult ParseString(OpAsmParser& parser, OperationState& state, StringRef name) {
  std::string text;
  if (parser.parseString(&text)) return failure();
  AddString(state, name, text);
  return success();
}

bool HasKeyword(OpAsmParser& parser, StringRef keyword) {
  return succeeded(parser.parseOptionalKeyword(keyword));
}

}  // namespace weft::dialects
