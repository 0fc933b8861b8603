#include "weft/executor/attribute_binder.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <string>

#include "absl/strings/str_cat.h"
#include "weft/attributes.h"
#include "weft/executor/op_error.h"
#include "weft/types.h"

namespace weft {
namespace {

using internal::AddressToSlot;

bool IsFunction(const WeftAttribute* attribute) {
  return attribute->kind == WEFT_ATTRIBUTE_FUNCTION;
}

bool Satisfies(const WeftAttribute& attribute, const WeftAttributeSpec& spec) {
  if (spec.kind == WEFT_ATTRIBUTE_ANY) return true;
  const bool empty_array = attribute.kind == WEFT_ATTRIBUTE_ARRAY && attribute.count == 0;
  return attribute.kind == spec.kind &&
         (spec.dtype == WEFT_DTYPE_NONE || spec.dtype == attribute.dtype || empty_array);
}

std::string Label(std::string_view name, size_t position) {
  return name.empty() ? absl::StrCat(position) : absl::StrCat("'", name, "'");
}

}  // namespace

AttributeBinder::AttributeBinder(BoundProgram& program)
    : program_(program), table_(program.NewArray<WeftAttribute>(program.def.attributes.size())) {
  for (size_t id = 0; id < table_.size(); ++id) table_[id] = Convert(program.def.attributes[id]);
}

WeftAttribute AttributeBinder::Convert(const AttributeDef& def) {
  if (def.kind == WEFT_ATTRIBUTE_FUNCTION) return program_.functions[def.bits].as_attribute;
  if (def.kind == WEFT_ATTRIBUTE_ARRAY) {
    const auto elements = program_.NewArray<const WeftAttribute*>(def.elements.size());
    std::ranges::transform(def.elements, elements.begin(),
                           [&](AttributeId id) { return &table_[id]; });
    return MakeArray(elements);
  }
  WeftAttribute attribute = {sizeof(WeftAttribute), def.kind,         def.dtype, def.bits,
                             def.bytes.data(),      def.bytes.size(), nullptr,   def.shape.data(),
                             def.shape.size()};
  if (def.kind != WEFT_ATTRIBUTE_DENSE) return attribute;

  attribute.count =
      std::accumulate(def.shape.begin(), def.shape.end(), size_t{1}, std::multiplies<size_t>());
  const size_t size = attribute.count * DTypeSize(def.dtype);
  if (size <= def.bytes.size()) return attribute;
  auto* repeated = static_cast<char*>(program_.arena.allocate(size));
  std::ranges::copy(def.bytes, repeated);
  for (size_t filled = def.bytes.size(); filled < size; filled *= 2) {
    std::memcpy(repeated + filled, repeated, std::min(filled, size - filled));
  }
  attribute.data = repeated;
  return attribute;
}

WeftAttribute AttributeBinder::MakeArray(std::span<const WeftAttribute* const> elements) {
  WeftAttribute array = {.struct_size = sizeof(WeftAttribute),
                         .kind = WEFT_ATTRIBUTE_ARRAY,
                         .count = elements.size(),
                         .elements = elements.data()};
  const auto like_first = [&](const WeftAttribute* element) {
    return element->kind == WEFT_ATTRIBUTE_SCALAR && element->dtype == elements[0]->dtype;
  };
  if (elements.empty() || !std::ranges::all_of(elements, like_first)) return array;

  array.dtype = elements[0]->dtype;
  const size_t size = DTypeSize(array.dtype);
  auto* packed = static_cast<char*>(program_.arena.allocate(size * elements.size()));
  for (size_t i = 0; i < elements.size(); ++i)
    std::memcpy(packed + (i * size), &elements[i]->bits, size);
  array.data = packed;
  return array;
}

// Takes the offers that it includes.
template <typename Predicate>
const WeftAttribute* AttributeBinder::ArrayOfOffers(Predicate wanted) {
  const auto elements = program_.NewArray<const WeftAttribute*>(offers_.size());
  size_t count = 0;
  for (Offer& offer : offers_) {
    if (IsRemark(offer.name) || !wanted(offer)) continue;
    elements[count++] = offer.value;
    offer.taken = true;
  }
  return &(program_.NewArray<WeftAttribute>(1)[0] = MakeArray(elements.first(count)));
}

Result<WeftSlot> AttributeBinder::Take(const BoundOp& op, const WeftAttributeSpec& spec,
                                       size_t position) {
  const auto offer = std::ranges::find_if(offers_, [&](const Offer& candidate) {
    if (spec.name != nullptr) return candidate.name == spec.name;
    return !candidate.taken && !IsRemark(candidate.name) &&
           IsFunction(candidate.value) == (spec.kind == WEFT_ATTRIBUTE_FUNCTION);
  });
  if (offer == offers_.end()) {
    return Mismatch(op, "attribute", Label(spec.name != nullptr ? spec.name : "", position),
                    AnyAttribute::Describe(spec.kind, spec.dtype), "missing");
  }
  if (!Satisfies(*offer->value, spec)) {
    return Mismatch(op, "attribute", Label(offer->name, position),
                    AnyAttribute::Describe(spec.kind, spec.dtype),
                    AnyAttribute(offer->value).Describe());
  }
  offer->taken = true;
  return spec.kind == WEFT_ATTRIBUTE_SCALAR ? offer->value->bits : AddressToSlot(offer->value);
}

Result<WeftSlot> AttributeBinder::Prepare(const BoundOp& op) {
  WeftValue* state = nullptr;
  const Status status =
      Status::Adopt(op.kernel->prepare(ArrayOfOffers([](const Offer&) { return true; }), &state));
  program_.prepared_states.push_back(AsyncValue::Adopt(state));
  if (!status.ok()) {
    return Status(status.code(), absl::StrCat("'", op.name(), "': ", status.message()))
        .At(op.location());
  }
  if (state == nullptr) return 0;
  return IsUnboxed(state->type) ? AddressToSlot(&state->word) : state->word;
}

Status AttributeBinder::Bind(BoundOp& op) {
  const FunctionDef& function = op.function->def;
  offers_.clear();
  for (const auto [name, value] : op.def->attributes.In(function.attributes)) {
    offers_.push_back({program_.def.strings[name], &table_[value], false});
  }
  for (const FunctionId region : op.def->regions.In(function.regions)) {
    offers_.push_back({"", &program_.functions[region].as_attribute, false});
  }

  const auto callees = program_.NewArray<const WeftFunction*>(
      std::ranges::count_if(offers_, IsFunction, &Offer::value));
  op.callees = callees;
  auto callee = callees.begin();
  for (const Offer& offer : offers_) {
    if (IsFunction(offer.value)) *callee++ = static_cast<const WeftFunction*>(offer.value->data);
  }

  const std::span specs(op.kernel->attributes, op.kernel->attribute_count);
  const auto words = program_.NewArray<WeftSlot>(specs.size());
  op.attributes = words.data();
  // By name first, so that binding by position cannot take what a name asks for.
  for (const bool named : {true, false}) {
    for (size_t i = 0; i < specs.size(); ++i) {
      if (specs[i]->kind > WEFT_ATTRIBUTE_ANY || (specs[i]->name != nullptr) != named) continue;
      WEFT_ASSIGN_OR_RETURN(words[i], Take(op, *specs[i], i));
    }
  }
  for (size_t i = 0; i < specs.size(); ++i) {
    if (specs[i]->kind != WEFT_ATTRIBUTE_REMAINING) continue;
    words[i] = AddressToSlot(ArrayOfOffers([](const Offer& offer) { return !offer.taken; }));
  }
  if (op.kernel->prepare != nullptr) {
    WEFT_ASSIGN_OR_RETURN(const WeftSlot state, Prepare(op));
    for (size_t i = 0; i < specs.size(); ++i) {
      if (specs[i]->kind == WEFT_ATTRIBUTE_PREPARED) words[i] = state;
    }
  }

  for (size_t i = 0; i < offers_.size(); ++i) {
    if (offers_[i].taken || IsRemark(offers_[i].name)) continue;
    if (i >= op.def->attributes.size)
      return OpError(op, "has a region that its kernel does not take");
    return OpError(op, "takes ", Count(specs.size(), "attribute"), ", but also has attribute ",
                   Label(offers_[i].name, i));
  }
  return {};
}

}  // namespace weft
