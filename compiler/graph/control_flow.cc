#include "weft/compiler/graph/control_flow.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "weft/compiler/graph/errors.h"
#include "weft/compiler/graph/signature.h"

namespace weft::graph {
namespace {

using enum tensor::OpCode;
using tensor::Op;

constexpr size_t kAnyCount = std::numeric_limits<size_t>::max();
constexpr int64_t kMostScannedPasses = int64_t{1} << 24;
constexpr WeftSlot kSignedLessThan = 2;  // arith.cmpi's predicate.

void RequireOneElement(std::string_view what, const Shape& shape, std::optional<DType> type = {}) {
  if (shape.elements() == 1 && shape.type() == type.value_or(shape.type())) return;
  Fail(absl::StrCat(what, " must be one ", type ? DTypeName(*type) : "element", ", not ",
                    shape.ToString()));
}

// Every value of the shape `given` must have the type and lengths of the parameter.
void RequireFit(const Shape& given, const Body& body, size_t parameter, std::string_view verb) {
  const auto& [name, wanted] = body.parameters[parameter];
  const auto fits = [](int64_t length, int64_t declared) {
    return length == declared || declared == Shape::kDynamic;
  };
  if (given.type() != wanted.type() ||
      !std::ranges::equal(given.lengths(), wanted.lengths(), fits)) {
    Fail(absl::StrCat("the parameter '", name, "' of '", body.name, "' is ", wanted.ToString(),
                      ", but ", verb, " ", given.ToString()));
  }
}

// Gives a value that fits `shape` exactly its type.
Ir::Value Widen(Ir& ir, const Value& value, const Shape& shape) {
  if (value.shape.lengths() == shape.lengths()) return value.handle;
  const Ir::Value widened = ir.AddCoreOp(Op(kIdentity), {value.handle})[0];
  ir.SetType(widened, Ir::Type::Of(shape));
  return widened;
}

Ir::Value ToPlain(Ir& ir, DType type, const Value& value) {
  return ir.Add("weft_tensor.to_scalar", {CastTo(ir, type, value).handle},
                {Ir::Type::Plain(type)})[0];
}

Value FromPlainInteger(Ir& ir, Ir::Value plain) {
  const Shape shape = ShapeOf({WEFT_DTYPE_I64, {}});
  return {ir.Add("weft_tensor.from_scalar", {plain}, {Ir::Type::Of(shape)})[0], shape};
}

Ir::Value PlainInteger(Ir& ir, WeftSlot value) {
  return ir.Add("arith.constant", {}, {Ir::Type::Plain(WEFT_DTYPE_I64)},
                {Ir::Attribute::Scalar("value", WEFT_DTYPE_I64, value)})[0];
}

// The shape that holds result `index` of either branch.
Shape Join(std::span<const Body> branches, size_t index) {
  const Shape& a = branches[0].results[index].shape;
  const Shape& b = branches[1].results[index].shape;
  const auto may_equal = [](int64_t x, int64_t y) {
    return x == y || std::min(x, y) == Shape::kDynamic;
  };
  if (a.type() != b.type() || !std::ranges::equal(a.lengths(), b.lengths(), may_equal)) {
    Fail(absl::StrCat("result ", index, " is ", a.ToString(), " in '", branches[0].name, "', but ",
                      b.ToString(), " in '", branches[1].name, "'"));
  }
  if (a == b) return WithoutStrides(a);
  std::vector<Dimension> ranges = a.dimensions();
  for (size_t axis = 0; const Dimension& other : b.dimensions()) {
    Dimension& range = ranges[axis++];
    range = {std::min(range.min, other.min), std::max(range.max, other.max)};
  }
  return Shape::Dynamic(a.type(), std::move(ranges), Caller());
}

bool IsWithin(const Dimension& range, const Dimension& other) {
  return range.min >= other.min && range.max <= other.max;
}

// A loop, or an input with a wider range, may take a dynamic length out of its declared range.
Shape WithoutRanges(const Shape& shape) {
  return shape.is_dynamic() ? ShapeOf(TypeOf(shape)) : WithoutStrides(shape);
}

// The values that pass from one iteration to the next are the carried ones, a stack for each
// scanned one, the iteration's number, and the condition.
class Loop {
 public:
  Loop(Ir& ir, const OperationDef& operation, const Values& inputs, const Body& body)
      : ir_(ir),
        inputs_(inputs),
        body_(body),
        capacity_(operation.Get<int64_t>("max_iterations")),
        directions_(operation.Get<std::vector<int64_t>>("scan_output_directions")),
        carried_(inputs.size() - 2) {
    CheckBody();
    for (size_t i = 0; i < carried_; ++i) {
      shapes_.push_back(WithoutRanges(body.parameters[i + 2].second));
    }
    PlanStacks();
    types_ = TypesOf(shapes_);
    types_.push_back(Ir::Type::Plain(WEFT_DTYPE_I64));
    types_.push_back(Ir::Type::Plain(WEFT_DTYPE_I1));
  }

