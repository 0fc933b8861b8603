#include "weft/mlir_dialects/gpu_ops.h"

#include <array>
#include <cstdint>

#include "mlir/IR/Builders.h"
#include "weft/mlir_dialects/clause.h"
#include "weft/mlir_dialects/element_types.h"

namespace weft::dialects {
namespace {

using llvm::StringRef;
using mlir::ArrayAttr;
using mlir::failure;
using mlir::IntegerAttr;
using mlir::OpAsmParser;
using mlir::OpAsmPrinter;
using mlir::OperationState;
using mlir::ParseResult;
using mlir::StringAttr;
using mlir::success;
using mlir::Type;
using Delimiter = OpAsmParser::Delimiter;

constexpr StringRef kTensor = "!weft_gpu.tensor";
constexpr StringRef kModule = "!weft_gpu.module";
constexpr StringRef kHostTensor = "!tfrt_tensor.tensor";
constexpr StringRef kChain = "!tfrt.chain";

struct CodeFormat {
  StringRef name;
  StringRef extension;
  StringRef default_name;
};
constexpr auto kFormats = std::to_array<CodeFormat>({{"cuda", ".cu", "inline.cu"},
                                                     {"ptx", ".ptx", "inline.ptx"},
                                                     {"cubin", ".cubin", "inline.cubin"}});

const CodeFormat* FindFormat(StringRef name) {
  const auto* found = std::ranges::find(kFormats, name, &CodeFormat::name);
  return found == kFormats.end() ? nullptr : found;
}

bool IsScalar(Type type) { return DTypeSize(ToDType(type)) != 0; }
bool IsI64(Type type) { return type.isSignlessInteger(64) || type.isIndex(); }
bool IsI32OrI64(Type type) { return type.isSignlessInteger(32) || IsI64(type); }

bool IsArgument(Type type) {
  return Is(type, kTensor) || Is(type, kChain) ||
         (IsScalar(type) && DTypeSize(ToDType(type)) <= sizeof(WeftSlot));
}

// An operand of one type, or with none, a scalar. `lead` is "," or a keyword that comes before it.
// With a `transposes` attribute, it may be written after `transposed`.
struct Operand final : Clause {
  constexpr explicit Operand(StringRef type, StringRef lead = "", StringRef transposes = "")
      : type(type), lead(lead), transposes(transposes) {}

  ParseResult Parse(OpAsmParser& parser, OperationState& state) const override {
    if (!lead.empty() && (lead == "," ? parser.parseComma() : parser.parseKeyword(lead)))
      return failure();
    if (!transposes.empty()) {
      state.addAttribute(transposes,
                         parser.getBuilder().getBoolAttr(HasKeyword(parser, "transposed")));
    }
    return ParseOperand(parser, state, type);
  }

  void Read(OpReader& reader, OpAsmPrinter* printer) const override {
    const auto fits = [&](Type found) {
      return Is(found, type) || (type == kHostTensor && llvm::isa<mlir::RankedTensorType>(found));
    };
    const mlir::Value value =
        type.empty() ? reader.Operand("a scalar", IsScalar) : reader.Operand(type, fits);
    mlir::BoolAttr transposed;
    if (!transposes.empty())
      transposed = reader.Attribute<mlir::BoolAttr>(transposes, "an i1", [](auto) { return true; });
    if (printer == nullptr) return;
    *printer << (lead.size() > 1 ? " " : "") << lead
             << (transposed && transposed.getValue() ? " transposed " : " ");
    PrintOperand(*printer, value, type);
  }

  StringRef type, lead, transposes;
};

// A host tensor, whose type may be written as `-> tensor<2xf32>`.
struct GivesHostTensor final : Clause {
  ParseResult Parse(OpAsmParser& parser, OperationState& state) const override {
    Type type = TypeNamed(kHostTensor, parser.getContext());
    if (succeeded(parser.parseOptionalArrow()) && parser.parseType(type)) return failure();
    state.addTypes(type);
    return success();
  }
  void Read(OpReader& reader, OpAsmPrinter* printer) const override {
    mlir::Operation* op = reader.op();
    const bool is_written =
        op->getNumResults() != 0 && llvm::isa<mlir::RankedTensorType>(op->getResult(0).getType());
    reader.Result(is_written ? op->getResult(0).getType()
                             : TypeNamed(kHostTensor, op->getContext()));
    if (printer != nullptr && is_written) *printer << " -> " << op->getResult(0).getType();
  }
};

// A result, which is not written.
struct Gives final : Clause {
  constexpr explicit Gives(StringRef type) : type(type) {}

