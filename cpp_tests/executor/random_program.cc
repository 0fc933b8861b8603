#include "weft/cpp_tests/executor/random_program.h"

#include <random>
#include <string>
#include <utility>

namespace weft::test {
namespace {

const std::string kI32 = "i32";
const std::string kBox = "!test.box";
const std::string kLabel = "!test.label";  // Holds an i32.

class Generator {
 public:
  Generator(uint32_t seed, const Extension* extension)
      : random_(seed), suspends_(seed % 3 != 0), extension_(extension) {}

  ProgramBuilder Run() && {
    if (suspends_) once_ = Function({}, {kI32}, 2);
    program_.Function("main", {kI32}, Filler({kI32}, {kI32, kI32, kI32}, 0));
    return std::move(program_);
  }

 private:
  struct Scope {
    Body& body;
    Values values;
    int depth;
    Values notes;
  };

  size_t Below(size_t bound) { return random_() % bound; }
  // Mostly few, but sometimes more than the executor unrolls.
  Types SomeTypes() {
    Types types(Below(8) == 0 ? 8 : Below(4));
    for (std::string& type : types) type = std::array{kI32, kI32, kBox, kLabel}[Below(4)];
    for (std::string& type : types) {
      if (extension_ != nullptr && Below(2) == 0) type = extension_->type;
    }
    return types;
  }

  Site SiteOf(Scope& scope, bool may_suspend) {
    return {program_,
            scope.body,
            may_suspend,
            scope.notes,
            [this](size_t bound) { return Below(bound); },
            [this, &scope](const std::string& type) { return Pick(scope, type); }};
  }

  ValueId Pick(Scope& scope, const std::string& type) {
    Values candidates;
    for (const ValueId value : scope.values) {
      if (scope.body.TypeOf(value) == type) candidates.push_back(value);
    }
    if (!candidates.empty()) return candidates[Below(candidates.size())];
    if (extension_ != nullptr && type == extension_->type)
      return scope.values.emplace_back(extension_->make_value(SiteOf(scope, false)));
    const ValueId made = type == kI32
                             ? scope.body.Constant(static_cast<int32_t>(Below(100)))
                             : scope.body.Op1(type == kBox ? "test.wrap" : "test.decrement",
                                              {Pick(scope, kI32)}, type);
    scope.values.push_back(made);
    return made;
  }
  ValueId PickNumber(Scope& scope) { return Pick(scope, Below(5) == 0 ? kLabel : kI32); }
  Values PickAll(Scope& scope, const Types& types, Values first = {}) {
    for (const std::string& type : types) first.push_back(Pick(scope, type));
    return first;
  }

  Scope Fill(Body& body, size_t arguments, int depth, bool plain) {
    Scope scope = {body, {}, depth};
    for (ValueId i = 0; i < arguments; ++i) scope.values.push_back(i);
    // Some parts of a program that suspends do not.
    const bool suspended =
        std::exchange(suspends_, suspends_ && !plain && (depth == 0 || Below(3) != 0));
    for (size_t ops = Below(depth == 0 ? 30 : 7); ops > 0; --ops) {
      const bool control = !plain && depth < 3 && Below(4) == 0;
      for (const ValueId value : control ? ControlOp(scope) : Kernel(scope))
        scope.values.push_back(value);
    }
    // Enough scalar kernels in a row for the plan to reorder them.
    for (size_t ops = depth <= 1 && Below(8) == 0 ? 100 : 0; ops > 0; --ops) {
      const size_t kind = Below(8);
      scope.values.push_back(
          kind < 4 ? body.Op1("test.mix", PickAll(scope, {kI32, kI32}))
                   : body.Op1(kind == 4 ? "test.check" : "test.decrement", {Pick(scope, kI32)}));
    }
    suspends_ = suspended;
    return scope;
  }

  ProgramBuilder::Filler Filler(const Types& arguments, const Types& results, int depth,
                                bool plain = false) {
    return [=, this](Body& body) {
      Scope scope = Fill(body, arguments.size(), depth, plain);
      if (plain || depth >= 3 || Below(3) != 0) return PickAll(scope, results);
      return ControlOp(scope, &results);
    };
  }
  std::string NewName() { return "f" + std::to_string(++names_); }
  FunctionId Function(const Types& arguments, const Types& results, int depth, bool sync = false) {
    return program_.Function(NewName(), arguments, Filler(arguments, results, depth, sync),
                             sync ? FunctionKind::kSync : FunctionKind::kNamed);
  }

