#include "weft/compiler/piecewise.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "weft/compiler/bytecode.h"
#include "weft/compiler/emitter.h"
#include "weft/compiler/locations.h"
#include "weft/compiler/lower_standard.h"
#include "weft/compiler/parser.h"
#include "weft/compiler/tensor/pipeline.h"
#include "weft/compiler/text_limits.h"
#include "weft/compiler/tokenizer.h"

namespace weft {
namespace {

using mlir::func::FuncOp;
using Kind = Token::Kind;

// The op that stands for a body, for the values that a piece takes, and for those that it leaves.
constexpr llvm::StringLiteral kStandIn = "weft.elsewhere";
constexpr llvm::StringLiteral kPieceName = "<piece of a function>";
// At each use of a value, AsmParserState searches the names of its op one by one.
constexpr size_t kNamesPerStandIn = 32;

struct CutBody {
  std::vector<std::string_view> argument_names;
  // Together these are everything between the braces. All but the first start a line.
  std::vector<std::string_view> pieces;
};

// Whether `token`, which `rest` follows, starts an op: `%a, %b:2 =` or `"name"(`.
bool StartsOp(const Token& token, Tokenizer rest) {
  Token next = rest.Next();
  if (token.kind == Kind::kString) return next.text == "(";
  if (token.kind != Kind::kValue) return false;
  // A longer list of results is passed over, which keeps the search linear.
  constexpr int kLookahead = 16;
  for (int i = 0; i < kLookahead && (next.text == "," || next.text == ":"); ++i) {
    rest.Next();
    next = rest.Next();
  }
  return next.text == "=";
}

// As in !tfrt.chain, or the #0 of %pair#0.
bool IsDialectNameOrResultNumber(llvm::StringRef name) {
  return name.contains('.') || (name.size() > 1 && llvm::isDigit(name[1]));
}

// Whether `token` is a tensor op, or a tensor type other than that of a `dense<...> :` attribute.
bool NamesTensorValue(const Token& before_previous, const Token& previous, const Token& token) {
  if (token.text == "tensor") return before_previous.text != ">" || previous.text != ":";
  return token.text.substr(token.kind == Kind::kString ? 1 : 0).starts_with("weft_tensor.");
}

// Reads a body to its closing brace. `tokens` has just given the opening one. There are no pieces
// if they could not keep their columns, would need an alias, or have tensor values.
std::vector<std::string_view> CutPieces(Tokenizer& tokens, const Token& brace, size_t piece_size) {
  std::vector<std::string_view> pieces;
  const char* begin = brace.text.data() + 1;
  Token before_previous;
  Token previous = brace;
  Token token = tokens.Next();
  bool stands_alone = token.starts_line;
  for (; token.kind != Kind::kEnd && token.depth > brace.depth; token = tokens.Next()) {
    if (token.kind == Kind::kAlias && !IsDialectNameOrResultNumber(token.text))
      stands_alone = false;
    if (NamesTensorValue(before_previous, previous, token)) stands_alone = false;
    const std::string_view before(begin, token.text.data());
    if (token.starts_line && before.size() >= piece_size && token.depth == brace.depth + 1 &&
        !llvm::is_contained({"{", ",", "="}, previous.text) && StartsOp(token, tokens)) {
      pieces.push_back(before.substr(0, before.rfind('\n') + 1));
      begin += pieces.back().size();
    }
    before_previous = std::exchange(previous, token);
  }
  if (!stands_alone) return {};
  pieces.emplace_back(begin, token.text.data());
  return pieces;
}

std::vector<CutBody> CutBodies(std::string_view text, size_t piece_size) {
  std::vector<CutBody> bodies;
  std::optional<size_t> header_depth;  // Set between "func.func" and its body.
  CutBody body;
  Tokenizer tokens(text);
  for (Token previous, token = tokens.Next(); token.kind != Kind::kEnd; token = tokens.Next()) {
    if (token.text == "func.func") {
      header_depth = token.depth;
      body = {};
    } else if (token.kind == Kind::kValue) {
      body.argument_names.push_back(token.text);
    } else if (token.text == "{" && token.depth == header_depth && previous.text != "attributes") {
      header_depth.reset();
      body.pieces = CutPieces(tokens, token, piece_size);
      if (!body.pieces.empty()) bodies.push_back(std::exchange(body, {}));
    }
    previous = token;
  }
  return bodies;
}

// The text with a stand-in for each cut body, and everything else at its own line and column.
std::string WithoutBodies(std::string_view text, const std::vector<CutBody>& bodies) {
  std::string skeleton;
  const char* kept = text.data();
  for (const CutBody& body : bodies) {
    const std::string_view cut(body.pieces.front().data(),
                               std::to_address(body.pieces.back().end()));
    skeleton.append(kept, cut.data()).append("\"").append(kStandIn).append("\"() : () -> ()");
    skeleton.append(std::ranges::count(cut, '\n'), '\n');
    skeleton.append(cut.size() - cut.rfind('\n') - 1, ' ');
    kept = cut.data() + cut.size();
  }
  return skeleton.append(kept, text.data() + text.size());
}

// Emits one function from its pieces. Each is parsed after stand-ins that define the names which
// it takes from earlier ones, and is moved into the function to be verified.
class PieceEmitter {
 public:
  PieceEmitter(Emitter& emitter, FuncOp function, mlir::SymbolTableCollection& symbols)
      : emitter_(emitter), function_(function), symbols_(symbols), body_(emitter.Begin(function)) {}