  ParseResult Parse(OpAsmParser& parser, OperationState& state) const override {
    state.addTypes(TypeNamed(type, parser.getContext()));
    return success();
  }
  void Read(OpReader& reader, OpAsmPrinter* /*printer*/) const override {
    reader.Result(TypeNamed(type, reader.op()->getContext()));
  }

  StringRef type;
};

// f32 [%n, 4]
struct TypeAndShape final : Clause {
  ParseResult Parse(OpAsmParser& parser, OperationState& state) const override {
    Type element;
    Integers shape;
    if (parser.parseType(element) || ParseSizes(parser, state, Delimiter::Square, shape))
      return failure();
    state.addAttribute("dtype", mlir::TypeAttr::get(element));
    state.addAttribute("shape", parser.getBuilder().getI64ArrayAttr(shape));
    return success();
  }

  void Read(OpReader& reader, OpAsmPrinter* printer) const override {
    const auto element = reader.Attribute<mlir::TypeAttr>(
        "dtype", "a scalar type", [](mlir::TypeAttr type) { return IsScalar(type.getValue()); });
    if (printer != nullptr) *printer << ' ' << element.getValue() << " [";
    ReadSizes(reader, ReadIntegers(reader, "shape", 64, kDynamic), "i64", IsI64, printer);
    if (printer != nullptr) *printer << ']';
  }
};

// device(1)
struct Device final : Clause {
  constexpr explicit Device(int32_t usual) : usual(usual) {}

  ParseResult Parse(OpAsmParser& parser, OperationState& state) const override {
    int32_t device = usual;
    if (HasKeyword(parser, "device")) {
      const llvm::SMLoc place = parser.getCurrentLocation();
      if (parser.parseLParen() || parser.parseInteger(device) || parser.parseRParen())
        return failure();
      if (device < 0) return parser.emitError(place, "expected a GPU's number, counted from 0");
    }
    state.addAttribute("device", parser.getBuilder().getI32IntegerAttr(device));
    return success();
  }

  void Read(OpReader& reader, OpAsmPrinter* printer) const override {
    const auto device = reader.Attribute<IntegerAttr>(
        "device", usual == 0 ? "an i32, 0 or more" : "an i32, -1 or more",
        [&](IntegerAttr found) { return IsInteger(found, 32, usual); });
    if (printer != nullptr && device.getInt() != usual)
      *printer << " device(" << device.getInt() << ')';
  }

  int32_t usual;
};

// after(%chain, %other)
struct After final : Clause {
  ParseResult Parse(OpAsmParser& parser, OperationState& state) const override {
    if (!HasKeyword(parser, "after")) return success();
    return parser.parseCommaSeparatedList(Delimiter::Paren,
                                          [&] { return ParseOperand(parser, state, kChain); });
  }

  void Read(OpReader& reader, OpAsmPrinter* printer) const override {
    const mlir::OperandRange chains = reader.operands_left();
    for (size_t i = 0; i < chains.size(); ++i) ReadOperand(reader, kChain);
    if (printer != nullptr && !chains.empty()) *printer << " after(" << chains << ')';
  }
};

// file "a.cu", or a format, then a string or a list of lines, then name("a.cu")
struct Code final : Clause {
  ParseResult Parse(OpAsmParser& parser, OperationState& state) const override {
    if (HasKeyword(parser, kFileAttribute)) return ParseString(parser, state, kFileAttribute);
    const llvm::SMLoc place = parser.getCurrentLocation();
    StringRef keyword;
    (void)parser.parseOptionalKeyword(&keyword);
    const CodeFormat* format = FindFormat(keyword);
    if (format == nullptr) return parser.emitError(place, "expected file, cuda, ptx or cubin");

    std::string code;
    const auto parse_line = [&] {
      std::string line;
      const ParseResult parsed = parser.parseString(&line);
      code.append(line).push_back('\n');
      return parsed;
    };
    if (failed(parser.parseOptionalString(&code)) &&
        parser.parseCommaSeparatedList(Delimiter::Square, parse_line, " or a string")) {
      return failure();
    }
    AddString(state, "code", code);
    AddString(state, "format", format->name);
    if (HasKeyword(parser, "name")) {
      return failure(parser.parseLParen() || ParseString(parser, state, "name") ||
                     parser.parseRParen());
    }
    AddString(state, "name", format->default_name);
    return success();
  }

