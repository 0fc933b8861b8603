#include "weft/compiler/graph/operators.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "weft/compiler/graph/errors.h"

namespace weft::graph {

using enum tensor::OpCode;
using Integers = std::vector<int64_t>;
using tensor::AttributeValue;
using tensor::Op;

// An attribute of an operator.
struct Field {
  std::string_view name;
  std::string_view core_name;  // Empty if the core op does not have it.
  AttributeValue default_value;
  bool is_required = false;
  // The words of an enumeration by number, and the core op's for each.
  std::vector<std::string_view> words = {};
  std::vector<std::string_view> core_words = {};
};

// An operator being translated.
struct Use {
  Ir& ir;
  const OperationDef& operation;
  Op core;  // With the operation's attributes.
  Values inputs;
};

struct Operator {
  size_t least_inputs;
  size_t most_inputs;
  tensor::OpCode core;
  Values (*translate)(Use& use);
  std::vector<Field> fields;
};

namespace {

Values Direct(Use& use) { return Apply(use.ir, use.core, use.inputs); }

// Makes sure that the inputs agree in rank and in their first `count` lengths: now, or where a
// length is dynamic, when the program runs. False if they cannot.
bool MatchLengths(Use& use, size_t count) {
  const Value first = use.inputs[0];
  for (Value& other : std::span(use.inputs).subspan(1)) {
    if (other.shape.rank() != first.shape.rank()) return false;
    bool is_certain = true;
    for (size_t axis = 0; axis < count && other.handle != first.handle; ++axis) {
      const auto [less, more] =
          std::minmax(first.shape.lengths()[axis], other.shape.lengths()[axis]);
      if (less != Shape::kDynamic && less != more) return false;
      is_certain = is_certain && less != Shape::kDynamic;
    }
    if (is_certain) continue;
    const Op match = Op(kMatchDims).Set("count", static_cast<int64_t>(count));
    use.inputs[0] = Apply(use.ir, match, {use.inputs[0], other})[0];
  }
  return true;
}

Values Elementwise(Use& use) {
  if (!MatchLengths(use, use.inputs[0].shape.rank())) {
    Fail("the lengths must match; 'multibroadcast' can stretch an input to fit");
  }
  return Direct(use);
}

Values Compare(Use& use) {
  const DType type = use.inputs[0].shape.type();
  return {CastTo(use.ir, type, Elementwise(use)[0])};
}

Values LogicalAnd(Use& use) {
  const DType type = use.inputs[0].shape.type();
  if (use.inputs[1].shape.type() != type) Fail("the element types must match");
  for (Value& input : use.inputs) input = CastTo(use.ir, WEFT_DTYPE_I1, input);
  return {CastTo(use.ir, type, Elementwise(use)[0])};
}

Values Where(Use& use) {
  use.inputs[0] = CastTo(use.ir, WEFT_DTYPE_I1, use.inputs[0]);
  return Elementwise(use);
}

Values Floor(Use& use) {
  if (use.inputs[0].shape.type() < WEFT_DTYPE_F16) use.core = Op(kIdentity);
  return Direct(use);
}

// A second input may stand for `out_lens`.
Values Multibroadcast(Use& use) {
  if ((use.operation.text.Find("out_lens") != nullptr) == (use.inputs.size() == 2)) {
    Fail("it needs either 'out_lens', or a second input whose lengths it takes");
  }
  if (use.inputs.size() == 2) use.core = Op(kBroadcastLike);
  return Direct(use);
}

Values Broadcast(Use& use) {
  const auto rank = static_cast<int64_t>(
      use.inputs.size() == 2 ? use.inputs[1].shape.rank() : use.core.Get<Integers>("shape").size());
  const auto own_rank = static_cast<int64_t>(use.inputs[0].shape.rank());
  const int64_t axis = use.operation.Get<int64_t>("axis");
  if (axis < 0 || axis > rank - own_rank) {
    Fail(absl::StrCat("at axis ", axis, ", the input does not fit in a result of rank ", rank));
  }
  Integers trailing(rank - own_rank - axis);
  std::iota(trailing.begin(), trailing.end(), own_rank);
  if (!trailing.empty()) {
    use.inputs[0] = Apply(use.ir, Op(kUnsqueeze).Set("axes", trailing), {use.inputs[0]})[0];
  }
  return Multibroadcast(use);
}

Values Pad(Use& use) {
  const DType type = use.inputs[0].shape.type();
  const double value = use.operation.Get<double>("value");
  if (std::bit_cast<uint64_t>(value) == 0) return Direct(use);
  Tensor exact = Tensor::Of<double>({}, {value});
  // From here on a double skips integers.
  if (std::abs(value) >= 0x1p53) {
    const AttributeText& text = use.operation.text;
    if (type == WEFT_DTYPE_I64)
      exact = Tensor::Of<int64_t>({}, {text.ToInteger(*text.Find("value"))});
    if (type == WEFT_DTYPE_UI64)
      exact = Tensor::Of<uint64_t>({}, {text.ToUnsigned(*text.Find("value"))});
  }
  use.inputs.push_back(CastTo(use.ir, type, AddConstant(use.ir, exact)));
  return Direct(use);
}

Values Dot(Use& use) {
  const size_t rank = use.inputs[0].shape.rank();
  if (rank < 2 || !MatchLengths(use, rank - 2)) {
    Fail("the inputs need one rank of at least 2, and equal lengths before the last two");
  }
  return Direct(use);
}

size_t SpatialRank(const Use& use) { return std::max<size_t>(use.inputs[0].shape.rank(), 2) - 2; }

// One number for each spatial axis pads both its sides.
Values Windowed(Use& use) {
  const auto& given = use.operation.Get<Integers>("padding");
  if (given.size() == SpatialRank(use)) {
    Integers both = given;
    both.insert(both.end(), given.begin(), given.end());
    use.core.Set("pads", std::move(both));
  }
  return Direct(use);
}

Values Pooling(Use& use) {
  if (use.core.Get<Integers>("window").empty())
    use.core.Set("window", Integers(SpatialRank(use), 1));
  return Windowed(use);
}

[[gnu::noinline]] Field Int(std::string_view name, std::string_view core_name, int64_t value) {
  return {name, core_name, value};
}
[[gnu::noinline]] Field Flag(std::string_view name, bool value) { return {name, name, value}; }
[[gnu::noinline]] Field List(std::string_view name, std::string_view core_name,
                             bool is_required = false) {
  return {name, core_name, Integers(), is_required};
}
// The first word is the default.
[[gnu::noinline]] Field Choice(std::string_view name, std::string_view core_name,
                               std::initializer_list<std::string_view> words,
                               std::initializer_list<std::string_view> core_words = {}) {
  if (core_words.size() == 0) core_words = words;
  return {name, core_name, std::string(*core_words.begin()), false, words, core_words};
}

class Table {
 public:
  Table();

