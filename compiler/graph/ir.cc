#include "weft/compiler/graph/ir.h"

#include <optional>
#include <utility>

#include "llvm/Support/FormatVariadic.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"
#include "weft/compiler/compile_module.h"
#include "weft/compiler/graph/errors.h"
#include "weft/compiler/onnx/import_module.h"
#include "weft/compiler/parser.h"
#include "weft/compiler/tokenizer.h"
#include "weft/compiler/translation.h"
#include "weft/mlir_dialects/element_types.h"
#include "weft/mlir_dialects/tensor_ops.h"

namespace weft::graph {
namespace {

mlir::Value Unwrap(Ir::Value value) { return mlir::Value::getFromOpaquePointer(value); }

llvm::SmallVector<mlir::Value> Unwrap(const Ir::Values& values) {
  llvm::SmallVector<mlir::Value> unwrapped;
  for (const Ir::Value value : values) unwrapped.push_back(Unwrap(value));
  return unwrapped;
}

Ir::Values ResultsOf(mlir::Operation* op) {
  Ir::Values results;
  for (const mlir::Value result : op->getResults()) results.push_back(result.getAsOpaquePointer());
  return results;
}

mlir::Type Convert(const Ir::Type& type, mlir::MLIRContext* context) {
  if (type.tensor.dtype == WEFT_DTYPE_NONE) return mlir::NoneType::get(context);
  if (type.is_plain) return dialects::ToMlirType(type.tensor.dtype, context);
  return dialects::ToMlirType(type.tensor, context);
}

mlir::Attribute Convert(const Ir::Attribute& attribute, mlir::MLIRContext* context) {
  if (attribute.kind == WEFT_ATTRIBUTE_STRING)
    return mlir::StringAttr::get(context, attribute.text);
  const mlir::Type type = dialects::ToMlirType(attribute.dtype, context);
  if (attribute.kind == WEFT_ATTRIBUTE_TYPE) return mlir::TypeAttr::get(type);
  llvm::SmallVector<mlir::Attribute> scalars;
  for (const WeftSlot& bits : attribute.bits) {
    const llvm::ArrayRef bytes(reinterpret_cast<const char*>(&bits), DTypeSize(attribute.dtype));
    scalars.push_back(ToDenseAttribute(mlir::RankedTensorType::get({}, type), bytes)
                          .getSplatValue<mlir::Attribute>());
  }
  return attribute.kind == WEFT_ATTRIBUTE_SCALAR ? scalars[0]
                                                 : mlir::ArrayAttr::get(context, scalars);
}

mlir::DictionaryAttr Labels(mlir::Builder& builder, std::string_view name, const Shape& shape) {
  mlir::NamedAttrList labels;
  if (!name.empty()) labels.set(dialects::kNameAttribute, builder.getStringAttr(name));
  if (const std::string label = LabelOf(shape); !label.empty()) {
    labels.set(dialects::kShapeAttribute, builder.getStringAttr(label));
  }
  return labels.getDictionary(builder.getContext());
}

std::string_view ReadLabel(mlir::DictionaryAttr labels, llvm::StringRef name) {
  const auto label = labels ? labels.getAs<mlir::StringAttr>(name) : nullptr;
  return label ? label.getValue() : "";
}

std::string Spell(mlir::Type type) {
  std::string text;
  llvm::raw_string_ostream(text) << type;
  return text;
}

Signature ReadSignature(mlir::func::FuncOp function) {
  Signature signature;
  for (const auto [i, type] : llvm::enumerate(function.getArgumentTypes())) {
    const mlir::DictionaryAttr labels = function.getArgAttrDict(i);
    signature.AddParameter(ReadLabel(labels, dialects::kNameAttribute), Spell(type),
                           ReadLabel(labels, dialects::kShapeAttribute));
  }
  for (const auto [i, type] : llvm::enumerate(function.getResultTypes())) {
    signature.AddOutput(Spell(type),
                        ReadLabel(function.getResultAttrDict(i), dialects::kShapeAttribute));
  }
  return signature;
}

}  // namespace

struct Ir::State {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  // A block may read the values of one that is destroyed before it.
  ~State() {
    for (const std::unique_ptr<mlir::Block>& block : blocks) {
      if (block != nullptr) block->dropAllReferences();
    }
  }

