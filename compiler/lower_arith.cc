#include "weft/compiler/lower_arith.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "weft/compiler/scalar_builder.h"

namespace weft {
namespace {

namespace arith = mlir::arith;
using mlir::Type;
using mlir::Value;
using Values = llvm::SmallVector<Value>;

// How an op reads integers. An arith type has no sign of its own, and a kernel's type has.
enum class Sign : uint8_t { kAsIs, kSigned, kUnsigned };

unsigned WidthOf(Type type) { return type.isIndex() ? 64 : type.getIntOrFloatBitWidth(); }

class ArithBuilder : public ScalarBuilder {
 public:
  ArithBuilder(mlir::Operation* op, Sign sign) : ScalarBuilder(op), op_(op), sign_(sign) {}

  Values Direct(llvm::StringRef kernel) {
    Values operands;
    for (const Value operand : op_->getOperands()) operands.push_back(Read(operand, sign_));
    return {ToResult(Apply(kernel, operands))};
  }

  // `rounding` is empty for toward zero, "add" for up and "minus" for down.
  Values Divide(llvm::StringRef rounding) {
    const Value divisor = Operand(1);
    const Type type = divisor.getType();
    mlir::Operation* division = Kernel("div", {Operand(0), divisor}, {type, type});
    const Value quotient = division->getResult(0);
    if (rounding.empty()) return {ToResult(quotient)};

    const Value remainder = division->getResult(1);
    const Value zero = Integer(type, 0);
    // The signs of the remainder and the divisor tell on which side the exact quotient lies.
    const Value wrong_way = Compare(rounding == "add" ? "greaterequal" : "less",
                                    Apply("xor", {remainder, divisor}), zero);
    const Value adjust = Apply("and", {Compare("notequal", remainder, zero), wrong_way});
    return {ToResult(Apply(rounding, {quotient, Convert(adjust, type)}))};
  }

  // The kernel fails on the lowest number and -1, where arith gives 0, as a divisor of 1 does.
  Values SignedRemainder(llvm::StringRef /*unused*/) {
    Value divisor = Operand(1);
    if (const auto known = ConstantOf(divisor); !known || known->isAllOnes()) {
      const Value is_minus_one = Compare("equal", divisor, Integer(divisor.getType(), -1));
      divisor = Apply("select", {is_minus_one, Integer(divisor.getType(), 1), divisor});
    }
    return {ToResult(Apply("rem", {Operand(0), divisor}))};
  }

  Values Cast(llvm::StringRef /*unused*/) {
    const Value operand = Operand(0);
    const Type result = op_->getResult(0).getType();
    if (llvm::isa<mlir::FloatType>(operand.getType()) && result.isIntOrIndex()) {
      return {ToResult(Convert(operand, KernelType(result, sign_)))};
    }
    return {ToResult(operand)};
  }

  Values Bitcast(llvm::StringRef /*unused*/) {
    return {Convert(Operand(0), op_->getResult(0).getType(), "bitcast")};
  }

  Values Constant(llvm::StringRef /*unused*/) {
    return {ScalarBuilder::Constant(llvm::cast<arith::ConstantOp>(op_).getValue())};
  }

  Values CompareIntegers(llvm::StringRef /*unused*/) {
    const llvm::StringRef name = stringifyEnum(llvm::cast<arith::CmpIOp>(op_).getPredicate());
    if (name.size() == 3) sign_ = name[0] == 's' ? Sign::kSigned : Sign::kUnsigned;
    const Value a = Operand(0);
    return {Compare(Relation(name.take_back(2)), a, Operand(1))};
  }

  Values CompareFloats(llvm::StringRef /*unused*/) {
    const llvm::StringRef name = stringifyEnum(llvm::cast<arith::CmpFOp>(op_).getPredicate());
    if (name == "true" || name == "false")
      return {ScalarBuilder::Constant(getBoolAttr(name == "true"))};
    if (name.starts_with("o")) return {CompareOrdered(name)};
    const llvm::StringRef negation = llvm::StringSwitch<llvm::StringRef>(name)
                                         .Case("ueq", "one")
                                         .Case("une", "oeq")
                                         .Case("ult", "oge")
                                         .Case("ule", "ogt")
                                         .Case("ugt", "ole")
                                         .Case("uge", "olt")
                                         .Default("ord");
    return {Apply("not", CompareOrdered(negation))};
  }

