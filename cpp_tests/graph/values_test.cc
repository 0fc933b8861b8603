// Shapes, arguments and attribute text; and the helpers of support.h, which convert between them.
#include <cmath>
#include <set>

#include "cpp_tests/graph/support.h"
#include "weft/float16.h"

namespace weft::graph {
namespace {

template <typename Visit>
void WithType(DType type, Visit visit) {
  [&]<typename... Ts>(Ts... zeros) { ((kDTypeOf<Ts> == type ? visit(zeros) : void()), ...); }(
      bool{}, int8_t{}, int16_t{}, int32_t{}, int64_t{}, uint8_t{}, uint16_t{}, uint32_t{},
      uint64_t{}, Half{}, BFloat16{}, float{}, double{});
}

}  // namespace

Argument Make(const Shape& shape, const Numbers& numbers) {
  EXPECT_EQ(numbers.size(), shape.elements());
  const Argument argument(shape);
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    size_t index = i;
    if (!shape.is_standard()) {
      const int64_t width = shape.lengths().back();
      index = shape.Index(shape.rank() == 1 ? Lengths{i} : Lengths{i / width, i % width});
    }
    WithType(shape.type(), [&]<typename T>(T /*zero*/) {
      if constexpr (Float16<T>) {
        static_cast<T*>(argument.data())[index] = RoundTo<T>(numbers[i]);
      } else {
        static_cast<T*>(argument.data())[index] = static_cast<T>(numbers[i]);
      }
    });
  }
  return argument;
}

Numbers NumbersOf(const Argument& argument) {
  const Tensor tensor = argument.ToTensor();
  Numbers numbers(tensor.size());
  WithType(tensor.dtype(), [&]<typename T>(T /*zero*/) {
    for (size_t i = 0; i < numbers.size(); ++i)
      numbers[i] = Widen(static_cast<T*>(tensor.data())[i]);
  });
  return numbers;
}