  Values Add(Ir::Block parent) {
    Ir::Values first;
    for (size_t i = 0; i < shapes_.size(); ++i) {
      first.push_back(i < carried_ ? Widen(ir_, inputs_[i + 2], shapes_[i])
                                   : ir_.Add("weft_tensor.zeros", {}, {types_[i]})[0]);
    }
    first.push_back(PlainInteger(ir_, 0));
    first.push_back(ToPlain(ir_, WEFT_DTYPE_I1, inputs_[1]));
    const Ir::Block test = AddTest(ToPlain(ir_, WEFT_DTYPE_I64, inputs_[0]));
    const Ir::Block pass = AddPass();
    ir_.MoveTo(parent);
    const Ir::Values last = ir_.Add("scf.while", first, types_, {}, {test, pass});
    Values results = WithShapes(last, shapes_);
    for (size_t i = 0; i < directions_.size(); ++i) {
      if (directions_[i] == 1) Reverse(results[carried_ + i], last[shapes_.size()]);
    }
    return results;
  }

 private:
  void CheckBody() const {
    RequireOneElement("the trip count", inputs_[0].shape, WEFT_DTYPE_I64);
    RequireOneElement("the condition", inputs_[1].shape);
    if (body_.parameters.size() != inputs_.size()) {
      Fail(absl::StrCat(
          "'", body_.name, "' needs ", inputs_.size(),
          " parameters (the iteration, the condition and each carried value), but has ",
          body_.parameters.size()));
    }
    if (body_.results.size() <= carried_) {
      Fail(absl::StrCat("'", body_.name, "' needs ", carried_ + 1,
                        " results or more (the condition and each carried value), but has ",
                        body_.results.size()));
    }
    RequireOneElement("the body's first parameter", body_.parameters[0].second, WEFT_DTYPE_I64);
    RequireOneElement("the body's second parameter", body_.parameters[1].second);
    RequireOneElement("the body's first result", body_.results[0].shape);
    for (size_t i = 0; i < carried_; ++i) {
      RequireFit(inputs_[i + 2].shape, body_, i + 2, "starts as");
      RequireFit(body_.results[i + 1].shape, body_, i + 2, "comes back as");
    }
  }

  void PlanStacks() {
    const auto scanned = std::span(body_.results).subspan(carried_ + 1);
    if (capacity_ < 0 || (capacity_ > kMostScannedPasses && !scanned.empty())) {
      Fail(absl::StrCat("'max_iterations' must be from 0 to ", kMostScannedPasses));
    }
    if ((!directions_.empty() && directions_.size() != scanned.size()) ||
        !std::ranges::all_of(directions_, [](int64_t n) { return n == 0 || n == 1; })) {
      Fail(absl::StrCat("'scan_output_directions' needs a 0 or a 1 for each of the ",
                        scanned.size(), " scanned values"));
    }
    for (const Value& row : scanned) {
      tensor::TensorType stack = TypeOf(row.shape);
      stack.dims.insert(stack.dims.begin(), capacity_);
      shapes_.push_back(ShapeOf(stack));
    }
  }

  // Starts a block that receives the loop's values.
  std::pair<Ir::Block, Ir::Values> Enter() {
    const Ir::Block block = ir_.AddBlock();
    Ir::Values state;
    for (const Ir::Type& type : types_) state.push_back(ir_.AddArgument(block, type));
    ir_.MoveTo(block);
    return {block, state};
  }

  Ir::Block AddTest(Ir::Value trip_count) {
    auto [block, state] = Enter();
    const Ir::Value is_early =
        ir_.Add("arith.cmpi", {state[shapes_.size()], trip_count}, {types_.back()},
                {Ir::Attribute::Scalar("predicate", WEFT_DTYPE_I64, kSignedLessThan)})[0];
    state.insert(state.begin(),
                 ir_.Add("arith.andi", {is_early, state.back()}, {types_.back()})[0]);
    ir_.Add("scf.condition", state);
    return block;
  }

  Ir::Value AsParameter(const Value& one_element, size_t parameter) {
    const Shape& shape = body_.parameters[parameter].second;
    return ir_.AddCoreOp(Op(kReshape).Set("shape", shape.lengths()),
                         {CastTo(ir_, shape.type(), one_element).handle})[0];
  }