  Values AddExtended(llvm::StringRef /*unused*/) {
    const Value a = Operand(0);
    const Value sum = ToResult(Apply("add", {a, Operand(1)}));
    return {sum, Compare("less", Read(sum, sign_), a)};
  }

  Values MultiplyExtended(llvm::StringRef /*unused*/) {
    const Value a = Operand(0);
    const Value b = Operand(1);
    const unsigned width = WidthOf(op_->getResult(0).getType());
    if (width < 64) {
      const Type wide = KernelType(getI64Type(), sign_);
      const Value wide_a = Convert(a, wide);
      const Value product = Apply("mul", {wide_a, Convert(b, wide)});
      return {ToResult(product), ToResult(Apply("shr", {product, Integer(wide, width)}))};
    }
    const Value unsigned_a = Read(a, Sign::kUnsigned);
    Value high = Convert(HighProduct(unsigned_a, Read(b, Sign::kUnsigned)), a.getType());
    if (sign_ == Sign::kSigned) {
      // Read as unsigned, a negative factor is 2^64 too large, which adds the other to `high`.
      const Value sign_bit = Integer(a.getType(), 63);
      high = Apply("minus", {high, Apply("and", {Apply("shr", {a, sign_bit}), b})});
      high = Apply("minus", {high, Apply("and", {Apply("shr", {b, sign_bit}), a})});
    }
    return {ToResult(Apply("mul", {a, b})), ToResult(high)};
  }

 private:
  // The kernels do no arithmetic on i1, so it is done in a byte.
  Type KernelType(Type type, Sign sign) {
    const unsigned width = std::max(WidthOf(type), 8U);
    return sign == Sign::kUnsigned ? getIntegerType(width, /*isSigned=*/false)
                                   : getIntegerType(width);
  }

  Value Read(Value value, Sign sign) {
    if (sign == Sign::kAsIs || !value.getType().isIntOrIndex()) return value;
    const Value read = Convert(value, KernelType(value.getType(), sign));
    return sign == Sign::kSigned && value.getType().isInteger(1) ? Apply("negate", read) : read;
  }
  Value Operand(unsigned index) { return Read(op_->getOperand(index), sign_); }

  // A cast to i1 tests for zero, while arith keeps the lowest bit.
  Value ToResult(Value value) {
    const Type type = op_->getResult(0).getType();
    if (type.isInteger(1) && value.getType() != type) {
      value = Apply("and", {value, Integer(value.getType(), 1)});
    }
    return Convert(value, type);
  }

  static llvm::StringRef Relation(llvm::StringRef letters) {
    return llvm::StringSwitch<llvm::StringRef>(letters)
        .Case("eq", "equal")
        .Case("lt", "less")
        .Case("le", "lessequal")
        .Case("gt", "greater")
        .Case("ge", "greaterequal")
        .Default("notequal");
  }

  // For the predicates that are false if an operand is NaN.
  Value CompareOrdered(llvm::StringRef predicate) {
    const Value a = Operand(0);
    const Value b = Operand(1);
    if (predicate == "one") {
      return Apply("or", {Compare("less", a, b), Compare("greater", a, b)});
    }
    if (predicate == "ord") {
      return Apply("and", {Compare("equal", a, a), Compare("equal", b, b)});
    }
    return Compare(Relation(predicate.take_back(2)), a, b);
  }

  // The upper half of the product of two ui64, by long multiplication in 32-bit digits.
  Value HighProduct(Value a, Value b) {
    const Value digit_bits = Integer(a.getType(), 32);
    const Value digit_mask = Integer(a.getType(), UINT32_MAX);
    const auto high = [&](Value x) { return Apply("shr", {x, digit_bits}); };
    const auto low = [&](Value x) { return Apply("and", {x, digit_mask}); };
    const auto add_product = [&](Value sum, Value x, Value y) {
      return Apply("add", {sum, Apply("mul", {x, y})});
    };
    const auto [a0, a1, b0, b1] = std::array{low(a), high(a), low(b), high(b)};
    const Value first = add_product(high(Apply("mul", {a0, b0})), a1, b0);
    const Value second = add_product(low(first), a0, b1);
    return add_product(Apply("add", {high(first), high(second)}), a1, b1);
  }