  void Read(OpReader& reader, OpAsmPrinter* printer) const override {
    if (reader.op()->hasAttr(kFileAttribute)) return ReadFile(reader, printer);
    const StringRef code = ReadString(reader, "code");
    const StringRef name = ReadString(reader, "name");
    const auto format =
        reader.Attribute<StringAttr>("format", R"("cuda", "ptx" or "cubin")", FindFormat);
    if (printer == nullptr) return;
    *printer << ' ' << format.getValue() << ' ';
    if (format != "cubin" && code.ends_with("\n")) {
      PrintLines(code.drop_back(), *printer);
    } else {
      printer->printString(code);
    }
    if (name == FindFormat(format)->default_name) return;
    *printer << " name(";
    printer->printString(name);
    *printer << ')';
  }

  static void ReadFile(OpReader& reader, OpAsmPrinter* printer) {
    const auto path = reader.Attribute<StringAttr>(
        kFileAttribute, "a path that ends in .cu, .ptx or .cubin",
        [](StringRef found) { return !FormatOfFile(found).empty() && !found.contains('\0'); });
    for (const StringRef name : {"code", "format", "name"})
      reader.Require(!reader.op()->hasAttr(name), "cannot have both 'file' and '{0}'", name);
    if (printer == nullptr) return;
    *printer << " file ";
    printer->printString(path);
  }

  static void PrintLines(StringRef code, OpAsmPrinter& printer) {
    llvm::SmallVector<StringRef> lines;
    code.split(lines, '\n');
    printer << '[';
    llvm::interleave(
        lines,
        [&](StringRef line) {
          printer.printNewline();
          printer << "  ";
          printer.printString(line);
        },
        [&] { printer << ','; });
    printer << ']';
  }
};

// options("-DN=4", "--use_fast_math")
struct Options final : Clause {
  ParseResult Parse(OpAsmParser& parser, OperationState& state) const override {
    llvm::SmallVector<mlir::Attribute> options;
    const auto parse_one = [&] {
      std::string option;
      const ParseResult parsed = parser.parseString(&option);
      options.push_back(parser.getBuilder().getStringAttr(option));
      return parsed;
    };
    if (HasKeyword(parser, "options") &&
        parser.parseCommaSeparatedList(Delimiter::Paren, parse_one)) {
      return failure();
    }
    state.addAttribute("options", parser.getBuilder().getArrayAttr(options));
    return success();
  }

  void Read(OpReader& reader, OpAsmPrinter* printer) const override {
    const auto options = reader.Attribute<ArrayAttr>(
        "options", "an array of strings",
        [](ArrayAttr found) { return llvm::all_of(found, llvm::IsaPred<StringAttr>); });
    if (printer == nullptr || options.empty()) return;
    *printer << " options(";
    llvm::interleaveComma(options.getAsValueRange<StringAttr>(), *printer,
                          [&](StringRef option) { printer->printString(option); });
    *printer << ')';
  }
};

// "kernel" grid(%blocks, 2) block(256) shared(1024)
struct KernelAndConfig final : Clause {
  struct Group {
    StringRef keyword;
    size_t size;
    int64_t usual;
  };
  static constexpr auto kGroups =
      std::to_array<Group>({{"grid", 3, 1}, {"block", 3, 1}, {"shared", 1, 0}});

  ParseResult Parse(OpAsmParser& parser, OperationState& state) const override {
    if (ParseString(parser, state, "kernel")) return failure();
    Integers config;
    for (const Group& group : kGroups) {
      const llvm::SMLoc place = parser.getCurrentLocation();
      const size_t end = config.size() + group.size;
      if (HasKeyword(parser, group.keyword) && ParseSizes(parser, state, Delimiter::Paren, config))
        return failure();
      if (config.size() > end) {
        return parser.emitError(place, "has too many sizes in '")
               << group.keyword << "', which takes up to " << group.size;
      }
      config.resize(end, group.usual);
    }
    state.addAttribute("config", parser.getBuilder().getI64ArrayAttr(config));
    return success();
  }

