// Runs each arith op on edge values, and compares it with MLIR's constant folding of the same op.
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string>
#include <vector>

#include "cpp_tests/compiler/support.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpDefinition.h"
#include "weft/compiler/parser.h"
#include "weft/mlir_dialects/element_types.h"

namespace weft {
namespace {

using Attributes = std::vector<mlir::Attribute>;

constexpr std::array kIntegers = {"i1", "i8", "i16", "i32", "i64"};
constexpr std::array kFloats = {"f16", "bf16", "f32", "f64"};

Attributes EdgeValues(mlir::Type type) {
  Attributes values;
  if (llvm::isa<mlir::FloatType>(type)) {
    using Limits = std::numeric_limits<double>;
    for (const double value :
         {0.0, -0.0, 1.0, -2.5, 0.1, 7.0, 200.0, -Limits::infinity(), Limits::quiet_NaN()}) {
      values.push_back(mlir::FloatAttr::get(type, value));
    }
    return values;
  }
  const unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  const uint64_t lowest = uint64_t{1} << (width - 1);
  for (const uint64_t bits :
       {0UL, 1UL, 2UL, 7UL, -1UL, -2UL, -7UL, lowest, lowest - 1, 0x9E3779B97F4A7C15UL}) {
    values.push_back(mlir::IntegerAttr::get(type, llvm::APInt(64, bits).trunc(width)));
  }
  return values;
}

// Calls `visit` with a value of the C++ type for `type`.
void WithCppType(mlir::Type type, const auto& visit) {
  [&]<typename... Ts>(Ts... samples) {
    ((kDTypeOf<Ts> == ToDType(type) ? visit(samples) : void()), ...);
  }(false, int8_t{}, int16_t{}, int32_t{}, int64_t{}, Half{}, BFloat16{}, 0.0F, 0.0);
}

uint64_t BitsOf(mlir::Attribute number) {
  const auto real = llvm::dyn_cast<mlir::FloatAttr>(number);
  return (real ? real.getValue().bitcastToAPInt()
               : llvm::cast<mlir::IntegerAttr>(number).getValue())
      .getZExtValue();
}

bool IsSame(const AsyncValue& found, mlir::Attribute wanted) {
  if (!found.status().ok()) return false;
  uint64_t bits = 0;
  WithCppType(llvm::cast<mlir::TypedAttr>(wanted).getType(),
              [&]<typename T>(T) { bits = internal::ToBits(found.Get<T>()); });
  const auto real = llvm::dyn_cast<mlir::FloatAttr>(wanted);
  if (!real || !real.getValue().isNaN()) return bits == BitsOf(wanted);
  const llvm::APInt pattern(real.getType().getIntOrFloatBitWidth(), bits);
  return llvm::APFloat(real.getValue().getSemantics(), pattern).isNaN();
}

// Returns whether MLIR folds `op` on these operands. It does not where the result is undefined.
bool Compare(mlir::Operation& op, const Function& function, const Attributes& operands) {
  llvm::SmallVector<mlir::OpFoldResult> folded;
  if (failed(op.fold(operands, folded)) || folded.empty()) return false;
  std::vector<AsyncValue> arguments;
  std::string shown;
  for (const mlir::Attribute operand : operands) {
    shown += llvm::formatv(" {0}", operand);
    WithCppType(llvm::cast<mlir::TypedAttr>(operand).getType(), [&]<typename T>(T) {
      arguments.push_back(MakeValue<T>(internal::FromBits<T>(BitsOf(operand))));
    });
  }
  const std::vector<AsyncValue> results = *function.Call(arguments);
  for (const auto [found, each] : llvm::zip_equal(results, folded)) {
    const auto operand = llvm::dyn_cast<mlir::Value>(each);
    const mlir::Attribute wanted =
        operand ? operands[llvm::cast<mlir::BlockArgument>(operand).getArgNumber()]
                : llvm::cast<mlir::Attribute>(each);
    EXPECT_TRUE(IsSame(found, wanted))
        << llvm::formatv("{0} on{1} must give {2}", op, shown, wanted).str();
  }
  return true;
}

// `text` is an op on %a, %b and %c, or as many of them as there are `operand_types`.
void Check(const std::string& text, std::initializer_list<llvm::StringRef> operand_types,
           std::initializer_list<llvm::StringRef> result_types) {
  std::vector<std::string> parameters;
  for (const llvm::StringRef type : operand_types) {
    parameters.push_back(llvm::formatv("%{0}: {1}", "abc"[parameters.size()], type));
  }
  const std::string program =
      llvm::formatv("func.func @f({0}) -> ({1}) {{ {2} = arith.{3} return {2} : {1} }",
                    llvm::join(parameters, ","), llvm::join(result_types, ","),
                    result_types.size() == 1 ? "%r" : "%r, %s", text);
  static const auto context = NewContext();
  const auto module = ParseModule("t.mlir", program, *context, UnplacedOps::kKeep);
  ASSERT_TRUE(module) << program;
  mlir::Operation& op = module.get().getBody()->front().getRegion(0).front().front();
  const Function function = *Load(program).Find("f");

  std::vector<Attributes> cases(1);
  for (const mlir::Type type : op.getOperandTypes()) {
    for (const Attributes& start : std::exchange(cases, {})) {
      for (const mlir::Attribute value : EdgeValues(type))
        cases.emplace_back(start).push_back(value);
    }
  }
  EXPECT_GT(
      llvm::count_if(cases, [&](const Attributes& each) { return Compare(op, function, each); }), 0)
      << program;
}

void CheckBinary(const std::string& op, const char* type, const char* result = nullptr) {
  Check(op + " %a, %b : " + type, {type, type}, {result != nullptr ? result : type});
}

void CheckCast(const std::string& op, const char* from, const char* to) {
  Check(op + " %a : " + from + " to " + to, {from}, {to});
}

TEST(ArithTest, IntegerOpsAgreeWithMlir) {
  for (const char* type : {"i1", "i8", "i32", "i64", "index"}) {
    for (const char* op :
         {"addi",       "subi",  "muli",  "divsi", "divui", "ceildivsi", "ceildivui",
          "floordivsi", "remsi", "remui", "minsi", "minui", "maxsi",     "maxui",
          "andi",       "ori",   "xori",  "shli",  "shrsi", "shrui"}) {
      CheckBinary(op, type);
    }
    for (const char* predicate :
         {"eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"}) {
      CheckBinary(llvm::formatv("cmpi {0},", predicate), type, "i1");
    }
    Check(llvm::formatv("select %a, %b, %c : {0}", type), {"i1", type, type}, {type});
  }
}

TEST(ArithTest, ExtendedOpsAgreeWithMlir) {
  for (const char* type : kIntegers) {
    Check(llvm::formatv("addui_extended %a, %b : {0}, i1", type), {type, type}, {type, "i1"});
    for (const char* op : {"mulsi", "mului"}) {
      Check(llvm::formatv("{0}_extended %a, %b : {1}", op, type), {type, type}, {type, type});
    }
  }
}

TEST(ArithTest, FloatOpsAgreeWithMlir) {
  for (const char* type : kFloats) {
    for (const char* op :
         {"addf", "subf", "mulf", "divf", "remf", "minimumf", "maximumf", "minnumf", "maxnumf"}) {
      CheckBinary(op, type);
    }
    Check(llvm::formatv("negf %a : {0}", type), {type}, {type});
  }
  for (const char* predicate : {"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq",
                                "ugt", "uge", "ult", "ule", "une", "uno", "true"}) {
    CheckBinary(llvm::formatv("cmpf {0},", predicate), "f32", "i1");
  }
}

TEST(ArithTest, CastsAgreeWithMlir) {
  for (const auto [index, type] : llvm::enumerate(kIntegers)) {
    for (const char* wider : llvm::drop_begin(kIntegers, index + 1)) {
      for (const char* op : {"extsi", "extui"}) CheckCast(op, type, wider);
      CheckCast("trunci", wider, type);
    }
    for (const char* op : {"index_cast", "index_castui"}) {
      CheckCast(op, type, "index");
      CheckCast(op, "index", type);
    }
    for (const char* real : kFloats) {
      for (const char* op : {"sitofp", "uitofp"}) CheckCast(op, type, real);
      for (const char* op : {"fptosi", "fptoui"}) CheckCast(op, real, type);
    }
  }
  for (const char* narrow : {"f16", "bf16", "f32"}) {
    CheckCast("extf", narrow, "f64");
    Check(llvm::formatv("truncf %a to_nearest_even : f64 to {0}", narrow), {"f64"}, {narrow});
  }
  CheckCast("bitcast", "f32", "i32");
  CheckCast("bitcast", "i16", "bf16");
  CheckCast("bitcast", "i8", "i8");
}

}  // namespace
}  // namespace weft
