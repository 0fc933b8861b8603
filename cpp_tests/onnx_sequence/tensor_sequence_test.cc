#include <gtest/gtest.h>

#include <cstdint>
#include <numeric>
#include <thread>
#include <vector>

#include "weft/onnx_sequence.h"

namespace weft {
namespace {

std::vector<int32_t> Numbers(const TensorSequence& sequence) {
  std::vector<int32_t> numbers;
  for (const Tensor& tensor : sequence.ToVector()) numbers.push_back(tensor.Elements<int32_t>()[0]);
  return numbers;
}

TEST(TensorSequenceTest, ThreadsThatExtendOneSequenceSeeOnlyTheirOwnTensors) {
  constexpr int32_t kThreads = 4;
  constexpr int32_t kAppends = 200;
  const TensorSequence shared = TensorSequence().Appended(Tensor::Of<int32_t>({}, {-1}));
  std::vector<TensorSequence> extended(kThreads, shared);
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int32_t id = 0; id < kThreads; ++id) {
      threads.emplace_back([&own = extended[id], id] {
        for (int32_t i = 0; i < kAppends; ++i)
          own = own.Appended(Tensor::Of<int32_t>({}, {(id * kAppends) + i}));
      });
    }
  }

  EXPECT_EQ(Numbers(shared), std::vector{-1});
  for (int32_t id = 0; id < kThreads; ++id) {
    std::vector<int32_t> expected(1 + kAppends, -1);
    std::iota(expected.begin() + 1, expected.end(), id * kAppends);
    EXPECT_EQ(Numbers(extended[id]), expected);
  }
}

}  // namespace
}  // namespace weft
