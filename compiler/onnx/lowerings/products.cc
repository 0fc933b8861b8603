// Gemm and Einsum, as matrix products.
#include <algorithm>
#include <array>
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "weft/compiler/onnx/lowerings/families.h"
#include "weft/compiler/onnx/lowerings/idioms.h"

namespace weft::onnx {
namespace {

Values Gemm(Node& n) {
  const auto matrix = [&](size_t index, std::string_view name) {
    const Value x = n.input(index);
    CheckRank(x, 2, name);
    return n.Int(absl::StrCat("trans", name)) != 0 ? Transpose(n, x, {1, 0}) : x;
  };
  const DType dtype = n.input(0).dtype();
  const double alpha = n.Float("alpha");
  const double beta = n.Float("beta");
  // Integers may be scaled by a fraction.
  const DType working = IsFloat(dtype) || (alpha == 1 && beta == 1) ? dtype : kF64;
  const auto scaled = [&](Value x, double factor) {
    return factor == 1 ? x.Cast(working) : x.Cast(working) * factor;
  };
  Value result = scaled(n.Emit(kMatmul, {matrix(0, "A"), matrix(1, "B")}), alpha);
  if (const Value c = n.input(2); c && beta != 0) {
    if (c.rank() > 2) Refuse("'C' must broadcast to a matrix, but is a " + c.type().ToString());
    result = result + scaled(c, beta);
  }
  return {result.Cast(dtype)};
}

// A tensor with a label for each axis. The axes of an ellipsis have digits and the signs after
// them.
struct Term {
  int64_t AxisOf(char label) const { return static_cast<int64_t>(labels.find(label)); }
  Operands ExtentsOf(std::string_view wanted) const {
    Operands extents;
    for (const char label : wanted) extents.emplace_back(value.Extent(AxisOf(label)));
    return extents;
  }