  // A whole module, which shares no op with this.
  mlir::OwningOpRef<mlir::ModuleOp> Snapshot() const {
    if (loaded) return loaded.get().clone();
    mlir::OpBuilder writer(context.get());
    mlir::Block& main = *blocks[kMainBlock];
    llvm::SmallVector<mlir::Value> returned = Unwrap(results);
    llvm::SmallVector<mlir::DictionaryAttr> argument_labels;
    for (const auto& [name, shape] : signature.parameters) {
      argument_labels.push_back(Labels(writer, name, shape));
    }
    llvm::SmallVector<mlir::DictionaryAttr> result_labels;
    for (const Shape& shape : signature.outputs) result_labels.push_back(Labels(writer, "", shape));

    mlir::OwningOpRef module = mlir::ModuleOp::create(location);
    auto function = mlir::func::FuncOp::create(
        location, kMainFunction,
        writer.getFunctionType(main.getArgumentTypes(), mlir::ValueRange(returned).getTypes()));
    module->push_back(function);
    function.setAllArgAttrs(argument_labels);
    function.setAllResultAttrs(result_labels);
    writer.setInsertionPointToEnd(function.addEntryBlock());
    mlir::IRMapping copies;
    copies.map(main.getArguments(), function.getArguments());
    for (mlir::Operation& op : main) writer.clone(op, copies);
    for (mlir::Value& value : returned) value = copies.lookup(value);
    writer.create(mlir::OperationState(location, "func.return", returned, {}));
    return module;
  }

