#include <algorithm>
#include <ostream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "weft/compiler/graph/errors.h"
#include "weft/compiler/graph/strides.h"
#include "weft/graph_values.h"

namespace weft::graph {
namespace {

void CheckTypeAndRank(DType type, size_t rank) {
  if (type < WEFT_DTYPE_I1 || type > WEFT_DTYPE_F64) {
    Fail("the elements of a shape must be booleans, integers or floats");
  }
  if (rank > WEFT_MAX_RANK) {
    Fail(absl::StrCat("a shape may have ", WEFT_MAX_RANK, " dimensions, but this has ", rank));
  }
}

std::vector<int64_t> StandardStrides(const std::vector<int64_t>& lengths) {
  const tensor::Dims strides = RowMajorStrides(lengths);
  return {strides.begin(), strides.end()};
}

// Sets `bytes` to what a tensor that is not empty spans. False if that overflows.
bool MeasureBytes(DType type, int64_t elements, std::span<const int64_t> lengths,
                  std::span<const int64_t> strides, int64_t& bytes) {
  int64_t span = 1;
  for (size_t i = 0; i < lengths.size(); ++i) {
    int64_t reach = 0;
    if (__builtin_mul_overflow(lengths[i] - 1, strides[i], &reach) ||
        __builtin_add_overflow(span, reach, &span)) {
      return false;
    }
  }
  return !__builtin_mul_overflow(elements, DTypeSize(type), &bytes) &&
         !__builtin_mul_overflow(span, DTypeSize(type), &bytes);
}

// The type and the rank in one byte, and the lengths in equal parts of the other seven.
uint64_t KeyOf(DType type, std::span<const int64_t> lengths) {
  if (lengths.size() >= 16) return 0;
  uint64_t key = 0;
  for (const int64_t length : lengths) {
    const size_t width = 56 / lengths.size();
    if (length >> width != 0) return 0;
    key = key << width | length;
  }
  return key << 8 | lengths.size() << 4 | type;
}

void AppendDimension(std::string* text, const Dimension& dimension) {
  absl::StrAppend(text, dimension.min);
  if (dimension.min != dimension.max) {
    text->append("..");
    if (dimension.max != Dimension::kUnbounded) absl::StrAppend(text, dimension.max);
  }
}

}  // namespace

Shape::Shape(Layout layout) : layout_(std::make_shared<Layout>(std::move(layout))) {}

Shape::Shape(DType type, Caller caller) : Shape(type, {1}, {0}, caller) {}

// NOLINTNEXTLINE(performance-unnecessary-value-param)
Shape::Shape(DType type, std::vector<int64_t> lengths, Caller caller)
    : Shape(type, lengths, StandardStrides(lengths), caller) {}

Shape::Shape(DType type, std::vector<int64_t> lengths, std::vector<int64_t> strides, Caller caller)
    : Shape(Blame(caller, [&] {
        CheckTypeAndRank(type, lengths.size());
        const int64_t elements = *weft::Shape(lengths).ElementCount();
        if (strides.size() != lengths.size() ||
            std::ranges::any_of(strides, [](int64_t stride) { return stride < 0; })) {
          Fail(absl::StrCat("the lengths ", FormatList(lengths),
                            " need one stride each, not negative, but were given ",
                            FormatList(strides)));
        }
        int64_t bytes = 0;
        if (elements != 0 && !MeasureBytes(type, elements, lengths, strides, bytes)) {
          Fail(absl::StrCat("the size of the shape ", FormatList(lengths), " overflows i64"),
               StatusCode::kOutOfRange);
        }
        const tensor::Dims standard = RowMajorStrides(lengths);
        bool is_standard = true;
        for (size_t i = 0; i < lengths.size() && elements != 0; ++i) {
          is_standard = is_standard && (lengths[i] == 1 || strides[i] == standard[i]);
        }
        return Layout{.key = std::ranges::equal(strides, standard) ? KeyOf(type, lengths) : 0,
                      .type = type,
                      .is_standard = is_standard,
                      .elements = static_cast<size_t>(elements),
                      .bytes = static_cast<size_t>(bytes),
                      .lengths = std::move(lengths),
                      .strides = std::move(strides)};
      })) {}

Shape Shape::Dynamic(DType type, std::vector<Dimension> dimensions, Caller caller) {
  return Blame(caller, [&] {
    CheckTypeAndRank(type, dimensions.size());
    std::vector<int64_t> lengths;
    for (const Dimension& range : dimensions) {
      const auto is_outside = [&](int64_t length) {
        return length < range.min || length > range.max;
      };
      if (range.min < 0 || range.min > range.max ||
          std::ranges::any_of(range.preferred, is_outside)) {
        Fail(absl::StrCat("dimension ", lengths.size(),
                          " needs 0 <= min <= preferred <= max, but has min ", range.min,
                          ", preferred ", FormatList(range.preferred), " and max ", range.max));
      }
      lengths.push_back(range.min == range.max ? range.min : kDynamic);
    }
    if (std::ranges::count(lengths, kDynamic) == 0) return Shape(type, std::move(lengths), caller);
    return Shape(
        Layout{.type = type, .lengths = std::move(lengths), .ranges = std::move(dimensions)});
  });
}

Shape Shape::Tuple(std::vector<Shape> members) {
  return Shape(Layout{.members = std::move(members)});
}

std::vector<Dimension> Shape::dimensions() const {
  if (is_dynamic()) return layout_->ranges;
  std::vector<Dimension> fixed;
  for (const int64_t length : lengths()) fixed.push_back({length, length});
  return fixed;
}

size_t Shape::Index(const std::vector<int64_t>& position, Caller caller) const {
  return Blame(caller, [&] {
    const auto is_within = [](int64_t at, int64_t length) { return at >= 0 && at < length; };
    if (is_tuple() || !std::ranges::equal(position, lengths(), is_within)) {
      Fail(absl::StrCat(ToString(), " has no element at ", FormatList(position)),
           StatusCode::kOutOfRange);
    }
    size_t index = 0;
    for (size_t i = 0; i < rank(); ++i) index += position[i] * strides()[i];
    return index;
  });
}

bool Shape::AcceptsByParts(const Shape& given) const {
  const Layout& mine = *layout_;
  const Layout& theirs = *given.layout_;
  const size_t count = mine.lengths.size();
  if (mine.type != theirs.type || count != theirs.lengths.size() || given.is_dynamic())
    return false;
  if (is_dynamic()) {
    return std::ranges::equal(mine.ranges, theirs.lengths, [](const Dimension& range, int64_t n) {
      return n >= range.min && n <= range.max;
    });
  }
  // One loop, since two calls of memcmp would be a good part of a small evaluation.
  for (size_t i = 0; i < count; ++i) {
    if (mine.lengths[i] != theirs.lengths[i] || mine.strides[i] != theirs.strides[i]) return false;
  }
  return !is_tuple();
}

std::string Shape::ToString() const {
  if (is_tuple()) {
    return absl::StrCat("(", absl::StrJoin(members(), ", ", absl::StreamFormatter()), ")");
  }
  if (is_scalar()) return absl::StrCat(DTypeName(type()), " scalar");
  std::string text =
      absl::StrCat(DTypeName(type()), "[", absl::StrJoin(dimensions(), ", ", AppendDimension), "]");
  if (!is_dynamic() && strides() != StandardStrides(lengths())) {
    absl::StrAppend(&text, " strides ", FormatList(strides()));
  }
  return text;
}

bool Shape::operator==(const Shape& other) const {
  return type() == other.type() && lengths() == other.lengths() && strides() == other.strides() &&
         layout_->ranges == other.layout_->ranges && members() == other.members();
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << shape.ToString(); }

}  // namespace weft::graph
