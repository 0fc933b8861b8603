// Times several things in turn, so that a machine's slow moments fall on all of them alike.
#ifndef WEFT_BENCHMARKS_RACE_H_
#define WEFT_BENCHMARKS_RACE_H_

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

namespace weft::bench {

// Does its work `runs` times, each on the result of the one before, and gives the last result.
using Runner = std::function<uint32_t(int32_t runs, uint32_t input)>;

inline double SecondsFor(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Takes one measurement.
using Timing = std::function<double()>;

// The median of each over `rounds` turns.
inline std::vector<double> Medians(const std::vector<Timing>& timings, int rounds) {
  std::vector<std::vector<double>> samples(timings.size());
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < timings.size(); ++i) {
      // Lets the last one's idle threads stop spinning.
      std::this_thread::sleep_for(std::chrono::milliseconds(3));
      samples[i].push_back(timings[i]());
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& times : samples) {
    std::ranges::sort(times);
    medians.push_back(times[times.size() / 2]);
  }
  return medians;
}

// For each runner, the median time of one run over `rounds` turns of about 20 ms, in nanoseconds.
inline std::vector<double> Race(const std::vector<Runner>& runners, int rounds) {
  constexpr double kTurn = 0.02;
  std::vector<int32_t> runs(runners.size(), 1);
  const auto turn = [&](size_t i) { return SecondsFor([&] { runners[i](runs[i], 7); }) / runs[i]; };
  for (size_t i = 0; i < runners.size(); ++i) {
    for (int warm_up = 0; warm_up < 4; ++warm_up)
      runs[i] = std::max(1, static_cast<int32_t>(kTurn / turn(i)));
  }
  std::vector<Timing> timings;
  for (size_t i = 0; i < runners.size(); ++i)
    timings.emplace_back([&, i] { return turn(i) * 1e9; });
  return Medians(timings, rounds);
}

}  // namespace weft::bench

#endif  // WEFT_BENCHMARKS_RACE_H_
