// Attention and FlexAttention. Unlike their schemas' bodies, these do not repeat shared heads.
#include "absl/strings/str_cat.h"
#include "weft/compiler/onnx/lowerings/families.h"
#include "weft/compiler/onnx/lowerings/idioms.h"

namespace weft::onnx {
namespace {

// An input as [batch, heads, sequence, size].
Value WithHeads(const Node& n, size_t index, std::string_view name, std::string_view heads_name) {
  const Value x = n.input(index);
  if (n.input(0).rank() != 3) {
    CheckRank(x, 4, name);
    return x;
  }
  CheckRank(x, 3, name);
  const int64_t heads = n.Int(heads_name);
  if (heads < 1) Refuse(absl::StrCat("'", heads_name, "' must be positive"));
  return Transpose(n, Reshape(n, x, {x.Extent(0), x.Extent(1), heads, x.Extent(2) / heads}),
                   {0, 2, 1, 3});
}

// The heads of `a` that share a head of `b` are taken as more rows of one matrix.
Value GroupedProduct(const Node& n, Value a, Value b) {
  const Value heads = a.Extent(1);
  const Value groups = b.Extent(1);
  if (IsKnownToBe(Equal(heads, groups), 1)) return n.Emit(kMatmul, {a, b});
  a = Check(n, a, Equal(heads % groups, 0), "the heads of 'K' and 'V' must divide those of 'Q'");
  const Value rows =
      Reshape(n, a, {a.Extent(0), groups, heads / groups * a.Extent(2), a.Extent(3)});
  return Reshape(n, n.Emit(kMatmul, {rows, b}), {a.Extent(0), heads, a.Extent(2), b.Extent(3)});
}

Value Scores(const Node& n, Value query, Value key) {
  const Value scale = n.Has("scale") ? n.Constant(kF64, n.Float("scale"))
                                     : n.Emit(kRsqrt, {query.Extent(3).Cast(kF64)});
  const Value turned = Transpose(n, key, {0, 1, 3, 2});
  if (query.dtype() == WorkingType(query.dtype()))
    return GroupedProduct(n, query * scale.Cast(query.dtype()), turned);
  // In a narrow type, the specification's order of rounding shows in the result.
  const Value root = n.Emit(kSqrt, {scale}).Cast(query.dtype());
  return GroupedProduct(n, query * root, turned * root);
}

// What the masks add to the scores, or absent.
Value Bias(const Node& n, Value scores) {
  const DType dtype = scores.dtype();
  Value bias;
  const auto allow_only = [&](Value allowed) {
    bias = Where(allowed, bias ? bias : n.Constant(dtype, 0), -kInfinity);
  };
  if (const Value mask = n.input(3)) {
    if (mask.rank() > 4) Refuse("'attn_mask' has more than 4 axes");
    if (mask.dtype() == kBool) {
      allow_only(mask);
    } else {
      bias = mask.Cast(dtype);
    }
    if (n.opset() >= 24 && mask.rank() > 0) {
      bias = Check(n, bias, bias.Extent(-1) <= scores.Extent(3),
                   "'attn_mask' is longer than the keys");
      bias = PadTo(n, bias, -1, scores.Extent(3), -kInfinity);
    }
  }
  const Value key_position = Iota(n, scores.Extent(3));
  if (n.Int("is_causal") != 0) {
    const Value query_position = Along(n, Iota(n, scores.Extent(2)), 0, 2);
    allow_only(key_position <=
               (n.input(4) ? query_position + n.input(4).Extent(2) : query_position));
  }
  if (const Value lengths = n.input(6)) allow_only(key_position < Along(n, lengths, 0, 4));
  return bias;
}

Values Attention(Node& n) {
  const Value query = WithHeads(n, 0, "Q", "q_num_heads");
  Value key = WithHeads(n, 1, "K", "kv_num_heads");
  Value value = WithHeads(n, 2, "V", "kv_num_heads");
  if (n.input(4) || n.input(5)) {
    if (!n.input(4) || !n.input(5)) Refuse("'past_key' and 'past_value' must be given together");
    key = Concat(n, {n.input(4), key}, 2);
    value = Concat(n, {n.input(5), value}, 2);
  }

  const Value scores = Scores(n, query, key);
  const double cap = n.Float("softcap");
  const Value capped = cap > 0 ? n.Emit(kTanh, {scores / cap}) * cap : scores;
  const Value bias = Bias(n, scores);
  const Value masked = bias ? capped + bias : capped;
  const DType precision = TypeAttribute(n, "softmax_precision", query.dtype());
  const Value weights = n.Emit(kSoftmax, {masked.Cast(precision)}).Cast(query.dtype());

  Value y = GroupedProduct(n, weights, value.Cast(query.dtype()));
  if (n.input(0).rank() == 3)
    y = Reshape(n, Transpose(n, y, {0, 2, 1, 3}),
                {y.Extent(0), y.Extent(2), y.Extent(1) * y.Extent(3)});
  const int64_t stage = n.Int("qk_matmul_output_mode");
  if (stage < 0 || stage > 3) Refuse("'qk_matmul_output_mode' must be from 0 to 3");
  return {y, key, value, Values{scores, capped, masked, weights}[stage]};
}

Values FlexAttention(Node& n) {
  const auto modified = [&](std::string_view name, Value x) {
    return n.Has(name) ? CheckShape(n, n.Apply(name, {x}), Extents(x, 0, 4), name) : x;
  };
  const Value query = n.input(0);
  CheckRank(query, 4, "Q");
  CheckRank(n.input(2), 4, "V");
  const DType precision = TypeAttribute(n, "softmax_precision", WorkingType(query.dtype()));
  const Value scores = modified("score_mod", Scores(n, query, n.input(1)).Cast(precision));
  const Value weights = modified("prob_mod", n.Emit(kSoftmax, {scores}));
  return {GroupedProduct(n, weights, n.input(2).Cast(precision)).Cast(query.dtype())};
}

}  // namespace

void AddAttention(Lowerings& lowerings) {
  lowerings.Add("Attention", Attention);
  lowerings.Add("ai.onnx.preview", "FlexAttention", FlexAttention);
}

}  // namespace weft::onnx
