// What goes into and comes out of a tensor program: shapes, and arguments that have them.
#ifndef WEFT_GRAPH_VALUES_H_
#define WEFT_GRAPH_VALUES_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <limits>
#include <memory>
#include <source_location>
#include <span>
#include <string>
#include <vector>

#include "weft/abi.h"
#include "weft/status.h"
#include "weft/tensor.h"
#include "weft/types.h"

namespace weft::graph {

// Every mistake throws StatusError, located at the call that made it. Leave this argument out,
// unless you wrap the builder and want to blame your own caller.
using Caller = std::source_location;

// The lengths that a dimension may have, both ends included.
struct Dimension {
  static constexpr int64_t kUnbounded = std::numeric_limits<int64_t>::max();
  friend bool operator==(const Dimension&, const Dimension&) = default;

  int64_t min = 0;
  int64_t max = kUnbounded;
  std::vector<int64_t> preferred = {};  // Lengths that are expected. They are kept, as a note.
};

// An element type with lengths and strides, or with ranges of lengths; or a tuple of shapes.
// It is immutable, and cheap to copy.
class WEFT_EXPORT Shape {
 public:
  // The length of a dimension whose range has more than one.
  static constexpr int64_t kDynamic = -1;

  // A scalar, which has lengths {1} and strides {0}.
  explicit Shape(DType type, Caller caller = Caller::current());
  // Row-major.
  Shape(DType type, std::vector<int64_t> lengths, Caller caller = Caller::current());
  Shape(DType type, std::initializer_list<int64_t> lengths, Caller caller = Caller::current())
      : Shape(type, std::vector(lengths), caller) {}
  // Strides count elements, and none is negative.
  Shape(DType type, std::vector<int64_t> lengths, std::vector<int64_t> strides,
        Caller caller = Caller::current());
  static Shape Dynamic(DType type, std::vector<Dimension> dimensions,
                       Caller caller = Caller::current());
  static Shape Tuple(std::vector<Shape> members);

  // There is no moving, which would leave a shape with nothing to describe.
  Shape(const Shape&) = default;
  Shape& operator=(const Shape&) = default;

  // WEFT_DTYPE_NONE for a tuple.
  DType type() const { return layout_->type; }
  size_t rank() const { return layout_->lengths.size(); }
  const std::vector<int64_t>& lengths() const { return layout_->lengths; }
  // Empty if it is dynamic.
  const std::vector<int64_t>& strides() const { return layout_->strides; }
  std::vector<Dimension> dimensions() const;
  const std::vector<Shape>& members() const { return layout_->members; }

  bool is_tuple() const { return type() == WEFT_DTYPE_NONE; }
  bool is_dynamic() const { return !layout_->ranges.empty(); }
  bool is_scalar() const { return rank() == 1 && elements() == 1 && strides()[0] == 0; }
  // Whether the elements lie in row-major order with no gaps.
  bool is_standard() const { return layout_->is_standard; }

  // These two are 0 if it is dynamic or a tuple. The bytes run from the first element to the last.
  size_t elements() const { return layout_->elements; }
  size_t bytes() const { return layout_->bytes; }
  // How many elements from the start the one at `position` is stored.
  size_t Index(const std::vector<int64_t>& position, Caller caller = Caller::current()) const;

  // Whether an argument of shape `given` may be passed for a parameter of this shape.
  bool Accepts(const Shape& given) const {
    return (layout_->key != 0 && layout_->key == given.layout_->key) || AcceptsByParts(given);
  }

  // For instance "f32[2, 3]", "f32[2, 3] strides [1, 2]", "f32[1..8, 3]" or "f32 scalar".
  std::string ToString() const;
  // Strides count, so a scalar differs from a shape of lengths {1}.
  bool operator==(const Shape& other) const;

 private:
  struct Layout {
    uint64_t key = 0;  // The whole of a small row-major shape, so that one comparison does. Else 0.
    DType type = WEFT_DTYPE_NONE;
    bool is_standard = false;
    size_t elements = 0;
    size_t bytes = 0;
    std::vector<int64_t> lengths;
    std::vector<int64_t> strides;
    std::vector<Dimension> ranges;  // Only if it is dynamic.
    std::vector<Shape> members;
  };
  explicit Shape(Layout layout);
  bool AcceptsByParts(const Shape& given) const;

  std::shared_ptr<const Layout> layout_;
};

// Elements in host memory, with a shape that is neither dynamic nor a tuple. Copies share them.
class WEFT_EXPORT Argument {
 public:
  // Allocates zeros.
  explicit Argument(const Shape& shape, Caller caller = Caller::current());
  // Borrows the shape's bytes at `data`.
  Argument(const Shape& shape, void* data, Caller caller = Caller::current());
  // Shares the tensor's elements.
  explicit Argument(Tensor tensor, Caller caller = Caller::current());
  // Copies values, given in row-major order: Argument::Of<float>({2, 2}, {1, 2, 3, 4}).
  template <typename T>
  static Argument Of(const weft::Shape& lengths, std::initializer_list<T> values) {
    return Argument(Tensor::Of(lengths, values));
  }
  // The same values for the same seed. Floats are sixteenths in [-1, 1); integers are in [-16, 16),
  // or [0, 32) if unsigned.
  static Argument Generate(const Shape& shape, uint64_t seed = 0,
                           Caller caller = Caller::current());

  Argument(const Argument&) = default;
  Argument& operator=(const Argument&) = default;

  const Shape& shape() const { return shape_; }
  void* data() const { return tensor_.data(); }

  // The elements in row-major order. The tensor shares them if the shape is standard.
  Tensor ToTensor() const;
  template <typename T>
  std::vector<T> ToVector() const {
    const Tensor tensor = ToTensor();
    const std::span<const T> elements = tensor.Elements<const T>();
    return {elements.begin(), elements.end()};
  }

  // Needs equal shapes. Finite floats may be one step of rounding apart; an infinity equals only
  // itself, and NaN equals nothing.
  bool operator==(const Argument& other) const;

 private:
  friend class Evaluator;
  Argument(const Shape& shape, Tensor tensor) : shape_(shape), tensor_(std::move(tensor)) {}

  Shape shape_;
  Tensor tensor_;  // Its elements are where `shape_` says, so it may not be row-major.
};

WEFT_EXPORT std::ostream& operator<<(std::ostream& out, const Shape& shape);
// Writes the shape and the first elements.
WEFT_EXPORT std::ostream& operator<<(std::ostream& out, const Argument& argument);

}  // namespace weft::graph

#endif  // WEFT_GRAPH_VALUES_H_