  // Ends the body first, since its results may be its parameters, which inlining replaces.
  Ir::Block AddPass() {
    const auto [block, state] = Enter();
    const Ir::Value iteration = state[shapes_.size()];
    Ir::Values arguments = {AsParameter(FromPlainInteger(ir_, iteration), 0),
                            AsParameter(AddConstant(ir_, Tensor::Of<bool>({}, {true})), 1)};
    for (size_t i = 0; i < carried_; ++i) arguments.push_back(state[i]);

    ir_.MoveTo(body_.block);
    Ir::Values next;
    for (size_t i = 0; i < shapes_.size(); ++i) {
      const Value& result = body_.results[i + 1];
      next.push_back(i < carried_ ? Widen(ir_, result, shapes_[i])
                                  : ir_.Add("weft_tensor.set_row",
                                            {state[i], iteration, result.handle}, {types_[i]})[0]);
    }
    next.push_back(
        ir_.Add("arith.addi", {iteration, PlainInteger(ir_, 1)}, {types_[shapes_.size()]})[0]);
    next.push_back(ToPlain(ir_, WEFT_DTYPE_I1, body_.results[0]));
    ir_.Add("scf.yield", next);
    ir_.MoveTo(block);
    ir_.Inline(body_.block, arguments);
    return block;
  }

  // Row j comes from row passes - 1 - j. Where that is negative it counts from the back, and so
  // finds a row of zeros.
  void Reverse(Value& stack, Ir::Value passes) {
    const Tensor steps = Argument(Shape(WEFT_DTYPE_I64, {capacity_}), Caller()).ToTensor();
    const std::span<int64_t> elements = steps.Elements<int64_t>();
    std::iota(elements.begin(), elements.end(), 1);
    const Value rows =
        Apply(ir_, Op(kSub), {FromPlainInteger(ir_, passes), AddConstant(ir_, steps)})[0];
    stack = Apply(ir_, Op(kGather), {stack, rows})[0];
  }

  Ir& ir_;
  const Values& inputs_;
  const Body& body_;
  int64_t capacity_;
  const std::vector<int64_t>& directions_;
  size_t carried_;
  std::vector<Shape> shapes_;
  std::vector<Ir::Type> types_;
};

}  // namespace

Values AddIf(Ir& ir, Ir::Block parent, const Values& inputs, std::span<const Body> branches) {
  std::map<std::string_view, size_t> input_by_name;
  for (const Body& branch : branches) {
    for (const auto& [name, shape] : branch.parameters) input_by_name.emplace(name, 0);
  }
  size_t count = 1;
  for (auto& [name, input] : input_by_name) input = count++;
  if (inputs.size() != count) {
    Fail(absl::StrCat("it takes the condition and one input for each name among its modules' ",
                      "parameters, which makes ", count, ", not ", inputs.size()));
  }
  RequireOneElement("the condition", inputs[0].shape);
  bool ranges_hold = true;
  for (const Body& branch : branches) {
    for (size_t i = 0; i < branch.parameters.size(); ++i) {
      const auto& [name, declared] = branch.parameters[i];
      const Shape& given = inputs[input_by_name[name]].shape;
      RequireFit(given, branch, i, "is given");
      ranges_hold =
          ranges_hold && std::ranges::equal(given.dimensions(), declared.dimensions(), IsWithin);
    }
  }
  if (branches[0].results.size() != branches[1].results.size()) {
    Fail(absl::StrCat("the number of results is ", branches[0].results.size(), " in '",
                      branches[0].name, "', but ", branches[1].results.size(), " in '",
                      branches[1].name, "'"));
  }
  std::vector<Shape> shapes;
  for (size_t i = 0; i < branches[0].results.size(); ++i) {
    const Shape joined = Join(branches, i);
    shapes.push_back(ranges_hold ? joined : WithoutRanges(joined));
  }

  std::vector<Ir::Block> regions;
  for (const Body& branch : branches) {
    ir.MoveTo(branch.block);
    Ir::Values results;
    for (const Value& result : branch.results) {
      results.push_back(Widen(ir, result, shapes[results.size()]));
    }
    ir.Add("scf.yield", results);
    ir.MoveTo(regions.emplace_back(ir.AddBlock()));
    Ir::Values arguments;
    for (const auto& [name, shape] : branch.parameters) {
      arguments.push_back(Widen(ir, inputs[input_by_name[name]], shape));
    }
    ir.Inline(branch.block, arguments);
  }
  ir.MoveTo(parent);
  const Ir::Value condition = ToPlain(ir, WEFT_DTYPE_I1, inputs[0]);
  return WithShapes(ir.Add("scf.if", {condition}, TypesOf(shapes), {}, regions), shapes);
}

Values AddLoop(Ir& ir, Ir::Block parent, const OperationDef& operation, const Values& inputs,
               const Body& body) {
  CheckInputCount(inputs.size(), 2, kAnyCount);
  return Loop(ir, operation, inputs, body).Add(parent);
}

}  // namespace weft::graph
