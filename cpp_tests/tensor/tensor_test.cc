// Shape, Tensor, and the kernels that work on them.
#include "weft/tensor.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "weft/cpp_tests/support/run_kernel.h"
#include "weft/float16.h"

namespace weft {
namespace {

using testing::_;
using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

constexpr int64_t kHuge = int64_t{1} << 40;

TEST(ShapeTest, CountsElementsWithoutOverflow) {
  EXPECT_THAT(Shape().ElementCount(), IsOkAndHolds(1));
  EXPECT_THAT(Shape({2, 3}).ElementCount(), IsOkAndHolds(6));
  EXPECT_THAT(Shape({kHuge, kHuge, 0}).ElementCount(), IsOkAndHolds(0));
  EXPECT_THAT(Shape({kHuge, kHuge}).ElementCount(), StatusIs(StatusCode::kOutOfRange, _));
}

TEST(ShapeTest, RankIsPartOfEquality) {
  EXPECT_EQ(Shape({2, 0}), Shape({2, 0}));
  EXPECT_NE(Shape({2, 0}), Shape({2}));
}

TEST(ShapeTest, RefusesBadExtents) {
  EXPECT_THAT([] { Shape({1, -1}); }, ThrowsMessage<StatusError>(HasSubstr("[1, -1]")));
  EXPECT_EQ(Shape(std::vector<int64_t>(16)).rank(), 16);
  EXPECT_THAT([] { Shape(std::vector<int64_t>(17)); },
              ThrowsMessage<StatusError>(HasSubstr("has 17")));
}

TEST(TensorTest, CopiesShareTheirElements) {
  const Tensor tensor = Tensor::Of<int32_t>({2}, {1, 2});
  Tensor(tensor).Elements<int32_t>()[1] = 9;
  EXPECT_THAT(tensor, TensorIs<int32_t>({2}, ElementsAre(1, 9)));
}

TEST(TensorTest, WrapsMemoryAndKeepsItAlive) {
  const Result<Tensor> tensor = Tensor::Wrap(WEFT_DTYPE_F64, {}, std::make_shared<double>(2.5));
  EXPECT_THAT(tensor, IsOkAndHolds(TensorIs<double>({}, ElementsAre(2.5))));
  EXPECT_THAT(Tensor::Wrap(WEFT_DTYPE_F64, {1}, nullptr),
              StatusIs(StatusCode::kInvalidArgument, _));
  EXPECT_THAT(Tensor::Wrap(WEFT_DTYPE_NONE, {0}, nullptr),
              StatusIs(StatusCode::kInvalidArgument, _));
  EXPECT_THAT(Tensor::Wrap(WEFT_DTYPE_F64, {INT64_MAX / 4}, nullptr),
              StatusIs(StatusCode::kOutOfRange, _));
}

TEST(TensorTest, ChecksTypeAndCount) {
  EXPECT_THAT([] { Tensor::Of<float>({2, 2}, {1}); },
              ThrowsMessage<StatusError>(HasSubstr("needs 4 values")));
  EXPECT_THAT(
      [] { Tensor().Elements<const int32_t>(); },
      ThrowsMessage<StatusError>("expected a tensor of i32, found one of f32 with shape [0]"));
}

TEST(TensorTest, EqualityIsOfNumbers) {
  EXPECT_EQ(Tensor::Of<float>({1}, {0.0F}), Tensor::Of<float>({1}, {-0.0F}));
  EXPECT_EQ(Tensor::Of<Half>({1}, {Half{0}}), Tensor::Of<Half>({1}, {Half{0x8000}}));
  EXPECT_NE(Tensor::Of<float>({1}, {NAN}), Tensor::Of<float>({1}, {NAN}));
  EXPECT_NE(Tensor::Of<int32_t>({1}, {1}), Tensor::Of<uint32_t>({1}, {1}));
  EXPECT_NE(Tensor::Of<int32_t>({1}, {1}), Tensor::Of<int32_t>({}, {1}));
  EXPECT_NE(Tensor::Of<std::string>({1}, {"a"}), Tensor::Of<std::string>({1}, {"b"}));
}

TEST(TensorTest, PrintsItself) {
  EXPECT_EQ(testing::PrintToString(Tensor::Of<int8_t>({2}, {65, -1})),
            "i8 with shape [2]: [65, -1]");
}

TEST(ShapeKernelsTest, BuildReadAndPrint) {
  EXPECT_EQ(KernelRunner("ts.build_shape").AddArrayAttribute<int64_t>({}).RunAndGetResult<Shape>(),
            Shape());
  EXPECT_EQ(Eval<int64_t>("ts.get_dimension", Shape{4, 5}, 1), 5);
  EXPECT_EQ(Eval<int64_t>("ts.get_num_elements", Shape{4, 5}), 20);
  EXPECT_FALSE(Eval<bool>("ts.equal_shape", Shape{4, 5}, Shape{5, 4}));
  EXPECT_EQ(PrintedBy("ts.print_shape", Shape{4, 5}), "shape = [4, 5]\n");
}

TEST(ShapeKernelsTest, BadInputFails) {
  for (const int32_t index : {-1, 1}) {
    EXPECT_THAT(KernelRunner("ts.get_dimension").SetArgs(Shape{4}, index).TryRun(1),
                StatusIs(StatusCode::kOutOfRange, HasSubstr("[4]")));
  }
  const auto invalid = [](const char* part) {
    return StatusIs(StatusCode::kInvalidArgument, HasSubstr(part));
  };
  EXPECT_THAT(KernelRunner("ts.build_shape").AddArrayAttribute<int64_t>({-1}).TryRun(1),
              invalid("negative"));
  EXPECT_THAT(KernelRunner("ts.build_partial_shape").AddArrayAttribute<int64_t>({-2}).TryRun(1),
              invalid("below -1"));
  EXPECT_THAT(KernelRunner("ts.as_fixed_rank_shape.2").SetArgs(Shape{4}).TryRun(1),
              invalid("rank 2, found [4]"));
}

TEST(HostTensorKernelsTest, ANewTensorIsZeroedAlignedAndOutlivesItsHost) {
  const Tensor tensor = KernelRunner("tfrt_dht.create_uninitialized_tensor.i64.2")
                            .AddArrayAttribute<int64_t>({3, 5})
                            .RunAndGetResult<Tensor>();
  EXPECT_THAT(tensor, TensorIs<int64_t>({3, 5}, Each(0)));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(tensor.data()) % Tensor::kAlignment, 0);
}

TEST(HostTensorKernelsTest, CreationChecksItsShape) {
  const auto create = [](std::vector<int64_t> extents) {
    return KernelRunner("tfrt_dht.create_uninitialized_tensor.bool.2")
        .AddArrayAttribute<int64_t>(extents)
        .TryRunAndGetResult<Tensor>();
  };
  EXPECT_THAT(create({kHuge, 0}), IsOkAndHolds(TensorIs<bool>({kHuge, 0}, IsEmpty())));
  EXPECT_THAT(create({kHuge, kHuge}), StatusIs(StatusCode::kInternal, "Cannot allocate tensor"));
  EXPECT_THAT(create({2}), StatusIs(StatusCode::kInvalidArgument, HasSubstr("rank 2")));
}

TEST(HostTensorKernelsTest, WritesInPlace) {
  using Complex = std::complex<float>;
  const Tensor reals = Tensor::Of<float>({2}, {0, 0});
  KernelRunner("tfrt_dht.fill_tensor_with_constant.f32")
      .SetArgs(reals, Chain())
      .AddAttribute(1.5F)
      .Run(1);
  EXPECT_THAT(reals, TensorIs<float>({2}, ElementsAre(1.5, 1.5)));

  const Tensor complexes = Tensor::Of<Complex>({2}, {0, 0});
  KernelRunner("tfrt_dht.fill_tensor_with_constant.complex64")
      .SetArgs(complexes)
      .AddArrayAttribute<float>({7, 8})
      .Run(1);
  EXPECT_THAT(complexes, TensorIs<Complex>({2}, Each(Complex(7, 8))));
  KernelRunner("tfrt_dht.set_tensor_with_constant_values.complex64")
      .SetArgs(complexes)
      .AddArrayAttribute<float>({1, 2, 3, 4})
      .Run(1);
  EXPECT_THAT(complexes, TensorIs<Complex>({2}, ElementsAre(Complex(1, 2), Complex(3, 4))));
}

TEST(HostTensorKernelsTest, WritingChecksTypeAndCount) {
  const auto set = [](const Tensor& tensor) {
    return KernelRunner("tfrt_dht.set_tensor_with_constant_values.i32")
        .SetArgs(tensor)
        .AddArrayAttribute<int32_t>({1, 2})
        .TryRun(1);
  };
  EXPECT_THAT(set(Tensor::Of<int32_t>({1}, {0})),
              StatusIs(StatusCode::kInternal,
                       "Incorrect number of values for the tensor: 2, but expected 1"));
  EXPECT_THAT(set(Tensor::Of<int8_t>({2}, {0, 0})),
              StatusIs(StatusCode::kInvalidArgument, HasSubstr("i8")));
}

TEST(HostTensorKernelsTest, CreatesStrings) {
  const std::string text(100, 'x');
  const auto create = [&](int64_t count) {
    KernelRunner runner("tfrt_sht.create_tensor");
    return runner.AddArrayAttribute<int64_t>({count})
        .AddArrayAttribute<std::string>({"a", text})
        .TryRunAndGetResult<Tensor>();
  };
  EXPECT_THAT(create(2), IsOkAndHolds(TensorIs<std::string>({2}, ElementsAre("a", text))));
  EXPECT_THAT(create(kHuge), StatusIs(StatusCode::kInternal, "Shape mismatch"));
}

TEST(HostTensorKernelsTest, PrintsAsTfrtDoes) {
  const auto print = [](const Tensor& tensor) {
    return PrintedBy("tfrt_dht.print_tensor", tensor);
  };
  EXPECT_EQ(print(Tensor::Of<uint8_t>({2}, {7, 200})),
            "DenseHostTensor dtype = u8, shape = [2], values = [7, 200]\n");
  EXPECT_EQ(print(Tensor::Of<bool>({}, {true})),
            "DenseHostTensor dtype = i1, shape = [], values = [1]\n");
  EXPECT_EQ(print(Tensor::Of<Half>({1}, {RoundTo<Half>(0.5)})),
            "DenseHostTensor dtype = f16, shape = [1], values = [5.000000e-01]\n");
  EXPECT_EQ(print(Tensor::Of<std::string>({1}, {"a\"b"})),
            "StringHostTensor shape = [1], values = [\"a\"b\"]\n");
  EXPECT_THAT(print(Tensor::Of<int32_t>({16}, std::vector<int32_t>(16))), EndsWith("0, 0]\n"));
  EXPECT_THAT(print(Tensor::Of<int32_t>({17}, std::vector<int32_t>(17))), EndsWith("0, ... ]\n"));
  EXPECT_THAT(print(Tensor::Of<std::string>({32}, std::vector<std::string>(32))),
              EndsWith("\"\"]\n"));
  EXPECT_THAT(print(Tensor::Of<std::string>({33}, std::vector<std::string>(33))),
              EndsWith("\"\", ... ]\n"));
}

}  // namespace
}  // namespace weft
