#include "weft/mlir_dialects/control_syntax.h"

#include <array>

#include "llvm/ADT/DenseSet.h"
#include "mlir/IR/Builders.h"

namespace weft::dialects {
namespace {

using mlir::OpAsmParser;
using mlir::OpAsmPrinter;
using mlir::Operation;
using mlir::OperationState;
using mlir::ParseResult;
using mlir::ValueRange;
using Operand = OpAsmParser::UnresolvedOperand;

constexpr std::array<llvm::StringRef, 3> kBenchmarkLimits = {"duration_secs", "max_count",
                                                             "num_warmup_runs"};

// The steps that the forms share. It remembers the operands that go on to a region or function.
class FormParser {
 public:
  FormParser(OpAsmParser& parser, OperationState& state) : parser_(parser), state_(state) {}

  // An integer that the op reads itself. With `rebound`, its region gets an argument of that name.
  ParseResult Integer(unsigned width, bool rebound = false) {
    const mlir::Type type = parser_.getBuilder().getIntegerType(width);
    Operand operand;
    if (parser_.parseOperand(operand)) return mlir::failure();
    if (rebound) arguments_.push_back({.ssaName = operand, .type = type});
    return parser_.resolveOperand(operand, type, state_.operands);
  }

  ParseResult Operands(OpAsmParser::Delimiter delimiter = OpAsmParser::Delimiter::None) {
    return parser_.parseOperandList(passed_, delimiter);
  }
  ParseResult TrailingOperands() { return parser_.parseTrailingOperandList(passed_); }

  // (%a : i32, %b : f32)
  ParseResult TypedOperands() {
    return mlir::failure(parser_.parseCommaSeparatedList(OpAsmParser::Delimiter::Paren, [&] {
      return mlir::failure(parser_.parseOperand(passed_.emplace_back()) ||
                           parser_.parseColonType(types_.emplace_back()));
    }) || Resolve());
  }

  // : i32, f32. It is left out if there are no operands.
  ParseResult TypeList() {
    return mlir::failure((!passed_.empty() && parser_.parseColonTypeList(types_)) || Resolve());
  }

  // : (i32, f32) -> (i1)
  ParseResult FunctionType() {
    mlir::FunctionType type;
    if (parser_.parseColonType(type)) return mlir::failure();
    llvm::append_range(types_, type.getInputs());
    state_.addTypes(type.getResults());
    return Resolve();
  }

  ParseResult Attributes() { return parser_.parseOptionalAttrDictWithKeyword(state_.attributes); }

  template <typename Kind>
  ParseResult Attribute(llvm::StringRef name, mlir::Type type = {}) {
    Kind attribute;
    if (parser_.parseAttribute(attribute, type)) return mlir::failure();
    state_.addAttribute(name, attribute);
    return mlir::success();
  }

  ParseResult Region() {
    return parser_.parseRegion(*state_.addRegion(), arguments_, /*enableNameShadowing=*/true);
  }

  void AddChainResult() {
    state_.addTypes(mlir::OpaqueType::get(parser_.getBuilder().getStringAttr("tfrt"), "chain"));
  }
  void AddCarriedResults() { state_.addTypes(types_); }

 private:
  ParseResult Resolve() {
    if (parser_.resolveOperands(passed_, types_, parser_.getNameLoc(), state_.operands)) {
      return mlir::failure();
    }
    for (const auto [name, type] : llvm::zip(passed_, types_)) {
      arguments_.push_back({.ssaName = name, .type = type});
    }
    return mlir::success();
  }