  void Read(OpReader& reader, OpAsmPrinter* printer) const override {
    const StringRef kernel = ReadString(reader, "kernel");
    const Integers config = ReadIntegers(reader, "config", 64, kDynamic);
    reader.Require(config.size() == 7, "attribute 'config' must have 7 sizes, but has {0}",
                   config.size());
    if (config.size() != 7) return;
    reader.Require(!llvm::is_contained(llvm::ArrayRef(config).slice(3, 3), 0),
                   "has a block with no threads");
    if (printer != nullptr) {
      *printer << ' ';
      printer->printString(kernel);
    }
    llvm::ArrayRef<int64_t> rest = config;
    for (const Group& group : kGroups) {
      llvm::ArrayRef<int64_t> sizes = rest.take_front(group.size);
      rest = rest.drop_front(group.size);
      while (!sizes.empty() && sizes.back() == group.usual) sizes = sizes.drop_back();
      if (sizes.empty()) continue;
      if (printer != nullptr) *printer << ' ' << group.keyword << '(';
      ReadSizes(reader, sizes, "i32 or i64", IsI32OrI64, printer);
      if (printer != nullptr) *printer << ')';
    }
  }
};

// (%n : i32, %x, out %y), with a result for each `out`
struct Arguments final : Clause {
  ParseResult Parse(OpAsmParser& parser, OperationState& state) const override {
    const size_t first = state.operands.size();
    llvm::SmallVector<int32_t> writes;
    const auto parse_one = [&] {
      if (HasKeyword(parser, "out")) {
        writes.push_back(static_cast<int32_t>(state.operands.size() - first));
        state.addTypes(TypeNamed(kTensor, parser.getContext()));
      }
      return ParseOperand(parser, state, kTensor);
    };
    if (parser.parseCommaSeparatedList(Delimiter::Paren, parse_one,
                                       " for the arguments, after any grid, block and shared")) {
      return failure();
    }
    state.addAttribute("writes", parser.getBuilder().getI32ArrayAttr(writes));
    return success();
  }