  std::map<std::string, Operator, std::less<>> operators;

 private:
  static constexpr bool kRequired = true;

  [[gnu::noinline]] void Add(std::string_view name, tensor::OpCode core, size_t least, size_t most,
                             Values (*translate)(Use&), std::initializer_list<Field> fields = {}) {
    operators.emplace(name, Operator{least, most, core, translate, fields});
  }
  void AddCoreOps();
};

// The operators whose names, attributes and behaviour are those of a core op need no row here.
[[gnu::cold]] Table::Table() {
  const auto name_of = [](tensor::OpCode code) {
    return tensor::kOpNames[static_cast<size_t>(code)];
  };
  for (const auto code : {kAdd, kSub, kMul, kDiv, kPow, kMax, kMin}) {
    Add(name_of(code), code, 2, 2, Elementwise);
  }
  for (const auto code : {kEqual, kLess, kGreater}) Add(name_of(code), code, 2, 2, Compare);
  Add("logical_and", kAnd, 2, 2, LogicalAnd);
  Add("where", kWhere, 3, 3, Where);
  Add("clip", kClip, 3, 3, Elementwise);
  Add("floor", kFloor, 1, 1, Floor);
  Add("contiguous", kIdentity, 1, 1, Direct);
  Add("convert", kCast, 1, 1, Direct, {{"target_type", "to", WEFT_DTYPE_F16}});

  const Field out_lens = List("out_lens", "shape");
  Add("multibroadcast", kBroadcast, 1, 2, Multibroadcast, {out_lens});
  Add("broadcast", kBroadcast, 1, 2, Broadcast, {out_lens, Int("axis", "", 0)});
  Add("reshape", kReshape, 1, 1, Direct, {List("dims", "shape", kRequired)});
  Add("pad", kPad, 1, 1, Pad,
      {List("pads", "pads", kRequired),
       {"value", "", 0.0},
       Choice("mode", "mode", {"constant", "reflect", "edge"})});
  Add("resize", kResize, 1, 1, Direct,
      {{"scales", "scales", std::vector<double>()},
       List("sizes", "sizes"),
       Choice("mode", "mode", {"nearest", "linear"}),
       Choice("nearest_mode", "rounding",
              {"floor", "ceil", "round_prefer_floor", "round_prefer_ceil"}),
       Choice("coordinate_transformation_mode", "coordinates",
              {"asymmetric", "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
               "tf_half_pixel_for_nn", "align_corners"})});

  Add("dot", kMatmul, 2, 2, Dot);
  const Field padding = List("padding", "pads");
  const Field stride = List("stride", "strides");
  const Field padding_mode =
      Choice("padding_mode", "padding", {"default", "same_lower", "same_upper"},
             {"explicit", "same_lower", "same_upper"});
  Add("convolution", kConv, 2, 2, Windowed,
      {padding, stride, List("dilation", "dilations"), Int("group", "groups", 1), padding_mode});
  Add("pooling", kPool, 1, 1, Pooling,
      {Choice("mode", "mode", {"average", "max", "lpnorm"}, {"average", "max", "lp"}),
       List("lengths", "window"), stride, padding, List("dilations", "dilations"),
       Flag("ceil_mode", false), Flag("count_include_pad", false), Int("lp_order", "p", 2),
       padding_mode});

  Add("softmax", kSoftmax, 1, 1, Direct, {Int("axis", "axis", 1)});
  Add("logsoftmax", kLogSoftmax, 1, 1, Direct, {Int("axis", "axis", 1)});
  const Field axis = Int("axis", "axis", 0);
  Add("argmax", kArgMax, 1, 1, Direct, {axis, Flag("select_last_index", false)});
  Add("topk", kTopK, 1, 1, Direct, {axis, Int("k", "k", 1), Flag("largest", true)});

  // These are here for their attributes.
  Add(kIf, kIdentity, 0, 0, nullptr);
  Add(kLoop, kIdentity, 0, 0, nullptr,
      {Int("max_iterations", "", 10), List("scan_output_directions", "")});
  Add(kGetTupleElement, kIdentity, 0, 0, nullptr, {Int("index", "", 0)});
  AddCoreOps();
}

// Each under its full name, and under its short one if that is free.
void Table::AddCoreOps() {
  for (const tensor::OpDef& def : tensor::AllOps()) {
    Operator op = {def.least_operands, def.most_operands, def.code, Direct, {}};
    for (const tensor::AttributeDef& attribute : def.attributes) {
      op.fields.push_back(
          {attribute.name, attribute.name, attribute.default_value, attribute.is_required});
    }
    operators.emplace(def.name, op);
    operators.emplace(absl::StrCat("weft_tensor.", def.name), std::move(op));
  }
}

const auto& Operators() {
  static const auto* const table = new Table;
  return table->operators;
}

AttributeValue Read(const Field& field, const AttributeText& text,
                    const AttributeText::Value& value) {
  const AttributeValue& kind = field.default_value;
  if (!field.words.empty()) return std::string(field.core_words[text.ToChoice(value, field.words)]);
  if (std::holds_alternative<int64_t>(kind)) return text.ToInteger(value);
  if (std::holds_alternative<double>(kind)) return text.ToFloat(value);
  if (std::holds_alternative<bool>(kind)) return text.ToBool(value);
  if (std::holds_alternative<std::string>(kind)) return text.ToString(value);
  if (std::holds_alternative<DType>(kind)) return text.ToType(value);
  if (std::holds_alternative<Integers>(kind)) return text.ToIntegers(value);
  std::vector<double> numbers;
  for (const AttributeText::Value& item : text.ToList(value)) numbers.push_back(text.ToFloat(item));
  return numbers;
}

}  // namespace

OperationDef::OperationDef(std::string_view name, std::string_view attributes)
    : name(name), text(attributes), op(nullptr) {
  const auto found = Operators().find(name);
  if (found == Operators().end()) return;
  op = &found->second;
  std::vector<std::string_view> keys;
  for (const Field& field : op->fields) keys.push_back(field.name);
  text.RequireKeysAmong(keys);
  for (const Field& field : op->fields) {
    const AttributeText::Value* value = text.Find(field.name);
    if (value == nullptr && field.is_required) {
      Fail(absl::StrCat("it needs the attribute '", field.name, "'"));
    }
    values.push_back(value == nullptr ? field.default_value : Read(field, text, *value));
  }
}

const AttributeValue& OperationDef::Find(std::string_view attribute) const {
  return values.at(std::ranges::find(op->fields, attribute, &Field::name) - op->fields.begin());
}

std::vector<std::string_view> OperatorNames() {
  std::vector<std::string_view> names;
  for (const auto& [name, op] : Operators()) names.emplace_back(name);
  return names;
}

void CheckInputCount(size_t count, size_t least, size_t most) {
  if (count >= least && count <= most) return;
  std::string wanted = absl::StrCat(least);
  if (most != least) {
    absl::StrAppend(&wanted, " or ",
                    most == std::numeric_limits<size_t>::max() ? "more" : absl::StrCat(most));
  }
  Fail(absl::StrCat("it takes ", wanted, most == 1 ? " input" : " inputs", ", not ", count));
}

Values Translate(Ir& ir, const OperationDef& operation, const Values& inputs) {
  const Operator& op = *operation.op;
  CheckInputCount(inputs.size(), op.least_inputs, op.most_inputs);
  Use use = {ir, operation, Op(op.core), inputs};
  for (size_t i = 0; i < op.fields.size(); ++i) {
    if (!op.fields[i].core_name.empty()) use.core.Set(op.fields[i].core_name, operation.values[i]);
  }
  try {
    return op.translate(use);
  } catch (const StatusError& error) {
    std::vector<std::pair<std::string, std::string>> own_names;
    for (const Field& field : op.fields) {
      own_names.emplace_back(absl::StrCat("'", field.core_name, "'"),
                             absl::StrCat("'", field.name, "'"));
    }
    Fail(absl::StrReplaceAll(error.status().message(), own_names));
  }
}

}  // namespace weft::graph
