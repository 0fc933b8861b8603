#ifndef WEFT_COMPILER_PLACEMENT_DISJOINT_SETS_H_
#define WEFT_COMPILER_PLACEMENT_DISJOINT_SETS_H_

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <vector>

namespace weft::placement {

// Union-find over the numbers below `size`. LLVM's IntEqClasses does not shorten paths on a lookup.
class DisjointSets {
 public:
  explicit DisjointSets(size_t size) : parents_(size) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  // The least member of the set.
  size_t Find(size_t member) {
    while (parents_[member] != member) {
      parents_[member] = parents_[parents_[member]];
      member = parents_[member];
    }
    return member;
  }

  void Join(size_t a, size_t b) {
    const auto [least, other] = std::minmax({Find(a), Find(b)});
    parents_[other] = least;
  }

 private:
  std::vector<size_t> parents_;
};

}  // namespace weft::placement

#endif  // WEFT_COMPILER_PLACEMENT_DISJOINT_SETS_H_