  // `line` is where the body starts in `file`.
  bool Emit(const CutBody& text, mlir::StringAttr file, uint32_t line) && {
    if (text.argument_names.size() != function_.getNumArguments()) return false;
    for (const auto [name, argument] : llvm::zip(text.argument_names, function_.getArguments())) {
      names_[name] = {argument.getArgNumber(), 1};
      known_.push_back({argument.getType(), argument.getArgNumber()});
    }
    for (const std::string_view& piece : text.pieces) {
      // A piece starts on the second line of what is parsed.
      emitter_.Relocate(mlir::StringAttr::get(file.getContext(), kPieceName), file, line - 2);
      if (body_.has_returned || !EmitPiece(piece, &piece == &text.pieces.back())) return false;
      line += std::ranges::count(piece, '\n');
    }
    if (!body_.has_returned) return false;
    function_.front().clear();
    emitter_.End(std::move(body_));
    return true;
  }

 private:
  struct Known {
    mlir::Type type;
    ValueId id;
  };

  // The names in `piece` that were defined before it.
  std::vector<llvm::StringRef> TakenNames(std::string_view piece) const {
    llvm::SetVector<llvm::StringRef, std::vector<llvm::StringRef>> taken;
    Tokenizer tokens(piece);
    for (Token token = tokens.Next(); token.kind != Kind::kEnd; token = tokens.Next()) {
      if (token.kind == Kind::kValue && names_.contains(token.text)) taken.insert(token.text);
    }
    return taken.takeVector();
  }

  // Writes an op that defines `names`, and appends the ids of its results to `ids`.
  void WriteStandIn(llvm::ArrayRef<llvm::StringRef> names, llvm::raw_ostream& text,
                    std::vector<ValueId>& ids) {
    llvm::SmallVector<llvm::StringRef> types;
    llvm::interleaveComma(names, text, [&](llvm::StringRef name) {
      const Range group = names_.lookup(name);
      text << name << ':' << group.size;
      for (const Known& value : group.In(known_)) {
        types.push_back(Spell(value.type));
        ids.push_back(value.id);
      }
    });
    text << " = \"" << kStandIn << "\"() : () -> (";
    llvm::interleaveComma(types, text);
    text << ") ";
  }

  llvm::StringRef Spell(mlir::Type type) {
    mlir::StringAttr& spelling = spellings_[type];
    if (!spelling) spelling = mlir::StringAttr::get(type.getContext(), llvm::formatv("{0}", type));
    return spelling;
  }

  // Puts the ops of `piece` in the function, behind the stand-ins. Unless it is the last, `defined`
  // gets their results, whose ids are not known until they are emitted.
  bool Parse(std::string_view piece, bool is_last, std::vector<mlir::Value>& defined) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    stream << "func.func @piece() { ";
    const std::vector<llvm::StringRef> taken = TakenNames(piece);
    std::vector<ValueId> taken_ids;
    stand_in_count_ = 0;
    for (size_t i = 0; i < taken.size(); i += kNamesPerStandIn, ++stand_in_count_) {
      WriteStandIn(llvm::ArrayRef(taken).drop_front(i).take_front(kNamesPerStandIn), stream,
                   taken_ids);
    }
    const size_t piece_offset = text.size() + 1;
    stream << '\n' << piece << "\n}";

    llvm::SourceMgr sources;
    sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text, kPieceName), {});
    mlir::Block parsed;
    mlir::AsmParserState state;
    const mlir::ParserConfig config(function_.getContext(), /*verifyAfterParse=*/false);
    const bool has_locations = llvm::StringRef(piece).contains("loc");
    if (failed(mlir::parseAsmSourceFile(sources, &parsed, config,
                                        !is_last || has_locations ? &state : nullptr))) {
      return false;
    }
    if (has_locations) PlaceOps(&parsed.front(), sources, state);
    mlir::Region& region = parsed.front().getRegion(0);
    if (!llvm::hasSingleElement(parsed) || !region.hasOneBlock()) return false;
    mlir::Block& block = function_.front();
    block.clear();
    block.getOperations().splice(block.end(), region.front().getOperations());