  Values Kernel(Scope& scope) {
    if (extension_ != nullptr && Below(3) != 0)
      return extension_->add_ops(SiteOf(scope, suspends_));
    Body& body = scope.body;
    const std::string& number = Below(5) == 0 ? kLabel : kI32;
    switch (Below(suspends_ ? 17 : 10)) {
      case 0:
        return body.Op("test.check", {PickNumber(scope)}, {number});
      case 1:
        return body.Op("test.split", {PickNumber(scope)}, {kI32, number});
      case 2:
        return body.Op("test.wrap", {PickNumber(scope)}, {kBox});
      case 3:
        return body.Op("test.unwrap", PickAll(scope, SomeTypes(), {Pick(scope, kBox)}), {number});
      case 4:
      case 5:
        return body.Op("test.slow", {PickNumber(scope)}, {number});
      case 10:
        return body.Op("test.blocking", {PickNumber(scope)}, {number});
      case 11:
        return body.Op("test.read_later", {Pick(scope, kBox)}, {number});
      case 12: {
        const Types types = SomeTypes();
        return body.Op("test.forward", PickAll(scope, types), types);
      }
      case 13: {
        const std::string& type = Below(2) == 0 ? kBox : number;
        return body.Op("test.first", PickAll(scope, {type, kI32}), {type});
      }
      case 14:
      case 15:
      case 16:
        return body.Op("test.later", {PickNumber(scope)}, {number});
      default:
        return body.Op("test.mix", {PickNumber(scope), PickNumber(scope)}, {number});
    }
  }

  // Its first carried value counts down, and the condition may fail or come late.
  Values While(Scope& scope, Types carried) {
    const Values operands = PickAll(scope, carried,
                                    {scope.body.Op1("test.is_positive", {PickNumber(scope)}, "i1"),
                                     scope.body.Op1("test.small", {PickNumber(scope)})});
    const Types rest = carried;
    carried.insert(carried.begin(), kI32);
    const FunctionId step = program_.Function(NewName(), carried, [&](Body& body) {
      Scope inner = Fill(body, carried.size(), scope.depth + 1, false);
      const ValueId count = body.Op1("test.decrement", {0});
      Values results = PickAll(inner, rest, {count});
      const ValueId checked =
          body.Op1(suspends_ && Below(2) == 0 ? "test.later" : "test.check", {count});
      results.push_back(body.Op1("test.is_positive", {checked}, "i1"));
      return results;
    });
    const int64_t overlap = suspends_ && Below(4) == 0 ? 4 : 1;
    return scope.body.Op(
        "tfrt.while", operands, carried,
        {{"body_fn", program_.Symbol(step)}, {"parallel_iterations", program_.Scalar(overlap)}});
  }

  // With `results`, an op that has those.
  Values ControlOp(Scope& scope, const Types* results = nullptr) {
    Body& body = scope.body;
    const int depth = scope.depth + 1;
    const Types in = SomeTypes();
    const Types out = results != nullptr ? *results : SomeTypes();
    const auto symbol = [&] { return program_.Symbol(Function(in, out, depth)); };
    const auto region = [&](const Types& types) {
      return program_.Region(in, Filler(in, types, depth));
    };
    const auto after = [&](const char* kernel, const std::string& type) {
      return PickAll(scope, in, {body.Op1(kernel, {PickNumber(scope)}, type)});
    };
    switch (results != nullptr ? std::array<size_t, 4>{0, 1, 4, 5}[Below(4)]
                               : Below(suspends_ ? 9 : 6)) {
      case 0:
        return body.Op("tfrt.if", after("test.is_positive", "i1"), out, {},
                       {region(out), region(out)});
      case 1:
        return body.Op("tfrt.case", after("test.small", kI32), out,
                       {{"branches", program_.Array({symbol(), symbol(), symbol()})}});
      case 2:
        return body.Op("tfrt.repeat.i32", after("test.small", kI32), in, {}, {region(in)});
      case 3:
        return While(scope, in);
      case 4:
        return body.Call(Function(in, out, depth, true), PickAll(scope, in), out);
      case 6:
        return body.Op("tfrt.call", PickAll(scope, in), out,
                       {{"callee", symbol()}, {"tfrt.nonstrict", program_.Add({})}});
      case 7:
        return body.Op("test.invoke", PickAll(scope, in), out, {{"function", symbol()}});
      case 8:
        if (once_ != kNoId)
          return body.Op("tfrt.once", {}, {kI32}, {{"function", program_.Symbol(once_)}});
        [[fallthrough]];
      default:
        return body.Call(Function(in, out, depth), PickAll(scope, in), out);
    }
  }

  std::mt19937 random_;
  bool suspends_;
  const Extension* extension_;
  ProgramBuilder program_;
  FunctionId once_ = kNoId;
  int names_ = 0;
};

}  // namespace

ProgramBuilder RandomProgram(uint32_t seed, const Extension* extension) {
  return Generator(seed, extension).Run();
}

}  // namespace weft::test