  Value value;
  std::string labels;
};

constexpr std::string_view kEllipsisLabels = "0123456789:;<=>?";

// The labels that are among `others`, or those that are not.
std::string Among(std::string labels, std::string_view others, bool wanted = true) {
  std::erase_if(labels, [&](char label) { return (others.find(label) != others.npos) != wanted; });
  return labels;
}

// Checks one term of the equation, and gives its ellipsis, if any, `width` labels.
std::string Labels(std::string_view text, int64_t width) {
  const std::vector<std::string_view> parts = absl::StrSplit(text, absl::MaxSplits("...", 1));
  for (const std::string_view part : parts) {
    if (!std::ranges::all_of(part, absl::ascii_isalpha))
      Refuse(absl::StrCat("the term '", text, "' may hold only letters and one '...'"));
  }
  if (parts.size() == 1) return std::string(text);
  return absl::StrCat(parts[0], kEllipsisLabels.substr(kEllipsisLabels.size() - width), parts[1]);
}

Term Arranged(const Node& n, const Term& term, const std::string& labels) {
  Integers permutation;
  for (const char label : labels) permutation.push_back(term.AxisOf(label));
  return {Transpose(n, term.value, permutation), labels};
}

// Takes the diagonal of the axes that share a label.
Term WithoutRepeats(const Node& n, Term term) {
  for (size_t first = 0; first < term.labels.size();) {
    const char label = term.labels[first];
    const size_t second = term.labels.find(label, first + 1);
    if (second == std::string::npos) {
      ++first;
      continue;
    }
    Integers order = Axes(0, term.value.rank());
    std::erase(order, first);
    std::erase(order, second);
    order.insert(order.begin() + first, {int64_t(first), int64_t(second)});
    Value x = Transpose(n, term.value, order);
    const Value side = x.Extent(first);
    x = Check(n, x, Equal(side, x.Extent(first + 1)), "axes with one label differ in extent");
    x = Reshape(n, x, Join({Extents(x, 0, first), {side * side}, Extents(x, first + 2, x.rank())}));
    term = {Gather(n, x, Iota(n, side) * (side + 1), first), term.labels.erase(second, 1)};
  }
  return term;
}

// Sums over the axes whose labels are not among `kept`.
Term Summed(const Node& n, const Term& term, std::string_view kept) {
  Integers axes;
  for (const char label : Among(term.labels, kept, false)) axes.push_back(term.AxisOf(label));
  return {Reduce(n, kReduceSum, term.value, axes, false), Among(term.labels, kept)};
}

Value AsMatrices(const Node& n, const Term& term, const std::string& batch, const std::string& rows,
                 const std::string& columns) {
  const Value x = Arranged(n, term, batch + rows + columns).value;
  if (rows.size() == 1 && columns.size() == 1) return x;
  const int64_t first = std::ssize(batch);
  const int64_t middle = first + std::ssize(rows);
  return Reshape(n, x,
                 Join({Extents(x, 0, first),
                       {ElementCount(n, x, first, middle), ElementCount(n, x, middle, x.rank())}}));
}

// The product, summed over the labels that are not among `kept`.
Term Contracted(const Node& n, Term a, Term b, const std::string& kept) {
  // An extent of 1 broadcasts, so each side can be summed alone.
  std::string inner = Among(Among(a.labels, b.labels), kept, false);
  std::erase_if(inner, [&](char label) {
    return a.value.dim(a.AxisOf(label)) == 1 || b.value.dim(b.AxisOf(label)) == 1;
  });
  a = Summed(n, a, kept + inner);
  b = Summed(n, b, kept + inner);
  if (inner.size() > 1) {
    a.value = Check(n, a.value, Equal(n.List(a.ExtentsOf(inner)), n.List(b.ExtentsOf(inner))),
                    "axes with one label differ in extent");
  }
  const std::string batch = Among(Among(a.labels, b.labels), kept);
  const std::string rows = Among(a.labels, b.labels, false);
  const std::string columns = Among(b.labels, a.labels, false);
  const Value product =
      n.Emit(inner.empty() ? kMul : kMatmul,
             {AsMatrices(n, a, batch, rows, inner), AsMatrices(n, b, batch, inner, columns)});
  const Operands extents =
      Join({Extents(product, 0, std::ssize(batch)), a.ExtentsOf(rows), b.ExtentsOf(columns)});
  return {Reshape(n, product, extents), batch + rows + columns};
}

Values Einsum(Node& n) {
  const std::string equation = absl::StrReplaceAll(n.String("equation"), {{" ", ""}});
  const std::vector<std::string_view> sides = absl::StrSplit(equation, absl::MaxSplits("->", 1));
  const std::vector<std::string_view> texts = absl::StrSplit(sides[0], ',');
  if (texts.size() != n.inputs().size())
    Refuse(absl::StrCat("the equation has ", texts.size(), " terms for ", n.inputs().size(),
                        " inputs"));

  std::vector<Term> terms;
  std::array<size_t, 128> uses = {};
  std::array<size_t, 128> last_term = {};
  int64_t widest = 0;
  for (size_t i = 0; i < texts.size(); ++i) {
    const Value x = n.input(i);
    const int64_t width = std::max<int64_t>(x.rank() - std::ssize(Labels(texts[i], 0)), 0);
    const std::string labels = Labels(texts[i], width);
    CheckRank(x, std::ssize(labels), texts[i]);
    widest = std::max(widest, width);
    for (const char label : labels) {
      ++uses[label];
      last_term[label] = i;
    }
    terms.push_back(WithoutRepeats(n, {x, labels}));
  }

  std::string output = Labels(sides.size() == 2 ? sides[1] : "...", widest);
  for (char label = 'A'; label <= 'z' && sides.size() == 1; ++label) {
    if (uses[label] == 1) output += label;
  }
  for (const char label : output) {
    if (std::exchange(uses[label], 0) == 0)
      Refuse(absl::StrCat("the result's label '", std::string(1, label),
                          "' is repeated, or in no input"));
  }

  Term result = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) {
    std::string kept = output;
    for (const char label : result.labels + terms[i].labels) {
      if (last_term[label] > i) kept += label;
    }
    result = Contracted(n, result, terms[i], kept);
  }
  return {Arranged(n, Summed(n, result, output), output).value};
}

}  // namespace

void AddProducts(Lowerings& lowerings) {
  lowerings.Add("Einsum", Einsum);
  lowerings.Add("Gemm", Gemm);
}

}  // namespace weft::onnx