  std::unique_ptr<mlir::MLIRContext> context = NewContext();
  mlir::OpBuilder builder = mlir::OpBuilder(context.get());
  mlir::Location location = builder.getUnknownLoc();
  std::vector<std::unique_ptr<mlir::Block>> blocks;  // Null once an op has taken it.
  mlir::Block* begun = nullptr;
  mlir::Operation* last_before_begin = nullptr;
  Signature signature;
  Values results;
  mlir::OwningOpRef<mlir::ModuleOp> loaded;
};

Ir::Ir() : state_(std::make_unique<State>()) {
  for (const llvm::StringRef dialect : {"arith", "func", "scf", dialects::kTensorDialect.data()}) {
    state_->context->getOrLoadDialect(dialect);
  }
  AddBlock();
}

Ir::Ir(std::string_view file, std::string_view text) : state_(std::make_unique<State>()) {
  mlir::MLIRContext& context = *state_->context;
  ThrowIfError(GatherErrors(file, context, [&] {
                 state_->loaded =
                     ParseModule(file, WithoutByteOrderMark(text), context, UnplacedOps::kPlace);
                 return state_->loaded ? std::optional(std::string()) : std::nullopt;
               }).status());
  const auto function = state_->loaded->lookupSymbol<mlir::func::FuncOp>(kMainFunction);
  if (!function) Fail("there is no function @main", StatusCode::kNotFound);
  state_->signature = ReadSignature(function);
}

Ir::Ir(onnx::ModelFile file, const onnx::ImportOptions& options)
    : state_(std::make_unique<State>()) {
  state_->loaded = onnx::ImportModule(file, options, *state_->context);
  state_->signature =
      ReadSignature(state_->loaded->lookupSymbol<mlir::func::FuncOp>(kMainFunction));
}

Ir::~Ir() = default;

Ir::Block Ir::AddBlock() {
  state_->blocks.push_back(std::make_unique<mlir::Block>());
  return state_->blocks.size() - 1;
}

Ir::Value Ir::AddArgument(Block block, const Type& type) {
  return state_->blocks[block]
      ->addArgument(Convert(type, state_->context.get()), state_->location)
      .getAsOpaquePointer();
}

void Ir::SetType(Value value, const Type& type) {
  Unwrap(value).setType(Convert(type, state_->context.get()));
}

void Ir::Begin(Block block, const Caller& caller) {
  State& state = *state_;
  state.location = mlir::FileLineColLoc::get(state.context.get(), caller.file_name(), caller.line(),
                                             caller.column());
  state.begun = state.blocks[block].get();
  state.last_before_begin = state.begun->empty() ? nullptr : &state.begun->back();
  MoveTo(block);
}

void Ir::Undo() {
  mlir::Block& block = *state_->begun;
  while (!block.empty() && &block.back() != state_->last_before_begin) block.back().erase();
}

void Ir::MoveTo(Block block) {
  state_->builder.setInsertionPointToEnd(state_->blocks[block].get());
}

Ir::Value Ir::AddConstant(const Tensor& tensor) {
  const std::span extents = tensor.shape().extents();
  return dialects::CreateConstant(
             state_->builder, state_->location, {tensor.dtype(), {extents.begin(), extents.end()}},
             {static_cast<const std::byte*>(tensor.data()), tensor.byte_size()})
      .getAsOpaquePointer();
}

Ir::Values Ir::AddCoreOp(const tensor::Op& op, const Values& operands) {
  return ResultsOf(
      *dialects::CreateCoreOp(state_->builder, state_->location, op, Unwrap(operands)));
}

Ir::Values Ir::Add(std::string_view name, const Values& operands, const std::vector<Type>& results,
                   const std::vector<Attribute>& attributes, const std::vector<Block>& regions) {
  mlir::MLIRContext* context = state_->context.get();
  mlir::OperationState op(state_->location, name);
  op.addOperands(Unwrap(operands));
  for (const Type& type : results) op.types.push_back(Convert(type, context));
  for (const Attribute& attribute : attributes) {
    op.addAttribute(attribute.name, Convert(attribute, context));
  }
  for (const Block block : regions) op.addRegion()->push_back(state_->blocks[block].release());
  return ResultsOf(state_->builder.create(op));
}

void Ir::Inline(Block block, const Values& arguments) {
  const std::unique_ptr<mlir::Block> source = std::move(state_->blocks[block]);
  for (size_t i = 0; i < arguments.size(); ++i) {
    source->getArgument(i).replaceAllUsesWith(Unwrap(arguments[i]));
  }
  mlir::Block& destination = *state_->builder.getInsertionBlock();
  destination.getOperations().splice(destination.end(), source->getOperations());
}

void Ir::DefineMain(Signature signature, Values results) {
  state_->signature = std::move(signature);
  state_->results = std::move(results);
}

const Signature& Ir::signature() const { return state_->signature; }

std::string Ir::Print(bool with_locations) const {
  std::string text;
  llvm::raw_string_ostream stream(text);
  const mlir::OwningOpRef<mlir::ModuleOp> module = state_->Snapshot();
  // A model's large constants are resources, whose text is only a name.
  module.get().walk([](mlir::Operation* op) {
    if (auto large =
            op->getAttrOfType<mlir::DenseResourceElementsAttr>(dialects::kValueAttribute)) {
      op->setAttr(
          dialects::kValueAttribute,
          ToDenseAttribute(llvm::cast<mlir::RankedTensorType>(large.getType()), large.getData()));
    }
  });
  module.get().print(
      stream,
      mlir::OpPrintingFlags().assumeVerified().useLocalScope().enableDebugInfo(with_locations));
  return text + "\n";
}

std::string Ir::Compile(std::string_view target, const HostContext& host,
                        std::vector<std::string>& notes) const {
  std::vector<CompileNote> given;
  const mlir::OwningOpRef<mlir::ModuleOp> module = state_->Snapshot();
  // Only a public function's results own their memory.
  if (auto main = module.get().lookupSymbol<mlir::func::FuncOp>(kMainFunction);
      main && !main.isExternal())
    main.setPublic();
  std::string bytes = *CompileModule(*module, {.target = target, .host = &host, .notes = &given});
  for (const auto& [message, file, line, column] : given)
    notes.push_back(file.empty() ? message
                                 : llvm::formatv("{0}:{1}: {2}", file, line, message).str());
  return bytes;
}

std::string Ir::PrintCompiled(std::string_view bytes) {
  const std::unique_ptr<mlir::MLIRContext> context = NewContext();
  return *GatherErrors("", *context, [&] { return WeftToMlir("", bytes, *context, {}); });
}

}  // namespace weft::graph