  mlir::Operation* op_;
  Sign sign_;
};

struct Lowering {
  llvm::StringRef op;
  Sign sign;
  llvm::StringRef argument;
  Values (ArithBuilder::*build)(llvm::StringRef argument) = &ArithBuilder::Direct;
};

using enum Sign;
constexpr auto kLowerings = std::to_array<Lowering>({
    {"constant", kAsIs, "", &ArithBuilder::Constant},
    {"addi", kSigned, "add"},
    {"subi", kSigned, "minus"},
    {"muli", kSigned, "mul"},
    {"remsi", kSigned, "", &ArithBuilder::SignedRemainder},
    {"remui", kUnsigned, "rem"},
    {"minsi", kSigned, "minimum"},
    {"minui", kUnsigned, "minimum"},
    {"maxsi", kSigned, "maximum"},
    {"maxui", kUnsigned, "maximum"},
    {"shli", kSigned, "shl"},
    {"shrsi", kSigned, "shr"},
    {"shrui", kUnsigned, "shr"},
    {"andi", kAsIs, "and"},
    {"ori", kAsIs, "or"},
    {"xori", kAsIs, "xor"},
    {"select", kAsIs, "select"},
    {"addf", kAsIs, "add"},
    {"subf", kAsIs, "minus"},
    {"mulf", kAsIs, "mul"},
    {"divf", kAsIs, "ieee_div"},
    {"remf", kAsIs, "rem"},
    {"negf", kAsIs, "negate"},
    {"minimumf", kAsIs, "minimum"},
    {"maximumf", kAsIs, "maximum"},
    {"minnumf", kAsIs, "minnum"},
    {"maxnumf", kAsIs, "maxnum"},
    {"divsi", kSigned, "", &ArithBuilder::Divide},
    {"divui", kUnsigned, "", &ArithBuilder::Divide},
    {"ceildivsi", kSigned, "add", &ArithBuilder::Divide},
    {"ceildivui", kUnsigned, "add", &ArithBuilder::Divide},
    {"floordivsi", kSigned, "minus", &ArithBuilder::Divide},
    {"cmpi", kAsIs, "", &ArithBuilder::CompareIntegers},
    {"cmpf", kAsIs, "", &ArithBuilder::CompareFloats},
    {"extsi", kSigned, "", &ArithBuilder::Cast},
    {"extui", kUnsigned, "", &ArithBuilder::Cast},
    {"trunci", kAsIs, "", &ArithBuilder::Cast},
    {"index_cast", kSigned, "", &ArithBuilder::Cast},
    {"index_castui", kUnsigned, "", &ArithBuilder::Cast},
    {"sitofp", kSigned, "", &ArithBuilder::Cast},
    {"uitofp", kUnsigned, "", &ArithBuilder::Cast},
    {"fptosi", kSigned, "", &ArithBuilder::Cast},
    {"fptoui", kUnsigned, "", &ArithBuilder::Cast},
    {"extf", kAsIs, "", &ArithBuilder::Cast},
    {"truncf", kAsIs, "", &ArithBuilder::Cast},
    {"bitcast", kAsIs, "", &ArithBuilder::Bitcast},
    {"addui_extended", kUnsigned, "", &ArithBuilder::AddExtended},
    {"mulsi_extended", kSigned, "", &ArithBuilder::MultiplyExtended},
    {"mului_extended", kUnsigned, "", &ArithBuilder::MultiplyExtended},
});

}  // namespace

mlir::FailureOr<Values> LowerArith(mlir::Operation* op) {
  const auto* lowering = std::ranges::find(kLowerings, op->getName().stripDialect(), &Lowering::op);
  if (lowering == kLowerings.end()) {
    return op->emitOpError("is not supported; weft runs all of arith but its scaling ops");
  }
  for (const mlir::TypeRange types :
       {mlir::TypeRange(op->getOperands()), mlir::TypeRange(op->getResults())}) {
    for (const Type type : types) {
      if (!KernelSuffix(type).empty()) continue;
      return op->emitOpError("is not supported on ")
             << type << "; weft runs arith on i1, i8, i16, i32, i64, index, f16, bf16, f32 and f64";
    }
  }
  if (auto truncation = llvm::dyn_cast<arith::TruncFOp>(op)) {
    constexpr auto kNearest = arith::RoundingMode::to_nearest_even;
    if (truncation.getRoundingmode().value_or(kNearest) != kNearest) {
      return op->emitOpError("is supported only with the rounding mode to_nearest_even");
    }
  }
  return (ArithBuilder(op, lowering->sign).*lowering->build)(lowering->argument);
}

}  // namespace weft