    body_.ids.clear();
    auto id = taken_ids.begin();
    for (auto [index, op] : llvm::enumerate(block)) {
      if (index < stand_in_count_) {
        for (const mlir::Value result : op.getResults()) body_.ids[result] = *id++;
        continue;
      }
      if (is_last) break;
      uint32_t end = op.getNumResults();
      for (const auto& group : llvm::reverse(state.getOpDef(&op)->resultGroups)) {
        const size_t offset = group.definition.loc.Start.getPointer() - &text[piece_offset];
        names_[Tokenizer(piece.substr(offset)).Next().text] = {
            static_cast<uint32_t>(known_.size() + group.startIndex), end - group.startIndex};
        end = group.startIndex;
      }
      for (const mlir::Value result : op.getResults()) {
        known_.push_back({result.getType(), kNoId});
        defined.push_back(result);
      }
    }
    return true;
  }

  bool VerifyAndLower() {
    const auto verify_calls = [&](mlir::SymbolUserOpInterface user) {
      return mlir::WalkResult(user.verifySymbolUses(symbols_));
    };
    return succeeded(Verify(function_)) && !function_.walk(verify_calls).wasInterrupted() &&
           succeeded(LowerStandardOps(function_.getBody()));
  }

  bool EmitPiece(std::string_view piece, bool is_last) {
    std::vector<mlir::Value> defined;
    if (!Parse(piece, is_last, defined)) return false;
    mlir::Block& block = function_.front();
    // Its operands follow the values through lowering.
    mlir::Operation* left = nullptr;
    if (!is_last) {
      left =
          mlir::Operation::create(mlir::OperationState(function_.getLoc(), kStandIn, defined, {}));
      block.push_back(left);
    }
    if (!VerifyAndLower()) return false;

    for (mlir::Operation& op : llvm::drop_begin(block, stand_in_count_)) {
      if (&op != left) emitter_.Append(body_, op);
    }
    if (is_last) return true;
    for (auto [value, known] :
         llvm::zip(left->getOperands(), std::span(known_).last(defined.size()))) {
      known.id = body_.ids.lookup(value);
    }
    return !emitter_.has_errors();
  }

  Emitter& emitter_;
  FuncOp function_;
  mlir::SymbolTableCollection& symbols_;
  Emitter::Body body_;
  std::vector<Known> known_;                      // Each value that the text has defined so far.
  llvm::DenseMap<llvm::StringRef, Range> names_;  // Into `known_`.
  llvm::DenseMap<mlir::Type, mlir::StringAttr> spellings_;
  size_t stand_in_count_ = 0;  // Before the current piece.
};

bool HasStandIn(FuncOp function) {
  return !function.isExternal() && function.front().front().getName().getStringRef() == kStandIn;
}

// The passes see a function whose body was cut out as one that has none.
mlir::LogicalResult LowerOtherFunctions(mlir::ModuleOp module, const CompileOptions& options) {
  std::vector<std::pair<FuncOp, mlir::Block*>> hidden;
  for (FuncOp function : module.getOps<FuncOp>()) {
    if (HasStandIn(function))
      hidden.emplace_back(function, function.getBlocks().remove(function.begin()));
  }
  const mlir::LogicalResult result = LowerTensorOps(module, options);
  for (auto [function, body] : hidden) function.push_back(body);
  return result;
}

}  // namespace

std::optional<ProgramDef> EmitPiecewise(const Source& source, mlir::MLIRContext& context,
                                        size_t piece_size, const CompileOptions& options) {
  const std::string_view text = source.contents;
  if (text.size() < piece_size || IsBytecode(text) || FindPassedLimit(text)) return std::nullopt;
  const std::vector<CutBody> bodies = CutBodies(text, piece_size);
  if (bodies.empty()) return std::nullopt;

  const mlir::ScopedDiagnosticHandler silence(&context, [](mlir::Diagnostic&) {});
  const mlir::OwningOpRef<mlir::ModuleOp> module =
      ParseModule(source.name, WithoutBodies(text, bodies), context, UnplacedOps::kPlace);
  if (!module) return std::nullopt;
  const auto functions = module.get().getOps<FuncOp>();
  if (llvm::count_if(functions, HasStandIn) != std::ssize(bodies)) return std::nullopt;

  if (failed(LowerOtherFunctions(*module, options))) return std::nullopt;

  Emitter emitter(*module, source);
  mlir::SymbolTableCollection symbols;
  auto body = bodies.begin();
  for (FuncOp function : module.get().getOps<FuncOp>()) {
    if (!HasStandIn(function)) {
      emitter.Emit(function);
      continue;
    }
    const auto start = llvm::dyn_cast<mlir::FileLineColLoc>(function.front().front().getLoc());
    if (!start || !PieceEmitter(emitter, function, symbols)
                       .Emit(*body++, start.getFilename(), start.getLine())) {
      return std::nullopt;
    }
  }
  return std::move(emitter).Finish();
}

}  // namespace weft
