// RNN, GRU and LSTM. One product before the loop gives every step its share from the input.
#include "absl/strings/str_cat.h"
#include "weft/compiler/onnx/lowerings/activations.h"
#include "weft/compiler/onnx/lowerings/families.h"
#include "weft/compiler/onnx/lowerings/idioms.h"

namespace weft::onnx {
namespace {

// One direction of a recurrent node.
struct Layer {
  Value Gates(Value all, int64_t first, int64_t count = 1) const {
    return Slice(n, all, -1, hidden * first, hidden * (first + count));
  }
  Value Activate(size_t which, Value x) const {
    if (n.Has("clip")) x = n.Emit(kClip, {x, -n.Float("clip"), n.Float("clip")});
    return activations[which](n, x);
  }
  Value Product(Value a, Value b) const { return n.Emit(kMatmul, {a, b}); }

  const Node& n;
  Value hidden;  // The size of a state.
  std::span<const Activation> activations;
  Value recurrence;  // [hidden, gates * hidden]
  // These may be absent. The biases have [gates * hidden] each.
  Value input_bias;
  Value recurrence_bias;
  Value peepholes;
};

// From one step's share of the input, and the states, to the next states. The output is the first.
using Step = std::function<Values(Value input, const Values& states)>;

struct Cell {
  Value bias;  // What can be added to the input's share beforehand, if anything.
  Step step;
};

Value BothBiases(const Layer& layer) {
  return layer.input_bias ? layer.input_bias + layer.recurrence_bias : Value();
}

Cell RnnCell(const Layer& layer) {
  return {BothBiases(layer), [&layer](Value input, const Values& states) {
            return Values{layer.Activate(0, input + layer.Product(states[0], layer.recurrence))};
          }};
}

// The gates are update, reset and hidden.
Cell GruCell(const Layer& layer) {
  const bool resets_last = layer.n.Int("linear_before_reset") != 0;
  const Value gate_weights = resets_last ? layer.recurrence : layer.Gates(layer.recurrence, 0, 2);
  const Value hidden_weights = resets_last ? Value() : layer.Gates(layer.recurrence, 2);
  const auto step = [=, &layer](Value input, const Values& states) {
    const Value h = states[0];
    Value recurrent = layer.Product(h, gate_weights);
    if (resets_last && layer.recurrence_bias) recurrent = recurrent + layer.recurrence_bias;
    const Value gates = layer.Activate(0, layer.Gates(input, 0, 2) + layer.Gates(recurrent, 0, 2));
    const Value update = layer.Gates(gates, 0);
    const Value reset = layer.Gates(gates, 1);
    const Value remembered =
        resets_last ? reset * layer.Gates(recurrent, 2) : layer.Product(reset * h, hidden_weights);
    const Value candidate = layer.Activate(1, layer.Gates(input, 2) + remembered);
    return Values{(1 - update) * candidate + update * h};
  };
  return {resets_last ? layer.input_bias : BothBiases(layer), step};
}

// The gates are input, output, forget and cell. The states are the output and the cell.
Cell LstmCell(const Layer& layer) {
  Values peepholes;
  for (int64_t i = 0; i < 3 && layer.peepholes; ++i)
    peepholes.push_back(layer.Gates(layer.peepholes, i));
  const auto step = [peepholes, &layer](Value input, const Values& states) {
    const Value sums = input + layer.Product(states[0], layer.recurrence);
    const auto gate = [&](int64_t i, Value cell) {
      const Value sum = layer.Gates(sums, i);
      return layer.Activate(0, peepholes.empty() ? sum : sum + peepholes[i] * cell);
    };
    const Value admit = gate(0, states[1]);
    const Value keep = layer.n.Int("input_forget") != 0 ? 1 - admit : gate(2, states[1]);
    const Value cell = keep * states[1] + admit * layer.Activate(1, layer.Gates(sums, 3));
    return Values{gate(1, cell) * layer.activations[2](layer.n, cell), cell};
  };
  return {BothBiases(layer), step};
}

struct Kind {
  Cell (*make_cell)(const Layer& layer);
  int64_t gates;
  size_t states;
  std::vector<std::string_view> default_activations;
};

// Those of every direction in turn. Each takes the next of the parameters, if it has that one.
std::vector<Activation> Activations(const Node& n, const Kind& kind, size_t directions) {
  const size_t each = kind.default_activations.size();
  const std::vector<std::string> names = n.Strings("activations");
  if (!names.empty() && names.size() < each * directions)
    Refuse(absl::StrCat("'activations' must hold ", each * directions, " names"));
  std::vector<Activation> activations;
  for (size_t i = 0; i < each * directions; ++i)
    activations.push_back(
        ActivationNamed(names.empty() ? kind.default_activations[i % each] : names[i]));
  for (const auto& [name, parameter] : {std::pair{"activation_alpha", &Activation::alpha},
                                        {"activation_beta", &Activation::beta}}) {
    const std::vector<double> numbers = n.Floats(name);
    auto next = numbers.begin();
    for (Activation& activation : activations) {
      if (activation.*parameter && next != numbers.end()) activation.*parameter = *next++;
    }
  }
  return activations;
}

// Gives the last states, and then the outputs [time, batch, hidden] if the node wants them. Past
// its length, a sequence keeps its states and gives zeros.
Values RunSteps(const Node& n, const Step& step, Value inputs, const Values& initial, Value lengths,
                bool is_reverse) {
  const Value count = inputs.Extent(0);
  const auto body = [&](Value pass, const Values& states) {
    const Value time = is_reverse ? count - 1 - pass : pass;
    Values next = step(Gather(n, inputs, time), states);
    Value output = next[0];
    if (lengths) {
      const Value is_within = time < lengths;
      output = Where(is_within, output, 0);
      for (size_t i = 0; i < states.size(); ++i) next[i] = Where(is_within, next[i], states[i]);
    }
    if (n.Wants(0)) next.push_back(output);
    return next;
  };
  // A streaming model takes one step in each call.
  const bool is_single = inputs.dim(0) == 1;
  Values results = is_single ? body(n.Constant(kI64, 0), initial) : n.Loop(count, initial, body);
  if (!n.Wants(0)) return results;
  Value& outputs = results.back();
  outputs = Reshape(n, outputs, Join({{count}, Extents(initial[0], 0, 2)}));
  if (is_reverse && !is_single) outputs = Gather(n, outputs, count - 1 - Iota(n, count));
  return results;
}

Values Recurrent(const Node& n, const Kind& kind) {
  const bool is_batch_first = n.Int("layout", 0) != 0;
  const auto relaid = [&](Value x) { return is_batch_first ? Transpose(n, x, {1, 0, 2}) : x; };
  CheckRank(n.input(0), 3, "X");
  const Value x = relaid(n.input(0));
  const Value batch = x.Extent(1);
  const std::string direction = Choice(n, "direction", {"forward", "reverse", "bidirectional"});
  const int64_t directions = direction == "bidirectional" ? 2 : 1;
  const Value hidden =
      n.Has("hidden_size") ? n.Constant(kI64, n.Int("hidden_size")) : n.input(2).Extent(2);
  const Value width = hidden * kind.gates;

  const auto input = [&](size_t index, std::string_view name, const Operands& extents) {
    return n.input(index) ? CheckShape(n, n.input(index), extents, name) : Value();
  };
  const Value weights = input(1, "W", {directions, width, n.input(1).Extent(-1)});
  const Value recurrence = input(2, "R", {directions, width, hidden});
  const Value biases = input(3, "B", {directions, width * 2});
  const Value peepholes = input(7, "P", {directions, hidden * 3});
  Value lengths = input(4, "sequence_lens", {batch});
  if (lengths) {
    lengths = Along(n, lengths.Cast(kI64), 0, 2);
    lengths = Check(n, lengths, (lengths >= 0) & (lengths <= x.Extent(0)),
                    "'sequence_lens' holds a length that is out of range");
  }
  Values states;
  for (size_t i = 0; i < kind.states; ++i) {
    const Value given = input(
        5 + i, i == 0 ? "initial_h" : "initial_c",
        is_batch_first ? Operands{batch, directions, hidden} : Operands{directions, batch, hidden});
    states.push_back(given ? relaid(given) : Fill(n, x.dtype(), 0, {directions, batch, hidden}));
  }
  const std::vector<Activation> activations = Activations(n, kind, directions);

  std::vector<Values> parts(1 + kind.states);  // Of each output, by direction.
  for (int64_t d = 0; d < directions; ++d) {
    const auto own = [&](Value all) {
      if (!all) return all;
      return directions == 1 ? Squeeze(n, all, {0}) : Gather(n, all, d);
    };
    const size_t each = kind.default_activations.size();
    Layer layer = {.n = n,
                   .hidden = hidden,
                   .activations = std::span(activations).subspan(d * each, each),
                   .recurrence = Transpose(n, own(recurrence), {1, 0}),
                   .peepholes = own(peepholes)};
    if (const Value both = own(biases)) {
      layer.input_bias = layer.Gates(both, 0, kind.gates);
      layer.recurrence_bias = layer.Gates(both, kind.gates, kind.gates);
    }
    const Cell cell = kind.make_cell(layer);
    Value inputs = layer.Product(x, Transpose(n, own(weights), {1, 0}));
    if (cell.bias) inputs = inputs + cell.bias;
    Values initial;
    for (const Value state : states) initial.push_back(own(state));

    const Values results =
        RunSteps(n, cell.step, inputs, initial, lengths, d == 1 || direction == "reverse");
    if (n.Wants(0)) parts[0].push_back(Unsqueeze(n, results.back(), {1}));
    for (size_t i = 0; i < kind.states; ++i) parts[1 + i].push_back(Unsqueeze(n, results[i], {0}));
  }

  Values outputs(1);
  if (n.Wants(0))
    outputs[0] =
        Transpose(n, Concat(n, parts[0], 1), is_batch_first ? Integers{2, 0, 1, 3} : Axes(0, 4));
  for (size_t i = 1; i < parts.size(); ++i) outputs.push_back(relaid(Concat(n, parts[i], 0)));
  return outputs;
}

}  // namespace

void AddRecurrent(Lowerings& lowerings) {
  lowerings.Add("GRU", [](Node& n) { return Recurrent(n, {GruCell, 3, 1, {"Sigmoid", "Tanh"}}); });
  lowerings.Add(
      "LSTM", [](Node& n) { return Recurrent(n, {LstmCell, 4, 2, {"Sigmoid", "Tanh", "Tanh"}}); });
  lowerings.Add("RNN", [](Node& n) { return Recurrent(n, {RnnCell, 1, 1, {"Tanh"}}); });
}

}  // namespace weft::onnx
