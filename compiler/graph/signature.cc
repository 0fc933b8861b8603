#include "weft/compiler/graph/signature.h"

#include <optional>

#include "absl/strings/str_cat.h"
#include "weft/compiler/graph/attribute_text.h"
#include "weft/compiler/graph/errors.h"
#include "weft/executor/tensor_arguments.h"

namespace weft::graph {
namespace {

std::string PreferredKey(size_t axis) { return absl::StrCat("preferred_", axis); }

Shape ApplyLabel(const Shape& plain, const AttributeText& label) {
  const auto list = [&](std::string_view key) {
    const AttributeText::Value* value = label.Find(key);
    return value == nullptr ? std::vector<int64_t>() : label.ToIntegers(*value);
  };
  if (label.Find("strides") != nullptr)
    return {plain.type(), plain.lengths(), list("strides"), Caller()};
  const std::vector<int64_t> least = list("min");
  const std::vector<int64_t> most = list("max");
  std::vector<Dimension> ranges;
  for (size_t i = 0; i < std::min(least.size(), most.size()); ++i) {
    ranges.push_back({least[i], most[i], list(PreferredKey(i))});
  }
  return Shape::Dynamic(plain.type(), std::move(ranges), Caller());
}

Shape ReadShape(std::string_view type, std::string_view label) {
  const std::optional<TensorArgument> parsed = TensorArgument::Parse(0, type);
  if (!parsed) Fail(absl::StrCat("@main must take and return ranked tensors, not ", type));
  const Shape plain = ShapeOf({parsed->dtype, {parsed->extents.begin(), parsed->extents.end()}});
  if (label.empty()) return plain;
  const Shape shape = ApplyLabel(plain, AttributeText(label));
  if (shape.lengths() != plain.lengths()) {
    Fail(absl::StrCat("the weft.shape ", label, " does not suit ", type));
  }
  return shape;
}

}  // namespace

void Signature::AddParameter(std::string_view name, std::string_view type, std::string_view label) {
  parameters.emplace_back(name.empty() ? absl::StrCat("arg", parameters.size()) : std::string(name),
                          ReadShape(type, label));
}

void Signature::AddOutput(std::string_view type, std::string_view label) {
  outputs.push_back(WithoutStrides(ReadShape(type, label)));
}

std::string LabelOf(const Shape& shape) {
  if (shape.is_tuple() || shape == ShapeOf(TypeOf(shape))) return "";
  if (!shape.is_dynamic()) return absl::StrCat("{strides: ", FormatList(shape.strides()), "}");
  std::vector<int64_t> least;
  std::vector<int64_t> most;
  std::string preferred;
  for (const Dimension& range : shape.dimensions()) {
    if (!range.preferred.empty()) {
      absl::StrAppend(&preferred, ", ", PreferredKey(least.size()), ": ",
                      FormatList(range.preferred));
    }
    least.push_back(range.min);
    most.push_back(range.max);
  }
  return absl::StrCat("{min: ", FormatList(least), ", max: ", FormatList(most), preferred, "}");
}

Shape ShapeOf(const tensor::TensorType& type) {
  if (type.is_static()) return {type.dtype, {type.dims.begin(), type.dims.end()}, Caller()};
  std::vector<Dimension> ranges;
  for (const int64_t extent : type.dims) {
    ranges.push_back(extent == tensor::kDynamic ? Dimension() : Dimension{extent, extent});
  }
  return Shape::Dynamic(type.dtype, std::move(ranges), Caller());
}

Shape WithoutStrides(const Shape& shape) {
  const bool has_none = shape.is_scalar() || shape.is_dynamic() || shape.is_tuple();
  return has_none ? shape : ShapeOf(TypeOf(shape));
}

}  // namespace weft::graph
