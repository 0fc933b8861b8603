// Chooses devices so that few values have to cross between them.
#ifndef WEFT_COMPILER_PLACEMENT_LABELS_H_
#define WEFT_COMPILER_PLACEMENT_LABELS_H_

#include <cstdint>
#include <span>
#include <vector>

namespace weft::placement {

using Node = uint32_t;
using Label = int64_t;
inline constexpr Label kFree = INT64_MIN;

// The nodes that make and read one value. Each label among them, but one, costs its weight.
struct Net {
  std::vector<Node> nodes;
  uint64_t weight = 1;
};

// Replaces each kFree in `labels`, which has one for each node. The cheapest choice is NP-hard to
// find, so each connected group of free nodes takes the better of two, in near-linear time: the
// best single label for all, or for each the nearest fixed one. With none in reach, `fallback`.
void ChooseLabels(std::span<Label> labels, std::span<const Net> nets, Label fallback);

}  // namespace weft::placement

#endif  // WEFT_COMPILER_PLACEMENT_LABELS_H_