  void Read(OpReader& reader, OpAsmPrinter* printer) const override {
    const Integers all_writes = ReadIntegers(reader, "writes", 32, 0);
    llvm::ArrayRef<int64_t> writes = all_writes;
    mlir::OperandRange arguments = reader.operands_left();
    while (!arguments.empty() && Is(arguments.back().getType(), kChain))
      arguments = arguments.drop_back();
    if (printer != nullptr) *printer << " (";
    for (int64_t i = 0; i < std::ssize(arguments); ++i) {
      const bool is_written = !writes.empty() && writes.front() == i;
      if (is_written) {
        writes = writes.drop_front();
        reader.Result(TypeNamed(kTensor, reader.op()->getContext()));
      }
      const mlir::Value value =
          is_written
              ? ReadOperand(reader, kTensor)
              : reader.Operand("a GPU tensor, a scalar of up to 8 bytes or a chain", IsArgument);
      if (printer == nullptr) continue;
      *printer << (i == 0 ? "" : ", ") << (is_written ? "out " : "");
      PrintOperand(*printer, value, kTensor);
    }
    if (printer != nullptr) *printer << ')';
    reader.Require(writes.empty(),
                   "attribute 'writes' must give the positions of tensor arguments, ascending");
  }
};

constexpr Operand kFirstTensor(kTensor);
constexpr Operand kFirstHostTensor(kHostTensor);
constexpr Operand kFirstModule(kModule);
constexpr Operand kScalar("", ",");
constexpr Operand kDestination(kTensor, "to");
constexpr Operand kLeft(kTensor, "", "transpose_a");
constexpr Operand kRight(kTensor, ",", "transpose_b");
constexpr Gives kGivesTensor(kTensor);
constexpr GivesHostTensor kGivesHostTensor;
constexpr Gives kGivesModule(kModule);
constexpr Gives kGivesChain(kChain);
constexpr Gives kGivesI64("i64");
constexpr Gives kGivesShape("!ts.shape");
constexpr Device kDevice(0);
constexpr Device kDeviceOrSame(-1);
constexpr TypeAndShape kTypeAndShape;
constexpr After kAfter;
constexpr Code kCode;
constexpr Options kOptions;
constexpr KernelAndConfig kKernelAndConfig;
constexpr Arguments kArguments;

template <const auto&... kEach>
constexpr std::array<const Clause*, sizeof...(kEach)> kClauses = {&kEach...};

constexpr auto kOps = std::to_array<GpuOp>({
    {"weft_gpu.allocate", "TYPE [SIZES] device(N)", kClauses<kTypeAndShape, kDevice, kGivesTensor>},
    {"weft_gpu.allocate_like", "%tensor device(N) after(CHAINS)",
     kClauses<kFirstTensor, kDeviceOrSame, kAfter, kGivesTensor>},
    {"weft_gpu.allocate_pinned", "TYPE [SIZES]", kClauses<kTypeAndShape, kGivesHostTensor>},
    {"weft_gpu.fill", "%tensor, %value : TYPE after(CHAINS)",
     kClauses<kFirstTensor, kScalar, kAfter, kGivesTensor>},
    {"weft_gpu.copy", "%source to %destination after(CHAINS)",
     kClauses<kFirstTensor, kDestination, kAfter, kGivesTensor>},
    {"weft_gpu.upload", "%host device(N) after(CHAINS)",
     kClauses<kFirstHostTensor, kDevice, kAfter, kGivesTensor>},
    {"weft_gpu.download", "%tensor after(CHAINS)",
     kClauses<kFirstTensor, kAfter, kGivesHostTensor>},
    {"weft_gpu.wait", "%tensor after(CHAINS)", kClauses<kFirstTensor, kAfter, kGivesChain>},
    {"weft_gpu.size", "%tensor after(CHAINS)", kClauses<kFirstTensor, kAfter, kGivesI64>},
    {"weft_gpu.shape", "%tensor after(CHAINS)", kClauses<kFirstTensor, kAfter, kGivesShape>},
    {kLoadModuleOp,
     R"(file "PATH" options(STRINGS) device(N) after(CHAINS), )"
     R"(or with FORMAT CODE name("NAME") in place of the file)",
     kClauses<kCode, kOptions, kDevice, kAfter, kGivesModule>},
    {"weft_gpu.launch",
     R"(%module "KERNEL" grid(SIZES) block(SIZES) shared(BYTES) (ARGUMENTS) after(CHAINS))",
     kClauses<kFirstModule, kKernelAndConfig, kArguments, kAfter>},
    {"weft_gpu.matmul", "%a, %b after(CHAINS)", kClauses<kLeft, kRight, kAfter, kGivesTensor>},
});

}  // namespace

StringRef FormatOfFile(StringRef path) {
  for (const CodeFormat& format : kFormats) {
    if (path.ends_with_insensitive(format.extension)) return format.name;
  }
  return "";
}

llvm::ArrayRef<GpuOp> GpuOp::All() { return kOps; }

const GpuOp* GpuOp::Find(StringRef name) {
  const auto* found = std::ranges::find(kOps, name, &GpuOp::name);
  return found == kOps.end() ? nullptr : found;
}

ParseResult GpuOp::Parse(OpAsmParser& parser, OperationState& state) const {
  for (const Clause* clause : clauses) {
    if (clause->Parse(parser, state)) return failure();
  }
  const llvm::SMLoc place = parser.getCurrentLocation();
  StringRef stray;
  // MLIR would take a misplaced clause for the next op, and report a default as given twice.
  if (failed(parser.parseOptionalKeyword(
          &stray, {"after", "block", "device", "grid", "name", "options", "shared"}))) {
    if (parser.parseOptionalAttrDict(state.attributes)) return failure();
    const std::optional<mlir::NamedAttribute> repeated = state.attributes.findDuplicate();
    if (!repeated) return success();
    stray = repeated->getName();
  }
  return parser.emitError(place, "cannot have '") << stray << "' here; its form is: " << usage;
}

std::string GpuOp::FindMismatch(mlir::Operation* op) const {
  OpReader reader(op);
  for (const Clause* clause : clauses) clause->Read(reader, nullptr);
  reader.Require(reader.operands_left().empty(), "has too many operands: expected {0}, found {1}",
                 op->getNumOperands() - reader.operands_left().size(), op->getNumOperands());
  reader.Require(reader.results_read() == op->getNumResults(),
                 "has the wrong number of results: expected {0}, found {1}", reader.results_read(),
                 op->getNumResults());
  reader.Require(
      op->getNumRegions() == 0 && op->getNumSuccessors() == 0 && !op->getPropertiesAsAttribute(),
      "requires zero regions, successors and properties");
  return reader.mismatch();
}

void GpuOp::Print(mlir::Operation* op, OpAsmPrinter& printer) const {
  OpReader reader(op);
  for (const Clause* clause : clauses) clause->Read(reader, &printer);
  printer.printOptionalAttrDict(op->getAttrs(), reader.attributes_read());
}

}  // namespace weft::dialects
