#include "weft/compiler/emitter.h"

#include <string>
#include <utility>

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringSet.h"
#include "weft/compiler/locations.h"
#include "weft/compiler/lower_standard.h"
#include "weft/compiler/parser.h"
#include "weft/executor/format/verifier.h"
#include "weft/mlir_dialects/dialects.h"
#include "weft/mlir_dialects/tensor_ops.h"

namespace weft {
namespace {

using mlir::func::FuncOp;

// What `pool` has gained since it had `begin` elements.
template <typename T>
Range Since(size_t begin, const std::vector<T>& pool) {
  return {static_cast<uint32_t>(begin), static_cast<uint32_t>(pool.size() - begin)};
}

}  // namespace

Emitter::Emitter(mlir::ModuleOp module, const Source& source) : code_files_(source) {
  if (const auto target = module->getAttrOfType<mlir::StringAttr>(dialects::kCompiledForAttribute))
    program_.target = Intern(target.getValue());
  for (mlir::Operation& op : *module.getBody()) {
    if (auto function = llvm::dyn_cast<FuncOp>(op)) {
      positions_.try_emplace(function.getSymNameAttr(), positions_.size());
    } else if (!HasGivenUp()) {
      Error(&op) << "expected 'func.func' at the top level, found '" << op.getName() << "'";
    }
  }
}

mlir::InFlightDiagnostic Emitter::Error(mlir::Operation* op) {
  ++errors_;
  return op->emitError();
}

bool Emitter::HasGivenUp() const { return errors_ >= kMaxErrors; }

StringId Emitter::Intern(llvm::StringRef text) {
  const auto [entry, is_new] = string_ids_.try_emplace(text, program_.strings.size());
  if (is_new) program_.strings.emplace_back(text);
  return entry->second;
}

StringId Emitter::Intern(mlir::Type type) {
  const auto [entry, is_new] = type_ids_.try_emplace(type);
  if (is_new) {
    std::string name;
    llvm::raw_string_ostream(name) << type;
    entry->second = Intern(type.isIndex() ? "i64" : name);
  }
  return entry->second;
}

LocationDef Emitter::Locate(mlir::Operation& op) {
  const mlir::StringAttr name = DebugName(op.getLoc());
  LocationDef def = {.is_plain = llvm::isa<mlir::FileLineColRange>(op.getLoc())};
  if (const mlir::FileLineColRange place = InnermostPosition(op.getLoc())) {
    const bool moves = place.getFilename() == relocation_.from;
    def.file = Intern((moves ? relocation_.to : place.getFilename()).getValue());
    def.line = place.getStartLine() + (moves ? relocation_.offset : 0);
    def.column = place.getStartColumn();
  } else {
    // Bytecode has no text to point into, so a name stands for the place.
    def.file = Intern(name && !name.empty() ? name.getValue() : op.getName().getStringRef());
  }
  if (name) def.debug_name = Intern(name.getValue());
  return def;
}

void Emitter::Define(Body& body, mlir::ValueRange values) {
  for (const mlir::Value value : values) {
    body.ids[value] = body.def.value_types.size();
    body.def.value_types.push_back(Intern(value.getType()));
  }
}

Range Emitter::AppendOperands(const Body& body, mlir::Operation& op, std::vector<ValueId>& pool) {
  const size_t begin = pool.size();
  for (const auto [index, operand] : llvm::enumerate(op.getOperands())) {
    const auto id = body.ids.find(operand);
    if (id == body.ids.end()) {
      Error(&op) << "operand #" << index << " of '" << op.getName()
                 << "' is defined outside its region; pass it to the region as an argument";
      break;
    }
    pool.push_back(id->second);
  }
  return Since(begin, pool);
}

Range Emitter::AppendAttributes(Body& body, mlir::Operation& op) {
  mlir::NamedAttrList all(op.getDiscardableAttrDictionary());
  if (const mlir::Attribute properties = op.getPropertiesAsAttribute()) {
    if (const auto dictionary = llvm::dyn_cast<mlir::DictionaryAttr>(properties)) {
      for (const mlir::NamedAttribute each : dictionary) all.set(each.getName(), each.getValue());
    } else {
      Error(&op) << "expected the properties of '" << op.getName() << "' to be a dictionary";
    }
  }
  std::vector<NamedAttribute>& pool = body.def.attributes;
  const size_t begin = pool.size();
  for (const mlir::NamedAttribute attribute : all.getDictionary(op.getContext())) {
    if (attribute.getName() == dialects::kCostAttribute) continue;
    const std::optional<AttributeId> id = attributes_.Encode(&op, attribute);
    if (!id) {
      ++errors_;
      break;
    }
    pool.push_back({Intern(attribute.getName().getValue()), *id});
  }
  return Since(begin, pool);
}

Range Emitter::AppendRegions(Body& body, mlir::Operation& op) {
  const size_t begin = body.def.regions.size();
  for (mlir::Region& region : op.getRegions()) {
    if (region.empty()) continue;
    if (body.depth == kMaxRegionDepth) {
      Error(&op) << "regions nest more than " << kMaxRegionDepth << " deep";
      break;
    }
    Body inner = {.def = {.kind = FunctionKind::kRegion,
                          .location = Locate(op),
                          .argument_count = region.getNumArguments()},
                  .depth = body.depth + 1};
    Define(inner, region.getArguments());
    AppendBlock(inner, region.front());
    body.def.regions.push_back(program_.functions.size());
    program_.functions.push_back(std::move(inner.def));
  }
  return Since(begin, body.def.regions);
}

void Emitter::AppendBlock(Body& body, mlir::Block& block) {
  for (mlir::Operation& op : block) Append(body, op);
  if (!body.has_returned && !HasGivenUp()) {
    Error(block.empty() ? block.getParentOp() : &block.back())
        << "all functions need to have a tfrt.return";
  }
}

void Emitter::AppendReturn(Body& body, mlir::Operation& op) {
  FunctionDef& def = body.def;
  body.has_returned = true;
  def.return_location = Locate(op);
  AppendOperands(body, op, def.returned);
  for (const ValueId value : def.returned) def.result_types.push_back(def.value_types[value]);
  if (def.kind != FunctionKind::kSync) return;

  llvm::DenseSet<ValueId> seen;
  for (const auto [index, value] : llvm::enumerate(def.returned)) {
    if (value >= def.argument_count && seen.insert(value).second) continue;
    Error(&op) << "return value " << index
               << (value < def.argument_count ? " is an argument" : " is duplicated")
               << " in a sync function";
    return;
  }
}

void Emitter::Append(Body& body, mlir::Operation& op) {
  if (HasGivenUp()) return;
  const llvm::StringRef name = op.getName().getStringRef();
  if (name == dialects::kReturnOp) return AppendReturn(body, op);
  if (const Status read = code_files_.Embed(op); !read.ok())
    Error(&op) << llvm::Twine(read.message());
  FunctionDef& def = body.def;
  def.ops.push_back({
      .name = Intern(name),
      .location = Locate(op),
      .operands = AppendOperands(body, op, def.operands),
      .results = {static_cast<ValueId>(def.value_types.size()), op.getNumResults()},
      .attributes = AppendAttributes(body, op),
      .regions = AppendRegions(body, op),
  });
  Define(body, op.getResults());
}

void Emitter::AppendLabels(FuncOp function, llvm::StringRef what, size_t count,
                           mlir::ArrayAttr attributes, std::vector<LabelDef>& labels) {
  llvm::StringSet<> names;
  for (size_t i = 0; i < count && !HasGivenUp(); ++i) {
    const auto read = [&](llvm::StringRef key) {
      const mlir::Attribute value =
          attributes ? llvm::cast<mlir::DictionaryAttr>(attributes[i]).get(key) : nullptr;
      const auto text = llvm::dyn_cast_if_present<mlir::StringAttr>(value);
      if (value && !text)
        Error(function) << "'" << key << "' of " << what << " #" << i << " must be a string";
      return text && !text.empty() ? Intern(text.getValue()) : kNoId;
    };
    const LabelDef label = {read(dialects::kNameAttribute), read(dialects::kShapeAttribute)};
    labels.push_back(label);
    const std::string name =
        label.name != kNoId ? program_.strings[label.name] : (what + llvm::Twine(i)).str();
    if (!names.insert(name).second)
      Error(function) << what << " #" << i << " has the name '" << name
                      << "', as an earlier one does";
  }
}

std::vector<LabelDef> Emitter::Labels(FuncOp function) {
  if (!function.getArgAttrsAttr() && !function.getResAttrsAttr()) return {};
  std::vector<LabelDef> labels;
  AppendLabels(function, "arg", function.getNumArguments(), function.getArgAttrsAttr(), labels);
  AppendLabels(function, "result", function.getNumResults(), function.getResAttrsAttr(), labels);
  const auto is_set = [](LabelDef label) { return label.name != kNoId || label.shape != kNoId; };
  if (llvm::none_of(labels, is_set)) labels.clear();
  return labels;
}

Emitter::Body Emitter::Begin(FuncOp function) {
  Body body = {.def = {.name = Intern(function.getSymName()),
                       .location = Locate(*function),
                       .argument_count = function.getNumArguments(),
                       .labels = Labels(function)}};
  if (function.getSymName().empty()) Error(function) << "a function needs a name";
  if (function->hasAttr(dialects::kNativeAttribute)) {
    body.def.kind = FunctionKind::kNative;
    if (!function.isExternal()) Error(function) << "a tfrt.native function cannot have a body";
    for (const mlir::Type type : function.getArgumentTypes()) {
      body.def.value_types.push_back(Intern(type));
    }
    for (const mlir::Type type : function.getResultTypes()) {
      body.def.result_types.push_back(Intern(type));
    }
  } else if (function.isExternal()) {
    Error(function) << "external functions are not allowed";
  } else {
    if (function->hasAttr(dialects::kSyncAttribute)) body.def.kind = FunctionKind::kSync;
    Define(body, function.getArguments());
  }
  return body;
}

void Emitter::End(Body body) {
  ids_by_position_.push_back(program_.functions.size());
  program_.functions.push_back(std::move(body.def));
}

void Emitter::Emit(FuncOp function) {
  if (HasGivenUp()) return;
  Body body = Begin(function);
  if (failed(LowerStandardOps(function.getBody()))) {
    ++errors_;
  } else if (!function.isExternal() && body.def.kind != FunctionKind::kNative) {
    AppendBlock(body, function.front());
    function.front().clear();
  }
  End(std::move(body));
}

std::optional<ProgramDef> Emitter::Finish() && {
  if (has_errors()) return std::nullopt;
  for (AttributeDef& attribute : program_.attributes) {
    if (attribute.kind == WEFT_ATTRIBUTE_FUNCTION)
      attribute.bits = ids_by_position_[attribute.bits];
  }
  return std::move(program_);
}

}  // namespace weft