namespace {

TEST(ShapeTest, StridesAreRowMajorUnlessGiven) {
  const Shape shape(kF32, {2, 3, 4});
  EXPECT_EQ(shape.strides(), (Lengths{12, 4, 1}));
  EXPECT_TRUE(shape.is_standard());
  EXPECT_EQ(shape.Index({1, 2, 3}), 23);

  const Shape padded(kF32, {2, 3}, {5, 1});
  EXPECT_FALSE(padded.is_standard());
  EXPECT_EQ(padded.elements(), 6);
  EXPECT_EQ(padded.bytes(), 32);
  EXPECT_EQ(padded.ToString(), "f32[2, 3] strides [5, 1]");
  EXPECT_NE(padded, Shape(kF32, {2, 3}));
  EXPECT_EQ(Shape(kF32, {4, 0}).bytes(), 0);
}

TEST(ShapeTest, AScalarDiffersFromOneElement) {
  EXPECT_EQ(Shape(kBool), Shape(kBool, {1}, {0}));
  EXPECT_NE(Shape(kBool), Shape(kBool, {1}));
  EXPECT_EQ(Shape(kBool, {}).rank(), 0);
}

TEST(ShapeTest, ADynamicShapeAcceptsItsRange) {
  const Shape shape = Shape::Dynamic(kF32, {{1, 8, {4}}, {3, 3}});
  EXPECT_EQ(shape.ToString(), "f32[1..8, 3]");
  EXPECT_EQ(shape.lengths(), (Lengths{Shape::kDynamic, 3}));
  for (const int64_t rows : {0, 1, 8, 9}) {
    EXPECT_EQ(shape.Accepts(Shape(kF32, {rows, 3})), rows == 1 || rows == 8);
  }
  EXPECT_EQ(Shape::Dynamic(kF32, {{3, 3}}), Shape(kF32, {3}));
}

TEST(ShapeTest, AStaticShapeAcceptsOnlyItself) {
  const std::vector<Shape> shapes = {Shape(kF32),
                                     Shape(kF32, {}),
                                     Shape(kF32, {0}),
                                     Shape(kF32, {1}),
                                     Shape(kI32, {1}),
                                     Shape(kF32, {0, 1}),
                                     Shape(kF32, {1, 0}),
                                     Shape(kF32, {0, 1 << 28}),
                                     Shape(kF32, {1, 1}),
                                     Shape(kF32, {1, 1}, {2, 1}),
                                     Shape(kF32, Lengths(16, 1))};
  for (const Shape& a : shapes) {
    for (const Shape& b : shapes) EXPECT_EQ(a.Accepts(b), &a == &b) << a << " and " << b;
  }
}

TEST(ShapeTest, RefusesWhatDescribesNoMemory) {
  constexpr int64_t kHuge = int64_t{1} << 62;
  EXPECT_REFUSED(Shape(kF32, {2, -1}), "values_test.cc:");
  EXPECT_REFUSED(Shape(kF32, {2, 2}, {1}), "need one stride each");
  EXPECT_REFUSED(Shape(kF32, {2}, {-1}), "not negative");
  EXPECT_REFUSED(Shape(kF32, {kHuge, kHuge}), "overflows");
  EXPECT_REFUSED(Shape(kF32, {kHuge}), "overflows");
  EXPECT_REFUSED(Shape(kF32, {3}, {kHuge}), "overflows");
  EXPECT_REFUSED(Shape(kF32, Lengths(17, 1)), "may have 16 dimensions");
  EXPECT_REFUSED(Shape(WEFT_DTYPE_STRING, {1}), "booleans, integers or floats");
  EXPECT_REFUSED(Shape::Dynamic(kF32, {{4, 2}}), "0 <= min");
  EXPECT_REFUSED(Shape(kF32, {2}).Index({2}), "has no element at [2]");
  EXPECT_REFUSED(Argument(Shape::Dynamic(kF32, {{1, 2}})), "fixed lengths");
  EXPECT_REFUSED(Argument(Shape(kF32, {2}), nullptr), "no elements were given");
  alignas(4) std::array<char, 8> bytes{};
  EXPECT_REFUSED(Argument(Shape(kF32, {1}), &bytes[1]), "not aligned");
}

TEST(ArgumentTest, BorrowsStridedMemory) {
  std::array<int32_t, 6> memory = {1, 2, 3, 4, 5, 6};
  const Argument transposed(Shape(kI32, {3, 2}, {1, 3}), memory.data());
  memory[0] = 9;
  EXPECT_EQ(transposed.ToVector<int32_t>(), (std::vector{9, 4, 2, 5, 3, 6}));
  EXPECT_EQ(NumbersOf(Argument(Shape(kI32, {2, 2, 2}, {3, 0, 1}), memory.data())),
            (Numbers{9, 2, 9, 2, 4, 5, 4, 5}));
  EXPECT_EQ(NumbersOf(Argument(Shape(kI32, {2}))), (Numbers{0, 0}));
}

TEST(ArgumentTest, GeneratesRepeatableSixteenths) {
  for (const DType type : {WEFT_DTYPE_F16, WEFT_DTYPE_BF16, kF32, WEFT_DTYPE_F64}) {
    const Shape shape(type, {40, 25});
    const Numbers numbers = NumbersOf(Argument::Generate(shape, 7));
    std::set<double> sixteenths;
    for (int i = -16; i < 16; ++i) sixteenths.insert(i / 16.0);
    EXPECT_EQ(std::set(numbers.begin(), numbers.end()), sixteenths);
    EXPECT_EQ(NumbersOf(Argument::Generate(Shape(type, {40, 25}, {1, 40}), 7)), numbers);
    EXPECT_NE(Argument::Generate(shape, 8), Argument::Generate(shape, 7));
  }
}

TEST(ArgumentTest, EqualityAllowsOneStepOfRoundingAndInfinityEqualsItself) {
  const auto equal = [](double a, double b, DType type = kF32) {
    return Make(Shape(type), {a}) == Make(Shape(type), {b});
  };
  EXPECT_TRUE(equal(1, 1 + 0x1p-23));
  EXPECT_FALSE(equal(1, 1 + 0x1p-22));
  EXPECT_TRUE(equal(1, 1 + 0x1p-10, WEFT_DTYPE_F16));
  EXPECT_TRUE(equal(0.0, -0.0));
  EXPECT_FALSE(equal(1, -1));
  EXPECT_FALSE(equal(1, 2, kI32));
  for (const DType type : {WEFT_DTYPE_F16, WEFT_DTYPE_BF16, kF32, WEFT_DTYPE_F64}) {
    EXPECT_TRUE(equal(kInf, kInf, type));
    EXPECT_FALSE(equal(kInf, -kInf, type));
    EXPECT_FALSE(equal(NAN, NAN, type));
  }
  EXPECT_FALSE(equal(kInf, std::numeric_limits<float>::max()));
  EXPECT_NE(Make(Shape(kF32), {1}), Make(Shape(kF32, {1}), {1}));
}

TEST(OperationTest, ErrorsPointIntoTheText) {
  EXPECT_REFUSED(Operation("slice", "{starts: [0], # first\n axs: [0]}"),
                 "'slice': unknown attribute 'axs'; did you mean 'axes'?\n   axs: [0]}\n   ^");
  const std::vector<std::array<const char*, 3>> cases = {
      {"concat", "{axis: %n%s}", "expected a value\n  {axis: %n%s}\n         ^"},
      {"concat", "axis: 1", "expected '{'"},
      {"concat", "{axis 1}", "expected ':'"},
      {"concat", "{axis: 1", "expected ',' or '}'"},
      {"concat", "{axis: 1} x", "expected nothing after"},
      {"concat", "{axis: 1, axis: 2}", "given twice"},
      {"concat", "{axis: 12abc}", "expected an integer"},
      {"concat", "{axis: 1.5}", "expected an integer"},
      {"concat", "{axis: [1]}", "expected an integer"},
      {"concat", "{axis: 99999999999999999999}", "out of range"},
      {"concat", "{\"axis: 1}", "never closed"},
      {"reshape", "{dims: 4}", "expected a list"},
      {"reshape", "{dims: [[4]]}", "expected a number or a word"},
      {"reshape", "", "needs the attribute 'dims'"},
      {"relu", "{alpha: 1}", "it takes none"},
      {"pad", "{pads: [], mode: 3}", "expected one of constant (0), reflect (1), edge (2)"},
      {"convert", "{target_type: 12}", "uint64 (11)"},
  };
  for (const auto& c : cases) EXPECT_REFUSED(Operation(c[0], c[1]), c[2]);
}

}  // namespace
}  // namespace weft::graph