  OpAsmParser& parser_;
  OperationState& state_;
  llvm::SmallVector<Operand> passed_;
  llvm::SmallVector<mlir::Type> types_;
  llvm::SmallVector<OpAsmParser::Argument> arguments_;
};

// A region's arguments need distinct names, and the results of one op share theirs.
bool CanRebind(ValueRange values) {
  llvm::SmallDenseSet<mlir::Value> seen;
  return llvm::all_of(values, [&](mlir::Value value) {
    Operation* source = value.getDefiningOp();
    return (source == nullptr || source->getNumResults() == 1) && seen.insert(value).second;
  });
}

template <size_t kOwnOperands>
bool CanRebindAfter(Operation* op) {
  return CanRebind(op->getOperands().drop_front(kOwnOperands));
}

bool HasNoRegions(Operation* op) { return op->getNumRegions() == 0; }

void PrintRegion(mlir::Region& region, ValueRange names, OpAsmPrinter& printer) {
  printer << ' ';
  printer.shadowRegionArgs(region, names);
  printer.printRegion(region, /*printEntryBlockArgs=*/false);
}

void PrintAttributes(Operation* op, OpAsmPrinter& printer) {
  printer.printOptionalAttrDictWithKeyword(op->getDiscardableAttrDictionary().getValue());
}

void PrintTypeList(ValueRange passed, OpAsmPrinter& printer) {
  if (!passed.empty()) printer << " : " << passed.getTypes();
}

void PrintFunctionType(Operation* op, ValueRange passed, OpAsmPrinter& printer) {
  printer << " : (" << passed.getTypes() << ") -> (" << op->getResultTypes() << ')';
}

// All operands, the attributes, the type and the first region.
void PrintFunctionLike(Operation* op, ValueRange passed, OpAsmPrinter& printer) {
  if (op->getNumOperands() != 0) printer << ' ' << op->getOperands();
  PrintAttributes(op, printer);
  PrintFunctionType(op, passed, printer);
  PrintRegion(op->getRegion(0), passed, printer);
}

// tfrt.if %p, %a : (i32) -> (i32) { ... } else { ... }
ParseResult ParseIf(OpAsmParser& parser, OperationState& state) {
  FormParser form(parser, state);
  if (form.Integer(1) || form.TrailingOperands() || form.Attributes() || form.FunctionType() ||
      form.Region()) {
    return mlir::failure();
  }
  if (succeeded(parser.parseOptionalKeyword("else"))) return form.Region();
  state.addRegion();
  return mlir::success();
}

void PrintIf(Operation* op, OpAsmPrinter& printer) {
  const ValueRange passed = op->getOperands().drop_front();
  PrintFunctionLike(op, passed, printer);
  if (!op->getRegion(1).empty()) PrintRegion(op->getRegion(1), passed, printer << " else");
}

// tfrt_test.do.async %a : (i32) -> (i32) { ... }
ParseResult ParseDoAsync(OpAsmParser& parser, OperationState& state) {
  FormParser form(parser, state);
  return mlir::failure(form.Operands() || form.Attributes() || form.FunctionType() ||
                       form.Region());
}

void PrintDoAsync(Operation* op, OpAsmPrinter& printer) {
  PrintFunctionLike(op, op->getOperands(), printer);
}

// tfrt.repeat.i32 %n, %a : i32 { ... }
ParseResult ParseRepeat(OpAsmParser& parser, OperationState& state) {
  FormParser form(parser, state);
  if (form.Integer(32) || form.TrailingOperands() || form.Attributes() || form.TypeList()) {
    return mlir::failure();
  }
  form.AddCarriedResults();
  return form.Region();
}

void PrintRepeat(Operation* op, OpAsmPrinter& printer) {
  const ValueRange passed = op->getOperands().drop_front();
  printer << ' ' << op->getOperands();
  PrintAttributes(op, printer);
  PrintTypeList(passed, printer);
  PrintRegion(op->getRegion(0), passed, printer);
}

// tfrt.parallel_for.i32 %lo to %hi fixed %step, %a : f32 { ... }
ParseResult ParseParallelFor(OpAsmParser& parser, OperationState& state) {
  FormParser form(parser, state);
  form.AddChainResult();
  return mlir::failure(form.Integer(32, /*rebound=*/true) || parser.parseKeyword("to") ||
                       form.Integer(32, /*rebound=*/true) || parser.parseKeyword("fixed") ||
                       form.Integer(32) || form.TrailingOperands() || form.Attributes() ||
                       form.TypeList() || form.Region());
}

llvm::SmallVector<mlir::Value> WithoutBlockSize(Operation* parallel_for) {
  llvm::SmallVector<mlir::Value> values(parallel_for->getOperands());
  values.erase(values.begin() + 2);
  return values;
}

bool CanPrintParallelFor(Operation* op) { return CanRebind(WithoutBlockSize(op)); }

void PrintParallelFor(Operation* op, OpAsmPrinter& printer) {
  printer << ' ' << op->getOperand(0) << " to " << op->getOperand(1) << " fixed "
          << op->getOperands().drop_front(2);
  PrintAttributes(op, printer);
  PrintTypeList(op->getOperands().drop_front(3), printer);
  PrintRegion(op->getRegion(0), WithoutBlockSize(op), printer);
}

// tfrt.case %i [@f, @g] (%a) : (i32) -> (i32)
ParseResult ParseCase(OpAsmParser& parser, OperationState& state) {
  FormParser form(parser, state);
  return mlir::failure(form.Integer(32) || form.Attribute<mlir::ArrayAttr>("branches") ||
                       form.Operands(OpAsmParser::Delimiter::Paren) ||
                       parser.parseOptionalAttrDict(state.attributes) || form.FunctionType());
}

void PrintCallTail(Operation* op, OpAsmPrinter& printer) {
  printer.printOptionalAttrDict(op->getDiscardableAttrDictionary().getValue());
  PrintFunctionType(op, op->getOperands().drop_front(), printer);
}

void PrintCase(Operation* op, OpAsmPrinter& printer) {
  printer << ' ' << op->getOperand(0) << ' ' << op->getAttr("branches") << " ("
          << op->getOperands().drop_front() << ')';
  PrintCallTail(op, printer);
}

// tfrt.while %p @body(%a) parallel_iterations(1) : (i32) -> (i32)
ParseResult ParseWhile(OpAsmParser& parser, OperationState& state) {
  FormParser form(parser, state);
  return mlir::failure(
      form.Integer(1) || form.Attribute<mlir::FlatSymbolRefAttr>("body_fn") ||
      form.Operands(OpAsmParser::Delimiter::Paren) || parser.parseKeyword("parallel_iterations") ||
      parser.parseLParen() ||
      form.Attribute<mlir::IntegerAttr>("parallel_iterations", parser.getBuilder().getI64Type()) ||
      parser.parseRParen() || parser.parseOptionalAttrDict(state.attributes) ||
      form.FunctionType());
}

void PrintWhile(Operation* op, OpAsmPrinter& printer) {
  printer << ' ' << op->getOperand(0) << ' ' << op->getAttr("body_fn") << '('
          << op->getOperands().drop_front() << ") parallel_iterations(";
  printer.printAttributeWithoutType(op->getAttr("parallel_iterations"));
  PrintCallTail(op, printer << ')');
}

// duration_secs = 2, max_count = 50
ParseResult ParseBenchmarkLimits(FormParser& form, OpAsmParser& parser, OperationState& state) {
  mlir::Builder& builder = parser.getBuilder();
  const auto parse_limit = [&]() -> ParseResult {
    llvm::StringRef name;
    if (failed(parser.parseOptionalKeyword(&name, kBenchmarkLimits))) {
      return parser.emitError(parser.getCurrentLocation(),
                              "expected duration_secs, max_count or num_warmup_runs");
    }
    return mlir::failure(parser.parseEqual() ||
                         form.Attribute<mlir::IntegerAttr>(name, builder.getI32Type()));
  };
  if (parser.parseCommaSeparatedList(parse_limit)) return mlir::failure();
  if (!state.attributes.get("num_warmup_runs")) {
    state.addAttribute("num_warmup_runs", builder.getI32IntegerAttr(1));
  }
  return form.Attributes();
}

// tfrt_test.benchmark "tag"(%a : i32) duration_secs = 2, max_count = 50 { ... }
ParseResult ParseBenchmark(OpAsmParser& parser, OperationState& state) {
  FormParser form(parser, state);
  form.AddChainResult();
  return mlir::failure(form.Attribute<mlir::StringAttr>("name") || form.TypedOperands() ||
                       ParseBenchmarkLimits(form, parser, state) || form.Region());
}

void PrintBenchmark(Operation* op, OpAsmPrinter& printer) {
  printer << ' ';
  printer.printString(op->getAttrOfType<mlir::StringAttr>("name"));
  printer << '(';
  llvm::interleaveComma(op->getOperands(), printer,
                        [&](mlir::Value value) { printer << value << " : " << value.getType(); });
  printer << ") ";
  llvm::interleaveComma(kBenchmarkLimits, printer, [&](llvm::StringRef name) {
    (printer << name << " = ").printAttributeWithoutType(op->getAttr(name));
  });
  PrintAttributes(op, printer);
  PrintRegion(op->getRegion(0), op->getOperands(), printer);
}

// tfrt_test.sync_benchmark @f(%a : i32) duration_secs = 2, max_count = 50
ParseResult ParseSyncBenchmark(OpAsmParser& parser, OperationState& state) {
  FormParser form(parser, state);
  return mlir::failure(form.Attribute<mlir::FlatSymbolRefAttr>("target_fn") ||
                       form.TypedOperands() || ParseBenchmarkLimits(form, parser, state));
}

constexpr auto kForms = std::to_array<ControlSyntax>({
    {"tfrt.if", ParseIf, CanRebindAfter<1>, PrintIf},
    {"tfrt.repeat.i32", ParseRepeat, CanRebindAfter<1>, PrintRepeat},
    {"tfrt.parallel_for.i32", ParseParallelFor, CanPrintParallelFor, PrintParallelFor},
    {"tfrt.case", ParseCase, HasNoRegions, PrintCase},
    {"tfrt.while", ParseWhile, HasNoRegions, PrintWhile},
    {"tfrt_test.do.async", ParseDoAsync, CanRebindAfter<0>, PrintDoAsync},
    {"tfrt_test.benchmark", ParseBenchmark, CanRebindAfter<0>, PrintBenchmark},
    {"tfrt_test.sync_benchmark", ParseSyncBenchmark, [](Operation*) { return false; }, nullptr},
});

}  // namespace

const ControlSyntax* FindControlSyntax(llvm::StringRef name) {
  const auto* found = std::ranges::find(kForms, name, &ControlSyntax::name);
  return found == kForms.end() ? nullptr : found;
}

}  // namespace weft::dialects
